import { Readable } from "node:stream";
import type { Column } from "../../data/types.ts";
import type { Table } from "../table.ts";
import type { Client } from "./client.ts";
import { charsetOf, collationOf } from "./details.ts";
import { firstAbsent } from "./keyed.ts";
import { literalRows, loadLines } from "./lines.ts";
import { firstRefused, writeExactly } from "./refused.ts";
import { alias, type Rows } from "./staged.ts";
import { quote, tableName } from "./syntax.ts";
import { declaredOf, isPlainText } from "./types.ts";

const INSERT_ROWS = 5000;
/** A piece of the stream is one packet, and that must stay below the smallest max_allowed_packet in use. */
const PACKET_BYTES = 2 ** 20;

/** Adds the rows, and returns how many the server took. */
export function insertRows(client: Client, table: Table, rows: Rows): Promise<number> {
  return client.server.localInfile ? load(client, table, rows) : insert(client, table, rows);
}

async function load(client: Client, table: Table, rows: Rows): Promise<number> {
  const conversions = rows.columns.map((column, i) => conversion(column, `@${alias(i)}`));
  const fields = rows.columns.map(({ name }, i) => (conversions[i] ? `@${alias(i)}` : quote(name)));
  const sets = rows.columns.flatMap(({ name }, i) => (conversions[i] ? `${quote(name)} = ${conversions[i]}` : []));
  if (sets.length > 0) client.spoil();
  // The server splits bytes faster than it does characters.
  const charset = rows.columns.every((column) => takesBytesAsUtf8(column, table)) ? "binary" : "utf8mb4";
  const sql = `LOAD DATA LOCAL INFILE 'rows' INTO TABLE ${tableName(table)} CHARACTER SET ${charset} (${fields.join(", ")})`;

  const file = Readable.from(packets(client, rows), { objectMode: false });
  // The driver would end the file there, and the server would go on loading what it has.
  file.once("error", (error) => client.cancel(error));
  try {
    return await writeExactly(client, {
      table,
      rows,
      sql: sets.length > 0 ? `${sql} SET ${sets.join(", ")}` : sql,
      file,
      rowsBefore: 0,
      findSkipped: () => firstAbsent(client, table, rows),
    });
  } finally {
    if (!file.closed) await new Promise((resolve) => file.destroy().once("close", resolve));
  }
}

async function* packets(client: Client, rows: Rows): AsyncGenerator<Buffer> {
  const lines = loadLines(client.step.scratch, rows);
  try {
    // Sorting a large batch keeps the server waiting, which must not pass for a stall.
    for (let next = await client.holding(lines.next()); !next.done; next = await client.holding(lines.next())) {
      const { bytes, count } = next.value;
      await client.moved(count, bytes.length);
      for (let at = 0; at < bytes.length; at += PACKET_BYTES) yield bytes.subarray(at, at + PACKET_BYTES);
    }
  } finally {
    await lines.return(undefined);
  }
}

function takesBytesAsUtf8(column: Column, table: Table): boolean {
  if (column.type.kind !== "text" && column.type.kind !== "json") return true;
  // A column that is being widened keeps its collation, whatever its new type says.
  return isPlainText(column.native?.ddl) && charsetOf(collationOf(table, column) ?? "utf8mb4") === "utf8mb4";
}

/** For the types that would misread their text: a BIT takes its bytes, and a YEAR takes '0' for 2000. */
function conversion(column: Column, field: string): string | undefined {
  if (column.type.kind === "binary") return `UNHEX(${field})`;
  return /^(bit|year)$/.test(declaredOf(column).name) ? `CAST(${field} AS UNSIGNED)` : undefined;
}

async function insert(client: Client, table: Table, rows: Rows): Promise<number> {
  const head = `INSERT INTO ${tableName(table)} (${rows.columns.map(({ name }) => quote(name)).join(", ")}) VALUES`;
  const statement = (group: string[]) => ({
    sql: `${head} (${group.join("),(")})`,
    shown: `${head} … ${group.length} rows`,
  });
  let taken = 0;
  for await (const group of literalRows(client, rows, INSERT_ROWS)) {
    const whole = statement(group);
    await client.moved(group.length, whole.sql.length);
    const findRefused = () => firstRefused(client, group, statement, taken);
    taken += await writeExactly(client, { table, rows, ...whole, rowsBefore: taken, findRefused });
  }
  return taken;
}
