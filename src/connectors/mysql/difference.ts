import { asText } from "../../data/cast.ts";
import { duckSyntax } from "../../data/duck-sql.ts";
import type { Duck } from "../../data/engine.ts";
import { PipeError } from "../../data/errors.ts";
import { firstNotRising } from "../../data/order.ts";
import { countBytes } from "../../data/parts.ts";
import type { Column } from "../../data/types.ts";
import { displayName, type Table } from "../table.ts";
import type { Client } from "./client.ts";
import { selectByKeys } from "./keyed.ts";
import { readRows, spool } from "./read.ts";
import { rowKey } from "./refused.ts";
import { alias, aliasOf, type Counted, isSorted, keysOf, type Rows, rowsOf, sorted } from "./staged.ts";

/** Looking a row up by its key costs about as much as reading this many in a scan. */
const LOOKUP_COST = 20;
/** A join holds one side in memory, so a sorted batch is compared in ranges of about this size. */
const RANGE_ROWS = 700_000;
const RANGE_BYTES = 48 * 2 ** 20;

export interface Comparison {
  table: Table;
  rows: Counted;
  /** Some of `rows.columns`. */
  key: Column[];
  /** For `replace`: the target's rows that are replaced. */
  scope?: { where: string | undefined };
  parallel: number;
}

export interface Difference {
  added: Counted;
  changed: Counted;
  /** The keys of the rows in scope that the batch lacks. */
  vanished: Counted;
}

/**
 * Reads the target and compares it with the batch, value for value: reading is many times as fast as writing. It needs
 * no lock. If another run commits in between, that run has taken this commit's number, and this one writes nothing.
 */
export async function compare(client: Client, comparison: Comparison): Promise<Difference> {
  const { table, rows, key, scope } = comparison;
  const duck = await client.step.scratch.duck();
  const { parts, zeroDates } = await readTarget(client, comparison);
  const held = rowsOf(table, { columns: rows.columns, parts });
  const same = (column: Column) => {
    const equals = key.includes(column) && !column.nullable ? "=" : "IS NOT DISTINCT FROM";
    return `n.${aliasOf(rows, column)} ${equals} o.${aliasOf(rows, column)}`;
  };
  const sameKey = key.map(same).join(" AND ");
  // A date that the target holds but no reader can carry looks like NULL here, so then no row counts as equal.
  const trusted = zeroDates === 0 && parts.every((part) => !part.flaws);
  const sameValues = rows.columns
    .filter((column) => !key.includes(column))
    .map((column) => (trusted ? same(column) : "false"));

  await duck.run(`CREATE OR REPLACE TEMP TABLE mysql_differing AS SELECT *, true AS held FROM (${rows.query}) LIMIT 0;
    CREATE OR REPLACE TEMP TABLE mysql_vanished AS ${keysOf(rows, key).query} LIMIT 0`);
  const first = key[0] as Column;
  const rising = (await duck.value(firstNotRising(`(${rows.query})`, aliasOf(rows, first)))) === null;
  const ranges = (await rangesOf(duck, rows, first, rising)).map(
    (range) => [rows, held].map(({ query }) => `SELECT * FROM (${query}) WHERE ${range}`) as [string, string],
  );
  let [differing, vanished] = [0, 0];
  for (const [sent, had] of ranges) {
    differing += await duck.run(`INSERT INTO mysql_differing SELECT n.*, o.held
      FROM (${sent}) n LEFT JOIN (SELECT *, true AS held FROM (${had})) o ON ${sameKey}
      WHERE o.held IS NULL OR NOT (${sameValues.join(" AND ") || "true"})`);
    if (scope && !rising) await assertOneRowAKey(client, table, keysOf({ ...rows, query: sent }, key));
  }
  const added = Number(await duck.value("SELECT count(*) FROM mysql_differing WHERE held IS NULL"));
  const someVanished = scope !== undefined && held.count !== rows.count - added;
  for (const [sent, had] of someVanished ? ranges : []) {
    const lacking = `SELECT o.* FROM (${had}) o ANTI JOIN (${sent}) n ON ${sameKey}`;
    vanished += await duck.run(`INSERT INTO mysql_vanished ${keysOf({ ...held, query: lacking }, key).query}`);
  }
  const subset = (condition: string, count: number) =>
    sorted({ ...rows, query: `SELECT * EXCLUDE (held) FROM mysql_differing WHERE ${condition}`, count }, key);
  return {
    added: subset("held IS NULL", added),
    changed: subset("held", differing - added),
    vanished: sorted({ columns: key, query: "FROM mysql_vanished", count: vanished }, key),
  };
}

function readTarget(client: Client, { table, rows, key, scope, parallel }: Comparison) {
  const { columns } = rows;
  if (!scope && rows.count * LOOKUP_COST < (table.estimatedRows ?? 0)) {
    return spool(client, columns, selectByKeys(client, table, columns, keysOf(rows, key)));
  }
  return readRows(client, { from: table, columns, where: scope?.where, parallel, consistent: false }, false);
}

/** Conditions that between them take every value once. Only in a sorted batch does each read just its own row groups. */
async function rangesOf(duck: Duck, rows: Counted, by: Column, rising: boolean): Promise<string[]> {
  const count = Math.ceil(Math.max(rows.count / RANGE_ROWS, countBytes(rows.batch?.parts ?? []) / RANGE_BYTES));
  if (count < 2 || !(rising || (await isSorted(duck, rows, by)))) return ["true"];
  const value = aliasOf(rows, by);
  const every = Math.floor(rows.count / count) + 1;
  const found = await duck.rows(`SELECT ${asText(value, by.type)} FROM
    (SELECT ${value} FROM (${rows.query}) QUALIFY row_number() OVER () % ${every} = 0) WHERE ${value} IS NOT NULL ORDER BY ${value}`);
  const bounds = found.map(([bound]) => duckSyntax.literal(bound ?? "", by.type));
  const between = [undefined, ...bounds].map((low, i) =>
    [low && `${value} >= ${low}`, bounds[i] && `${value} < ${bounds[i]}`, `${value} IS NOT NULL`]
      .filter(Boolean)
      .join(" AND "),
  );
  return [...between, `${value} IS NULL`];
}

/** Two rows with one key would both pass for the row that the target has. */
async function assertOneRowAKey(client: Client, table: Table, keys: Rows): Promise<void> {
  const keyed = { ...table, key: keys.columns.map(({ name }) => name) };
  const repeated = `GROUP BY ${keys.columns.map((_, i) => alias(i)).join(", ")} HAVING count(*) > 1`;
  const twice = await rowKey(client, { table: keyed, rows: keys }, repeated);
  if (twice) throw new PipeError(`${displayName(table)} cannot take ${twice} twice: its key must be unique`);
}
