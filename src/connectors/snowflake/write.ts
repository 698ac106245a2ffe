import { PipeError } from "../../data/errors.ts";
import type { Column } from "../../data/types.ts";
import type { Apply } from "../commit/transaction.ts";
import { type Action, matchedBy, type Write } from "../ledger.ts";
import { selectFrom } from "../sql/queries.ts";
import { nameList, standardDml, twinOf } from "../sql/statements.ts";
import { displayName, type Table } from "../table.ts";
import { copyInto, upload } from "./copy.ts";
import { quote } from "./names.ts";
import type { Context } from "./session.ts";
import type { Staging } from "./stage.ts";

/** Brings a write's rows to the server, into `schema`. What it returns writes them, inside the transaction. */
export async function stageWrite(context: Context, staging: Staging, schema: string, write: Write): Promise<Apply> {
  const { client, dialect } = context;
  const { table, rows } = write;
  const action = inStoredNames(write.action, table);
  const names = rows.columns.map(({ name }) => twinOf(table, name).name);
  const count = async (sql: string) => (await client.run(sql)).affected ?? 0;
  const applying = (clear: string[], fill: Apply) => async () => {
    for (const statement of clear) await client.run(statement);
    return fill();
  };

  async function temporary(from: Write["rows"]): Promise<string> {
    if ("query" in from) {
      if (from.attached) return `(${selectAs(context, table, from)})`;
      return staging.tableOf(schema, selectAs(context, table, from, matchedBy(action)));
    }
    const twins = from.columns.map((column) => twinOf(table, column.name));
    const name = await staging.table(schema, twins);
    await copyInto(context, await upload(context, staging, schema, from), table, name);
    return name;
  }

  if ("query" in rows) await assertArrays(context, table, rows);
  const needsMatching = action.mode === "merge" || action.mode === "replace_partitions";
  if ("parts" in rows && !needsMatching) {
    const uploaded = await upload(context, staging, schema, rows);
    const { clear } = standardDml(dialect, { table, names, rows: "", action });
    return applying(clear, () => copyInto(context, uploaded, table));
  }
  // A query runs first if definitions are to change, or if it might read the slices that are about to be emptied.
  if ("query" in rows && !needsMatching && write.changes.length === 0 && !("slices" in action && action.slices)) {
    const insert = action.mode === "replace" ? "INSERT OVERWRITE INTO" : "INSERT INTO";
    return () =>
      count(`${insert} ${dialect.tableName(table)} (${nameList(dialect, names)}) ${selectAs(context, table, rows)}`);
  }
  const deleted = action.mode === "merge" && action.deleted?.parts.length ? await temporary(action.deleted) : undefined;
  const isEmpty = "parts" in rows && rows.parts.length === 0;
  const dml = standardDml(dialect, { table, names, rows: isEmpty ? "" : await temporary(rows), deleted, action });
  if (isEmpty) return applying(deleted ? dml.clear : [], async () => 0);
  return applying(dml.clear, () => count(dml.write));
}

function inStoredNames(action: Action, table: Table): Action {
  const stored = (names: string[]) => names.map((name) => twinOf(table, name).name);
  if (action.mode === "merge") return { ...action, key: stored(action.key) };
  return action.mode === "replace_partitions" ? { ...action, by: stored(action.by) } : action;
}

/** Texts among the `matched` columns shed their source's collation, which would decide how they are compared. */
function selectAs(
  { dialect }: Context,
  table: Table,
  { columns, query }: { columns: Column[]; query: string },
  matched: string[] = [],
): string {
  const values = columns.map(({ name, native }) => {
    const twin = twinOf(table, name).name;
    const exact = matched.includes(twin) && native?.ddl.startsWith("VARCHAR");
    return `${quote(name)}${exact ? " COLLATE ''" : ""} AS ${quote(twin)}`;
  });
  return selectFrom(dialect, query, (relation) => `SELECT ${values.join(", ")} FROM ${relation}`);
}

/** The one conversion within Snowflake that changes a value and does not fail: an ARRAY column wraps what is no array. */
async function assertArrays({ client, dialect }: Context, table: Table, rows: { columns: Column[]; query: string }) {
  for (const { name, native } of rows.columns) {
    if (twinOf(table, name).native?.ddl !== "ARRAY" || native?.ddl === "ARRAY") continue;
    const other = (relation: string) =>
      `SELECT 1 FROM ${relation} WHERE TYPEOF(${quote(name)}::VARIANT) <> 'ARRAY' LIMIT 1`;
    if ((await client.run(selectFrom(dialect, rows.query, other))).rows.length === 0) continue;
    throw new PipeError(`\`${name}\` has a value that is no array, and in ${displayName(table)} it is an ARRAY`, {
      hint: "make that column a VARIANT, or wrap the value with TO_ARRAY in the query",
    });
  }
}
