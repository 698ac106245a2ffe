import { link } from "node:fs/promises";
import { join } from "node:path";
import type { Case, Runner } from "../case.ts";
import { fromShop, intoFolder, pipe, runPipe } from "../runners.ts";
import type { Stage } from "../stage.ts";
import { LINEITEM, lineitem, type Table } from "../tables.ts";
import { dropFromWarehouse, intoWarehouse, PLAIN_RUN, throughApi } from "./features.ts";
import { dropFromLake, inLake, intoLake } from "./hive.ts";
import { csvOf, intoMirror } from "./mysql.ts";

type Route = (stage: Stage, table: Table) => Promise<Runner>;

const intoParquet = (stage: Stage, table: Table, source: string, before?: Runner["before"]) =>
  pipe(source + intoFolder(table), { before, check: (dir) => stage.checkParquet([table], join(dir, "copy")) });

const intoDuck = ({ name }: Table) => `sink out from rows to duck { table: "copy.${name}", mode: replace }`;

const intoHive =
  (options: string): Route =>
  async (stage, table) =>
    pipe(fromShop(table) + intoLake(`copy.${table.name}`, options), {
      before: () => dropFromLake(stage),
      check: () => stage.checkHive(table, `copy.${table.name}`),
    });

const ROUTES: Record<string, Route> = {
  "mysql-parquet": async (stage, table) => intoParquet(stage, table, fromShop(table)),
  api: async (stage, table) => ({ ...intoParquet(stage, table, fromShop(table)), command: throughApi(PLAIN_RUN) }),
  "mysql-duckdb": async (stage, table) =>
    pipe(fromShop(table) + intoDuck(table), {
      check: (dir) => stage.checkDuckdb([table], join(dir, "out.duckdb")),
    }),
  "duckdb-parquet": async (stage, table) =>
    intoParquet(stage, table, `source rows from duck { table: "copy.${table.name}" }\n`, (dir) =>
      runPipe(dir, fromShop(table) + intoDuck(table)),
    ),
  "mysql-mysql": async (stage, table) =>
    pipe(fromShop(table) + intoMirror(table, "append"), {
      before: () => stage.emptyCopy(),
      check: () => stage.checkMysql(table),
    }),
  async "csv-parquet"(stage, table) {
    const csv = await csvOf(stage, table, "header");
    const source = 'source rows from disk { path: "rows.csv" }\n';
    return intoParquet(stage, table, source, (dir) => link(csv, join(dir, "rows.csv")));
  },
  "mysql-hive": intoHive(""),
  "mysql-orc": intoHive(", format: orc, transactional: true"),
  "hive-parquet": async (stage, table) =>
    intoParquet(stage, table, `source rows from lake { table: "${await inLake(stage, table)}" }\n`),
  "mysql-snowflake": async (stage, table) =>
    pipe(fromShop(table) + intoWarehouse(table), {
      before: () => dropFromWarehouse(stage),
      check: () => stage.checkSnowflake(table),
    }),
  "snowflake-parquet": async (stage, table) =>
    intoParquet(stage, table, `source rows from dw { table: "copy.${table.name}" }\n`, async (dir) => {
      await dropFromWarehouse(stage);
      await runPipe(dir, fromShop(table) + intoWarehouse(table));
    }),
};

export const GROWTH: Case[] = Object.entries(ROUTES).map(([name, route]) => ({
  name: `20m-${name}`,
  title: `${name} on 2,000,000 and on 20,000,000 rows`,
  servers: /hive|orc/.test(name) ? ["hive"] : name.includes("snowflake") ? ["snowflake"] : [],
  rounds: 1,
  targets: [
    { of: "20,000,000", to: "2,000,000", atMost: 12 },
    { of: "20,000,000", to: "2,000,000", atMost: 1.2, measure: "megabytes" },
  ],
  async runners(stage) {
    const runners: Runner[] = [];
    for (const table of [LINEITEM, lineitem(20_000_000)]) {
      await stage.seed(table);
      runners.push({ ...(await route(stage, table)), name: table.rows.toLocaleString("en") });
    }
    return runners;
  },
}));
