import assert from "node:assert/strict";
import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../../test/services/programs.ts";
import { type Case, type Runner, timesFaster, within } from "../case.ts";
import { peer } from "../peers.ts";
import { CHECKOUT, floor, PIPE, pipe } from "../runners.ts";
import type { Stage } from "../stage.ts";
import { SMALL_TABLES, type Table } from "../tables.ts";
import { duckdbAlone } from "./reads.ts";

const SINKS = {
  parquet: 'to disk { path: "copy/${table}"',
  duckdb: 'to duck { table: "copy.${table}"',
};

function checking(stage: Stage, target: keyof typeof SINKS, tables: Table[]): Runner["check"] {
  return (dir) =>
    target === "parquet"
      ? stage.checkParquet(tables, join(dir, "copy"))
      : stage.checkDuckdb(tables, join(dir, "out.duckdb"));
}

function manyTables(target: keyof typeof SINKS): Case {
  return {
    name: `small-${target}`,
    title: `200 MySQL tables of 1,000 rows to ${target === "parquet" ? "Parquet" : "DuckDB"}`,
    peers: ["dlt"],
    targets: [timesFaster(3, "dlt")],
    async runners(stage) {
      await stage.seed(...SMALL_TABLES);
      const check = checking(stage, target, SMALL_TABLES);
      return [
        pipe(`source all from shop { tables: ["small_*"] }\nsink out from all ${SINKS[target]}, mode: replace }`, {
          check,
        }),
        target === "duckdb" ? duckdbAlone(stage, SMALL_TABLES) : undefined,
        peer(stage, "dlt", [target, "replace", ...SMALL_TABLES.map(({ name }) => name)], { check }),
      ];
    },
  };
}

/** The timed run is its second. */
function again(runner: Runner | undefined): Runner | undefined {
  if (!runner) return undefined;
  const [program = "", ...args] = runner.command;
  return {
    ...runner,
    async before(dir) {
      await runner.before?.(dir);
      await run(program, args, { cwd: dir, env: runner.env });
    },
  };
}

function nothingNew(name: string, count: number): Case {
  const tables = SMALL_TABLES.slice(0, count);
  const names = tables.map((table) => table.name);
  return {
    name,
    title: `an incremental run of ${count} MySQL ${count === 1 ? "table" : "tables"} to DuckDB, with nothing new`,
    rounds: count > 1 ? 1 : 3,
    peers: ["dlt"],
    targets: [timesFaster(3, "dlt")],
    async runners(stage) {
      await stage.seed(...tables);
      const check = checking(stage, "duckdb", tables);
      const source = `source all from shop { tables: ${JSON.stringify(names)}, watermark: id }`;
      return [
        again(pipe(`${source}\nsink out from all ${SINKS.duckdb}, mode: append }`, { check })),
        again(peer(stage, "dlt", ["duckdb", "incremental", ...names], { check })),
      ];
    },
  };
}

const bareNode: Runner = {
  name: "floor",
  command: [process.execPath, "-e", "0"],
  check: async (_, printed) => assert.equal(printed, ""),
};

const startUp: Case = {
  name: "start-up",
  title: "`pipe check` and `pipe plan` on the quickstart, beside a bare `node -e 0`",
  rounds: 11,
  targets: [
    { of: "pipe check", ...within(3) },
    { of: "pipe plan", ...within(6) },
  ],
  async runners() {
    const before = async (dir: string) => {
      // With their times, or the plan would wait for the files to settle.
      const copying = { recursive: true, preserveTimestamps: true };
      for (const name of ["quickstart", "quickstart.pipe"]) {
        await cp(join(CHECKOUT, "pipelines", name), join(dir, name), copying);
      }
    };
    const onQuickstart = (command: string, expected: RegExp): Runner => ({
      name: `pipe ${command}`,
      command: [...PIPE, command, "quickstart.pipe"],
      before,
      check: async (_, printed) => assert.match(printed, expected),
    });
    const describing = ["orders/*", "customers"].map((files) => `DESCRIBE FROM 'quickstart/${files}.csv'`);
    const typing = floor("duckdb.cjs", [":memory:", ...describing], {
      name: "DuckDB alone",
      before,
      check: bareNode.check,
    });
    return [bareNode, onQuickstart("check", /✓/), onQuickstart("plan", /stage 1/i), typing];
  },
};

const longFile: Case = {
  name: "long-file",
  title: "`pipe check` on files of 200 and 2,000 blocks",
  targets: [{ of: "2000 blocks", to: "200 blocks", atMost: 10 }],
  async runners() {
    const pair = (n: number) => `source s${n} from shop { table: "t${n}", watermark: id }
      sink k${n} from s${n} to shop { table: "copy.t${n}", mode: append }`;
    const text = (blocks: number) =>
      [
        'connection shop mysql { url: env("MYSQL_URL") }',
        ...Array.from({ length: blocks / 2 }, (_, n) => pair(n)),
      ].join("\n");
    return [200, 2000].map((blocks) => ({
      name: `${blocks} blocks`,
      command: [...PIPE, "check", "long.pipe"],
      before: (dir) => writeFile(join(dir, "long.pipe"), text(blocks)),
      check: async (_, printed) => assert.match(printed, /✓/),
    }));
  },
};

export const SMALL_JOBS = [
  manyTables("parquet"),
  manyTables("duckdb"),
  nothingNew("nothing-new", 1),
  nothingNew("nothing-new-200", 200),
  startUp,
  longFile,
];
