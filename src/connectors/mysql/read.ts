import { PipeError } from "../../data/errors.ts";
import { PartWriter } from "../../data/parquet/writer.ts";
import type { Part } from "../../data/parts.ts";
import type { Column } from "../../data/types.ts";
import type { Read } from "../contract.ts";
import { selectSql } from "../sql/statements.ts";
import { displayName } from "../table.ts";
import type { Client } from "./client.ts";
import { detailsOf } from "./details.ts";
import { dialect } from "./dialect.ts";
import { streamRows } from "./driver.ts";
import { errnoOf } from "./errors.ts";
import { RowDecoder } from "./rows.ts";
import { shareSnapshot } from "./snapshot.ts";
import { planSplits } from "./splits.ts";
import { quote } from "./syntax.ts";
import { declaredOf } from "./types.ts";

/** What the row groups of all splits hold in memory together. */
const GROUPS_BYTES = 48 * 2 ** 20;
const REPORTED_BYTES = 256 * 2 ** 10;
/** Warnings that a value was cut short or made NULL: by GROUP_CONCAT, or by max_allowed_packet. */
const BENDING = ["1260", "1301"];

export interface Spooled {
  parts: Part[];
  zeroDates: number;
}

export interface Statement {
  sql: string;
  shown?: string;
}

/** `counted` rows are the step's progress, and wait for its `rate`. */
export async function readRows(client: Client, request: Read, counted: boolean): Promise<Spooled> {
  const { from, columns } = request;
  const statement = (split?: string) => [{ sql: selectSql(dialect, request, (column) => selected(column), split) }];
  const alone = (why?: string) => {
    const name = "query" in from ? "a query" : displayName(from);
    if (why) client.step.note(`${name} was read on one connection, since several could not share a snapshot: ${why}`);
    return spool(client, columns, statement(), { counted });
  };
  const splits = await planSplits(client, request);
  if (splits.length === 0) return alone();
  const { storage = "InnoDB" } = "query" in from ? {} : detailsOf(from);
  if (request.consistent && storage !== "InnoDB") return alone(`${storage} has none`);
  if (request.consistent && !client.server.binlog) return alone("the server's binlog is off");

  const opened = await Promise.allSettled(splits.slice(1).map(() => client.another()));
  const others = opened.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const clients: [Client, ...Client[]] = [client, ...others];
  try {
    if (others.length < opened.length) return await alone("the server took no more connections");
    const obstacle = request.consistent ? await shareSnapshot(clients) : undefined;
    if (obstacle) return await alone(obstacle);
    const groupBytes = GROUPS_BYTES / clients.length;
    const spooled = await Promise.all(
      clients.map((each, i) => spool(each, columns, statement(splits[i]), { counted, groupBytes })),
    );
    if (request.consistent) await Promise.all(clients.map((each) => each.run("COMMIT")));
    return {
      parts: spooled.flatMap(({ parts }) => parts),
      zeroDates: spooled.reduce((sum, each) => sum + each.zeroDates, 0),
    };
  } catch (error) {
    for (const each of clients) each.cancel(error);
    throw error;
  } finally {
    await Promise.all(others.map((other) => other.close()));
  }
}

export function noteZeroDates({ step }: Client, count: number, place: string): void {
  if (count > 0) step.note(`${count} zero date${count > 1 ? "s" : ""}${place} became NULL`);
}

/** Runs the statements in turn, and writes all their rows as parts. */
export async function spool(
  client: Client,
  columns: Column[],
  statements: Iterable<Statement> | AsyncIterable<Statement>,
  { counted = false, groupBytes = GROUPS_BYTES / 2 } = {},
): Promise<Spooled> {
  const { driver } = client.link;
  const writer = new PartWriter(columns, client.step.scratch, groupBytes);
  const pace = pacer(client);
  const decoder = new RowDecoder(columns, writer, counted ? pace.add : () => {});
  for await (const { sql, shown = sql } of statements) {
    const warnings = await client
      .guarded(shown, () => streamRows(driver, sql, decoder))
      .catch((error) => {
        // Unless the server ended the statement, its rows are still coming.
        if (!errnoOf(error)) client.cancel(error);
        throw error;
      });
    await pace.settle();
    if (warnings > 0) await assertUnbent(client);
  }
  client.step.signal.throwIfAborted();
  return { parts: writer.finish(), zeroDates: decoder.zeroDates };
}

/** Reports rows as they come, and holds the stream back for as long as the step's `rate` demands. */
function pacer(client: Client) {
  const { driver } = client.link;
  let unreported = { rows: 0, bytes: 0 };
  let allowed: Promise<unknown> = Promise.resolve();
  const settle = () => {
    const { rows, bytes } = unreported;
    if (rows === 0) return allowed;
    unreported = { rows: 0, bytes: 0 };
    driver.pause();
    const turn: Promise<unknown> = Promise.all([allowed, client.moved(rows, bytes)]).then(
      () => turn === allowed && driver.resume(),
      (error) => client.cancel(error),
    );
    allowed = turn;
    return turn;
  };
  const add = (rows: number, bytes: number) => {
    unreported.rows += rows;
    unreported.bytes += bytes;
    if (unreported.bytes >= REPORTED_BYTES) void settle();
  };
  return { add, settle };
}

/** A column as the decoders need it. */
export function selected(column: Column, prefix = ""): string {
  const value = prefix + quote(column.name);
  const { name, charset } = declaredOf(column);
  if (column.type.kind === "boolean") return `${value} <> 0`;
  if (name === "time") return `CAST(${value} AS CHAR)`;
  if (name === "bit") return `CAST(${value} AS UNSIGNED)`;
  if (charset === undefined || /^(utf8|latin1)/.test(charset)) return value;
  // The server sends a question mark or NULL for bytes that mean nothing. In their place goes a byte that is not UTF-8.
  const converted = `CONVERT(${value} USING utf8mb4)`;
  const withoutMarks = (text: string) => `CHAR_LENGTH(REPLACE(${text}, '?', ''))`;
  return `IF(${withoutMarks(value)} <=> ${withoutMarks(converted)}, CAST(${converted} AS BINARY), X'FF')`;
}

async function assertUnbent(client: Client): Promise<void> {
  const warning = (await client.rows("SHOW WARNINGS")).find(([, code]) => BENDING.includes(code ?? ""));
  if (warning)
    throw new PipeError(`the server cut a value short: ${warning[2]}`, { hint: "raise its max_allowed_packet" });
}
