import { posix } from "node:path";
import { text } from "../../../data/duck-sql.ts";
import type { Duck } from "../../../data/engine.ts";
import { messageOf, PipeError } from "../../../data/errors.ts";
import { type Column, findNamed } from "../../../data/types.ts";
import type { Step } from "../../contract.ts";
import { type PartitionValues, partitionValues } from "../../partitions.ts";
import type { FileInfo } from "../../store.ts";
import type { FileFormat } from "../../table.ts";
import { schemaKey } from "../footer.ts";
import { isJson } from "../formats.ts";
import type { Copies, Copy } from "./copies.ts";
import { delimitedScan } from "./delimited.ts";
import { findHeader, type Header } from "./header.ts";
import { jsonScan } from "./json.ts";
import { parquetScan } from "./parquet.ts";
import { type Field, MAX_COLUMNS, rowLimit, type Scan } from "./scan.ts";

/** Files to be read as one table. */
export interface Source {
  files: FileInfo[];
  options: FileFormat;
  /** The folder below which `name=value` folders are partitions. */
  base: string;
  /** The columns that the files were written with, if pipe wrote them. */
  written?: Column[];
  /** The rows may be written again, so no value is to be respelled by a guess. */
  verbatim?: boolean;
}

/** What reading takes. */
export interface Reader {
  step: Step;
  copies: Copies;
}

/** Files that are laid out alike, so that one statement reads them all. */
export interface Group extends Scan {
  files: FileInfo[];
  /** Their paths, where all are read as they lie. A later step then need not look through them again. */
  inPlace?: string[];
  /** The lines above the header that were taken for a title. */
  titleLines: number;
}

interface Alike {
  files: FileInfo[];
  paths: string[];
  inPlace: boolean;
  first: Copy;
  header?: Header;
  longest: number;
}

export async function groupFiles({ step, copies }: Reader, source: Source): Promise<Group[]> {
  const kinds = new Map<string, Alike>();
  for await (const [file, copy] of copies.each(
    source.files.filter(({ bytes }) => bytes > 0),
    source.options,
  )) {
    const options = { ...source.options, format: copy.format };
    const delimited = !copy.footer && !isJson(options);
    const header = delimited ? findHeader(file.path, copy.head.toString().replace(/^\ufeff/, ""), options) : undefined;
    if (delimited && !header) continue;
    const named = options.header ?? options.format !== "text";
    const layout = copy.footer
      ? schemaKey(copy.footer)
      : header && { ...header, cells: named ? header.cells : header.cells.length };
    const key = JSON.stringify([copy.format, layout, partitionsOf(file, source).map(([name]) => name)]);
    const kind = kinds.get(key) ?? { files: [], paths: [], inPlace: true, first: copy, header, longest: 0 };
    kind.files.push(file);
    kind.paths.push(copy.path);
    kind.inPlace &&= copy.inPlace;
    kind.longest = Math.max(kind.longest, copy.longest);
    kinds.set(key, kind);
  }

  const groups: Group[] = [];
  for (const kind of kinds.values()) {
    const scan = await inTheirNames(kind.files, kind.paths, async () =>
      scanOf(await step.scratch.duck(), kind, source),
    );
    assertDistinct(scan.fields, kind.files);
    const partitions = partitionFields(kind.files, source).filter(({ name }) => !findNamed(scan.fields, name));
    const titleLines = source.options.skip === undefined ? (kind.header?.skip ?? 0) : 0;
    const inPlace = kind.inPlace ? kind.paths : undefined;
    groups.push({ ...scan, fields: [...scan.fields, ...partitions], files: kind.files, inPlace, titleLines });
  }
  return groups;
}

async function scanOf(duck: Duck, { files, paths, first, header, longest }: Alike, source: Source): Promise<Scan> {
  const [file, rowBytes] = [files[0] as FileInfo, rowLimit(longest)];
  const options = { ...source.options, format: first.format };
  if (first.footer) return parquetScan(duck, paths, first.footer, file.path);
  if (!header) return jsonScan(duck, paths, options, rowBytes);

  const inFolders = partitionsOf(file, source).map(([name]) => ({ name }));
  const inFile = (name: string) => !findNamed(inFolders, name);
  const written = source.written?.map(({ name }) => name).filter(inFile);
  const types = Object.fromEntries(Object.entries(options.types ?? {}).filter(([name]) => inFile(name)));
  return delimitedScan({ path: file.path, header, options: { ...options, types }, rowBytes, written });
}

export function partitionsOf({ path }: FileInfo, { base }: Pick<Source, "base">): PartitionValues {
  return partitionValues(posix.dirname(path).slice(base.length));
}

function partitionFields(files: FileInfo[], source: Source): Field[] {
  const values = files.map((file) => partitionsOf(file, source));
  return (values[0] ?? []).map(([name], i) => {
    const literals = values
      .map((pairs) => pairs[i]?.[1] ?? null)
      .map((value) => (value === null ? "NULL" : text(value)));
    return { name, value: `CAST([${literals.join(", ")}] AS VARCHAR[])[CAST(file_index AS BIGINT) + 1]` };
  });
}

function assertDistinct(fields: Field[], files: FileInfo[]): void {
  const where = nameFiles(files);
  if (fields.length > MAX_COLUMNS) throw new PipeError(`${where} has more than ${MAX_COLUMNS} columns`);
  const seen = new Map<string, string>();
  for (const { name } of fields) {
    const twin = seen.get(name.toLowerCase());
    if (name === "") throw new PipeError(`${where} has a column with no name`, { hint: "name it in the file" });
    if (twin !== undefined) {
      throw new PipeError(`${where} has the columns \`${twin}\` and \`${name}\`, which are one name in SQL`, {
        hint: "rename one in the file; in CSV, `header: false` with `skip: 1` and `types` names the columns anew",
      });
    }
    seen.set(name.toLowerCase(), name);
  }
}

export function nameFiles([first, ...others]: FileInfo[]): string {
  return `${first?.path}${others.length > 0 ? ` (and ${others.length} like it)` : ""}`;
}

/** DuckDB's errors name the copies, and go on to advise on its own options. */
export async function inTheirNames<T>(files: FileInfo[], paths: string[], work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    const message = messageOf(cause).split("\n")[0] ?? "";
    const index = paths.findIndex((path) => message.includes(`"${path}"`) || message.includes(`'${path}'`));
    if (index < 0) throw cause;
    if (message.includes("maximum_object_size"))
      throw new PipeError(`${files[index]?.path} has a record that is longer than 64 MB`, { cause });
    const named = message.replaceAll(paths[index] as string, files[index]?.path ?? "");
    throw new PipeError(named.replace(/^[\w ]+ Error: /, "").replace(/\.? Try .*/, ""), { cause });
  }
}
