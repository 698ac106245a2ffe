import PQueue from "p-queue";
import { textList } from "../../data/duck-sql.ts";
import { PipeError } from "../../data/errors.ts";
import type { Step } from "../contract.ts";
import { splitWith } from "../sql/queries.ts";
import type { FileInfo, Store } from "../store.ts";
import { download } from "../stores/content.ts";
import { isGone, newOwner } from "../stores/owner.ts";
import type { Hive } from "./hive.ts";
import type { Spool } from "./spool.ts";
import { cleanUpSignal, dataFiles, type Folders, pathSql } from "./staging.ts";
import { hiveSyntax } from "./syntax.ts";

const PREFIX = "pipe_export_";
const TRANSFERS = 4;
/** What a run on another machine left is known to be dead only by its age. */
const ABANDONED_MS = 2 * 24 * 3600 * 1000;

/** Has the cluster write a result to `staging` as Parquet, and downloads it. */
export function exportRows(hive: Hive, folders: Folders, step: Step, sql: string): Promise<Spool> {
  step.scratch.warmUp();
  return withExport(hive, folders, step, sql, (store, _, files) => downloaded(store, files, step));
}

/** Has the cluster write a result to a folder of `staging`, which lasts until `use` is done. */
export async function withExport<T>(
  hive: Hive,
  folders: Folders,
  step: Step,
  sql: string,
  use: (store: Store, folder: string, files: FileInfo[]) => Promise<T>,
): Promise<T> {
  const [store, flavor] = [await folders.staging(step.signal), await hive.flavor()];
  // A bucket keeps no time for a folder.
  const folder = `${PREFIX}${newOwner()}_${Date.now()}`;
  const { prelude, body } = splitWith(hiveSyntax, sql);
  const format = flavor === "spark" ? "USING parquet" : "STORED AS PARQUET";
  const settings = flavor === "hive4" ? { "hive.parquet.date.proleptic.gregorian": "true" } : undefined;
  await sweep(store);
  try {
    await hive.run(`${prelude}INSERT OVERWRITE DIRECTORY ${pathSql(store, folder)} ${format} ${body}`, { settings });
    return await use(store, folder, await filesIn(store, folder));
  } finally {
    const cleaner = await folders.staging(cleanUpSignal(step));
    await cleaner.remove(folder).catch(() => step.note(`${store.uri(folder)} is left for a later run to clear`));
  }
}

async function filesIn(store: Store, folder: string): Promise<FileInfo[]> {
  const files = (await dataFiles(store, folder)).filter(({ bytes }) => bytes > 0);
  // No rows leave an empty folder. No folder means that Hive wrote somewhere else.
  if (files.length > 0 || (await store.stat(folder))) return files;
  throw new PipeError(`Hive exported the rows, but they are not in ${store.uri(folder)}`, {
    hint: "`staging` must be on Hive's default file system, in a bucket, or a folder that both see under one path",
  });
}

async function downloaded(store: Store, files: FileInfo[], step: Step): Promise<Spool> {
  const duck = await step.scratch.duck();
  const spool: Spool = { route: "export", rows: 0, bytes: 0, select: "" };
  const transfers = files.map((file) => async () => {
    const path = step.scratch.path(".parquet");
    await download(store, file.path, path, step.signal);
    const rows = Number(await duck.value(`SELECT num_rows FROM parquet_file_metadata(${textList([path])})`));
    spool.rows += rows;
    spool.bytes += file.bytes;
    await step.moved(rows, file.bytes);
    return path;
  });
  const paths = await new PQueue({ concurrency: TRANSFERS }).addAll(transfers);
  return { ...spool, select: `FROM read_parquet(${textList(paths)}, hive_partitioning = false)` };
}

/** Clears the exports of runs that were killed. Another account's may be out of reach, and can stay. */
async function sweep(store: Store): Promise<void> {
  const exports = (await store.list("")).filter(({ path }) => path.startsWith(PREFIX));
  const dead = exports.filter(
    ({ path }) => isGone(path) || Number(/_(\d{13})$/.exec(path)?.[1]) < Date.now() - ABANDONED_MS,
  );
  await Promise.allSettled(dead.map(({ path }) => store.remove(path)));
}
