import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { appendFile, mkdir, readdir, utimes } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Case, Runner } from "../case.ts";
import { CHECKOUT, fromShop, intoFolder, pipe } from "../runners.ts";
import type { Stage } from "../stage.ts";
import { LINEITEM, lineitem, type Table } from "../tables.ts";

const PLAIN = fromShop(LINEITEM) + intoFolder(LINEITEM);

const CHECKED = `source rows from shop { table: "lineitem", watermark: updated_at }
transform clean from rows { sql: "select * replace (upper(ship_mode) as ship_mode) from rows where quantity > 0" }
sink out from clean to disk {
  path: "copy/lineitem", mode: append
  not_null: [commit_date], unique: [id], expect: ["price >= 0", "discount between 0 and 1"]
}`;

export const PLAIN_RUN = 'process.exitCode = (await run(load("job.pipe"))).status === "done" ? 0 : 1;';

const COUNTING = `let [statements, sql, uploaded] = [0, 0, 0];
await run(load("job.pipe"), {
  onEvent(event) {
    if (event.connection === "dw") [statements, sql] = [statements + 1, sql + event.sql.length];
    if (event.type === "phase") uploaded = 0;
    if (event.type === "progress") uploaded = event.bytes;
  },
});
console.log(statements, "statements,", sql, "bytes of SQL,", uploaded, "bytes of files");`;

export function throughApi(script: string): string[] {
  const api = `import { load, run } from "${pathToFileURL(join(CHECKOUT, "dist/lib/index.js"))}";`;
  return [process.execPath, "--input-type=module", "--eval", api + script];
}

function besidePlainCopy(name: string, title: string, steps: string, runner: Partial<Runner> = {}): Case {
  return {
    name,
    title: `MySQL to Parquet, lineitem, ${title}`,
    targets: [],
    async runners(stage) {
      await stage.seed(LINEITEM);
      const check = (dir: string) => stage.checkParquet([LINEITEM], join(dir, "copy"));
      return [pipe(steps, { name, check, ...runner }), pipe(PLAIN, { name: "plain pipe run", check })];
    },
  };
}

async function digestOf(folder: string): Promise<string> {
  const hash = createHash("sha256");
  for (const name of (await readdir(folder)).sort()) {
    hash.update(name);
    for await (const chunk of createReadStream(join(folder, name))) hash.update(chunk);
  }
  return hash.digest("hex");
}

function moving(name: string, title: string, files: number, bytes: number): Case {
  return {
    name,
    title: `a local move of ${title} (the floor copies and flushes)`,
    targets: [],
    async runners() {
      let sent = "";
      const before = async (dir: string) => {
        await mkdir(join(dir, "inbox"));
        const piece = Math.min(bytes, 2 ** 24);
        for (let n = 0; n < files; n++) {
          for (let at = 0; at < bytes; at += piece) await appendFile(join(dir, `inbox/${n}.bin`), randomBytes(piece));
          // Old enough to count as finished.
          await utimes(join(dir, `inbox/${n}.bin`), 1e9, 1e9);
        }
        sent = await digestOf(join(dir, "inbox"));
      };
      const check = async (dir: string) => assert.equal(await digestOf(join(dir, "arrived")), sent);
      return [
        pipe('move on from disk to disk { files: "inbox/*", path: "arrived/${name}", done: "sent" }', {
          before,
          check,
        }),
        { name: "floor", command: ["sh", "-c", "cp -r inbox arrived && sync arrived/* arrived"], before, check },
      ];
    },
  };
}

export const intoWarehouse = ({ name }: Table) => `sink out from rows to dw { table: "copy.${name}", mode: append }`;
export const dropFromWarehouse = (stage: Stage) => stage.snowflake("DROP SCHEMA IF EXISTS copy CASCADE");

const snowflake: Case = {
  name: "snowflake",
  title: "MySQL to Snowflake's stand-in, whose time means nothing: statements and bytes sent",
  servers: ["snowflake"],
  rounds: 1,
  targets: [],
  async runners(stage) {
    const tables = [lineitem(1000, "tiny"), LINEITEM];
    await stage.seed(...tables);
    return tables.map((table) =>
      pipe(fromShop(table) + intoWarehouse(table), {
        name: `${table.rows.toLocaleString("en")} rows`,
        command: throughApi(COUNTING),
        before: () => dropFromWarehouse(stage),
        async check(_, printed) {
          await stage.checkSnowflake(table);
          return printed.trim();
        },
      }),
    );
  },
};

export const FEATURES: Case[] = [
  besidePlainCopy("checked", "with a watermark, a transform and four checks", CHECKED),
  besidePlainCopy("api", "through the API", PLAIN, { command: throughApi(PLAIN_RUN) }),
  moving("move-small", "2,000 files of 4 KB", 2000, 4096),
  moving("move-large", "one file of 512 MB", 1, 2 ** 29),
  snowflake,
];
