import { exactCast } from "../../../data/cast.ts";
import { partType, quote } from "../../../data/duck-sql.ts";
import { PipeError } from "../../../data/errors.ts";
import { type Batch, countRows, scan } from "../../../data/parts.ts";
import { type Column, findNamed, hasNanos } from "../../../data/types.ts";
import { type Action, matchedBy, type Write } from "../../ledger.ts";
import { sliceCondition, twinOf } from "../../sql/statements.ts";
import type { FileInfo } from "../../store.ts";
import type { Table } from "../../table.ts";
import type { Target } from "../catalog.ts";
import { dialect } from "../dialect.ts";
import { type Footer, joinRowGroups, readFooter, schemaKey } from "../footer.ts";
import { spellingOf } from "../formats.ts";
import type { Reader } from "../read/groups.ts";
import { type Encoded, encodeRows } from "./encode.ts";
import { OldRows } from "./old-rows.ts";

/** What a write comes to: files that go, and files that come. */
export interface Edit {
  /** As it will be. */
  table: Table;
  drop: FileInfo[];
  add: Encoded;
  empty?: boolean;
}

export async function planEdit(reader: Reader, target: Target, write: Write): Promise<Edit> {
  const { rows, action } = write;
  if (!("parts" in rows)) throw new Error("files take rows as parts");
  const whole = action.mode === "replace" && !action.slices;
  const table = {
    ...write.table,
    file: spellingOf(write.table.file),
    // No row is left that needs the columns which the source has lost.
    columns: whole ? rows.columns.map(({ name }) => twinOf(write.table, name)) : write.table.columns,
  };
  const count = countRows(rows.parts);
  const fresh = whole || target.files.length === 0;
  const reshaped = !fresh && isReshaped(target, table, write);

  if (fresh || (!reshaped && action.mode === "append" && (count === 0 || !target.oneFile))) {
    if (!fresh && count === 0) return { table, drop: [], add: new Map(), empty: target.description?.empty };
    const add = await newFiles(reader, table, rows, target.oneFile || !fresh);
    return { table, drop: fresh ? target.files : [], add, empty: count === 0 };
  }

  if (table.file.format === "ddl")
    throw new PipeError(`${table.name} holds a statement already`, { hint: "use `mode: replace`" });
  const old = new OldRows(reader, target, table);
  const gone = goneCondition(table, rows, action);
  const all = reshaped || (target.oneFile && count > 0);
  const drop = all ? target.files : await old.filesWith(gone, matchedBy(action));
  if (drop.length === 0 && count === 0) return { table, drop, add: new Map(), empty: target.description?.empty };

  const before = `(${aligned(table, await old.read(drop))})`;
  const query = `SELECT * FROM ${before} AS t WHERE (${gone}) IS NOT TRUE UNION ALL ${incoming(table, rows, action, before)}`;
  const { files, rows: written } = await encodeRows(reader.step, table, query);
  const others = target.files.length > drop.length;
  return {
    table,
    drop,
    add: written === 0 && others ? new Map() : files,
    empty: written > 0 ? false : others ? undefined : true,
  };
}

/** Most readers take a folder's columns from its first file, so when they change, every file is written again. */
function isReshaped({ description }: Target, table: Table, { changes }: Write): boolean {
  if (description && JSON.stringify(spellingOf(description.spelling)) !== JSON.stringify(table.file)) return true;
  const typed = table.file?.format === "parquet";
  return changes.some((change) =>
    change.op === "widen" ? typed && partType(change.column.type) !== partType(change.was.type) : true,
  );
}

/** `single` asks for one file, which can appear in one step beside those that are there. */
async function newFiles({ step }: Reader, table: Table, rows: Batch, single: boolean): Promise<Encoded> {
  const paths = rows.parts.filter((part) => part.rows > 0).map(({ path }) => path);
  if (paths.length > 0 && isWrittenAsParts(table, rows.columns)) {
    if (paths.length === 1 || !single) return new Map([["", paths]]);
    const footers = (await Promise.all(paths.map(readFooter))) as [Footer, ...Footer[]];
    if (new Set(footers.map(schemaKey)).size === 1) {
      const joined = step.scratch.path();
      await joinRowGroups(footers, joined);
      return new Map([["", [joined]]]);
    }
  }
  const { files, rows: written } = await encodeRows(step, table, aligned(table, rows));
  if (written === countRows(rows.parts)) return files;
  throw new PipeError(
    `${table.name} took ${written} of the ${countRows(rows.parts)} rows sent, so nothing was committed`,
  );
}

function isWrittenAsParts({ file, layout, columns }: Table, given: Column[]): boolean {
  const same = ({ name, type }: Column, i: number) =>
    given[i]?.name === name && !hasNanos(type) && partType(given[i].type) === partType(type);
  const plain = file?.format === "parquet" && (file.compression ?? "snappy") === "snappy" && !layout.partition?.length;
  return plain && given.length === columns.length && columns.every(same);
}

/** The batch under the table's columns, with NULL for those that it lacks. */
function aligned({ columns }: Pick<Table, "columns">, batch: Batch): string {
  const values = columns.map(({ name, type }) => {
    const twin = findNamed(batch.columns, name);
    return `${twin ? exactCast(quote(twin.name), twin.type, type).value : `CAST(NULL AS ${partType(type)})`} AS ${quote(name)}`;
  });
  return `SELECT ${values.join(", ")} FROM ${scan(batch)}`;
}

function matching(names: string[]): string {
  return names.map((name) => `t.${quote(name)} IS NOT DISTINCT FROM s.${quote(name)}`).join(" AND ");
}

/** True for the old rows, as `t`, that this write takes away. */
function goneCondition(table: Table, rows: Batch, action: Action): string {
  if (action.mode === "append") return "false";
  if (action.mode === "replace") return sliceCondition(dialect, table, action.slices ?? [], "t.");
  const names = matchedBy(action);
  const key = { columns: names.map((name) => twinOf(table, name)) };
  const batches = action.mode === "merge" && action.deleted ? [rows, action.deleted] : [rows];
  const keys = batches.map((batch) => aligned(key, batch)).join(" UNION ALL ");
  return `EXISTS (SELECT 1 FROM (${keys}) AS s WHERE ${matching(names)})`;
}

/** The new rows. In a merge, each keeps what the row before it had in the columns that it does not bring. */
function incoming(table: Table, rows: Batch, action: Action, before: string): string {
  const brought = ({ name }: Column) => findNamed(rows.columns, name) !== undefined;
  if (action.mode !== "merge" || table.columns.every(brought)) return aligned(table, rows);
  const values = table.columns.map((column) => `${brought(column) ? "s" : "t"}.${quote(column.name)}`);
  return `SELECT ${values.join(", ")} FROM (${aligned(table, rows)}) AS s LEFT JOIN ${before} AS t ON ${matching(action.key)}`;
}
