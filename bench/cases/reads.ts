import assert from "node:assert/strict";
import { join } from "node:path";
import { type Case, type Runner, timesFaster, within } from "../case.ts";
import { peer } from "../peers.ts";
import { floor, fromShop, intoFolder, pipe, runPipe } from "../runners.ts";
import type { Stage } from "../stage.ts";
import { LINEITEM, SHAPES, type Table } from "../tables.ts";

/** Two connections, each with half of the keys; one where there is no key. */
function receiving({ name, rows, columns }: Table, env?: Runner["env"]): Runner {
  const [, type = ""] = columns[0] ?? [];
  const middle = type.startsWith("varchar") ? "'8'" : rows / 2;
  const halves = type.includes("primary key") ? [`WHERE id <= ${middle}`, `WHERE id > ${middle}`] : [""];
  const queries = halves.map((half) => `SELECT * FROM bench.${name} ${half}`);
  return floor("receive.cjs", queries, { env, check: async (_, printed) => assert.equal(Number(printed), rows) });
}

const inParquet = (stage: Stage, tables: Table[]) => (dir: string) => stage.checkParquet(tables, join(dir, "copy"));

/** DuckDB's share of a first load: a transaction for each table, from Parquet that is already there. */
export function duckdbAlone(stage: Stage, tables: Table[]): Runner {
  const loads = tables.map(
    ({ name }) => `BEGIN; CREATE TABLE copy.${name} AS FROM 'copy/${name}/*.parquet';
      ALTER TABLE copy.${name} ADD PRIMARY KEY (id); COMMIT`,
  );
  const steps = `source all from shop { tables: ${JSON.stringify(tables.map(({ name }) => name))} }
    sink out from all to disk { path: "copy/\${table}", mode: replace }`;
  return floor("duckdb.cjs", ["out.duckdb", "CREATE SCHEMA copy", ...loads], {
    name: "DuckDB alone",
    before: (dir) => runPipe(dir, steps),
    check: (dir) => stage.checkDuckdb(tables, join(dir, "out.duckdb")),
  });
}

function toParquet(name: string, title: string, table: Table): Case {
  return {
    name,
    title: `MySQL to Parquet, ${title}`,
    peers: ["dlt"],
    targets: [within(1.4), timesFaster(2, "dlt")],
    async runners(stage) {
      await stage.seed(table);
      const check = inParquet(stage, [table]);
      return [
        pipe(fromShop(table) + intoFolder(table), { check }),
        receiving(table),
        peer(stage, "dlt", ["parquet", "replace", table.name], { check }),
      ];
    },
  };
}

export const READS: Case[] = [
  toParquet("mysql-parquet", "2,000,000 rows of lineitem", LINEITEM),
  {
    name: "mysql-duckdb",
    title: "MySQL to DuckDB, 2,000,000 rows of lineitem",
    peers: ["dlt"],
    targets: [timesFaster(2, "dlt")],
    async runners(stage) {
      await stage.seed(LINEITEM);
      const check = (dir: string) => stage.checkDuckdb([LINEITEM], join(dir, "out.duckdb"));
      return [
        pipe(`${fromShop(LINEITEM)}sink out from rows to duck { table: "copy.lineitem", mode: replace }`, { check }),
        receiving(LINEITEM),
        duckdbAlone(stage, [LINEITEM]),
        peer(stage, "dlt", ["duckdb", "replace", "lineitem"], { check }),
      ];
    },
  },
];

export const OTHER_READS: Case[] = [
  ...SHAPES.map((table) => {
    const title = `${table.rows.toLocaleString("en")} rows of ${table.columns.length} columns`;
    return toParquet(table.name.replace("_", "-"), title, table);
  }),
  {
    name: "tls",
    title: "MySQL to Parquet, lineitem, from a server that offers TLS",
    tls: true,
    targets: [within(1.4)],
    async runners(stage) {
      await stage.seed(LINEITEM);
      return [
        pipe(fromShop(LINEITEM) + intoFolder(LINEITEM), { check: inParquet(stage, [LINEITEM]) }),
        receiving(LINEITEM, { FLOOR_TLS: "1" }),
      ];
    },
  },
];
