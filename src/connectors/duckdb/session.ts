import type { Duck } from "../../data/engine.ts";
import { TransactionLedger } from "../commit/transaction.ts";
import type { Read, Session, Step } from "../contract.ts";
import { hasNoRows, twinOf } from "../sql/statements.ts";
import type { Address, Table } from "../table.ts";
import { listTables } from "./catalog.ts";
import type { Database } from "./database.ts";
import { dialect } from "./dialect.ts";
import { readParts } from "./read.ts";
import { transactions } from "./write.ts";

/** DuckDB holds all of a primary key in memory while it is filled. */
const MOST_KEYED_ROWS = 5_000_000;

export class DuckSession implements Session {
  readonly #database: Database;
  readonly #file: Duck | undefined;
  readonly #step: Step;

  private constructor(database: Database, file: Duck | undefined, step: Step) {
    this.#database = database;
    this.#file = file;
    this.#step = step;
  }

  static async open(database: Database, step: Step): Promise<DuckSession> {
    const file = await database.connect(step);
    const session = new DuckSession(database, file, step);
    if (file) await database.memory.join(file).catch((error) => session.close().then(() => Promise.reject(error)));
    return session;
  }

  async list(schemas: (schema: string) => boolean) {
    return this.#file ? (await listTables(this.#file)).filter(({ schema }) => schemas(schema)) : [];
  }

  async describe(addresses: Address[]) {
    const { descriptions } = this.#database;
    return this.#file ? descriptions.of(this.#file, addresses) : descriptions.withoutFile(addresses);
  }

  async describeQuery(sql: string) {
    return (await this.#duck()).describe(sql);
  }

  async definition(table: Table) {
    return table.details?.definition ?? "";
  }

  async query(sql: string) {
    if (this.#file) await this.#database.useAllCores(this.#file);
    try {
      return await this.#rows(sql);
    } finally {
      if (!/^\s*select\b[^;]*$/i.test(sql)) this.#database.forgetAll();
    }
  }

  async read(request: Read) {
    const { from, columns, first } = request;
    const rows = "query" in from || first ? 0 : (from.estimatedRows ?? 0);
    const duck = await this.#duck();
    if (this.#file) await this.#database.useAllCores(this.#file);
    const stream = { rows, columns: columns.length };
    return this.#database.memory.streaming(duck, stream, () => readParts(duck, request, this.#step));
  }

  isEmpty(table: Table) {
    return hasNoRows(dialect, { query: this.#rows.bind(this) }, table);
  }

  async design(wanted: Table): Promise<Table> {
    const columns = wanted.columns.map((column) => dialect.column(column, wanted) ?? column);
    // A primary key has no room for NULL.
    const keyed = wanted.key.every((name) => !twinOf(wanted, name).nullable);
    const affordable = (wanted.estimatedRows ?? 0) <= MOST_KEYED_ROWS;
    return { ...wanted, columns, key: keyed && affordable ? wanted.key : [], layout: {} };
  }

  ledger({ schema, name }: Address) {
    const target = { schema, name: name.toLowerCase() };
    const tables = { describe: this.describe.bind(this), design: this.design.bind(this), query: this.#rows.bind(this) };
    return new TransactionLedger(
      dialect,
      tables,
      transactions(this.#database, () => this.#duck(), this.#step),
      target,
    );
  }

  async close() {
    if (this.#file) this.#database.memory.leave(this.#file);
    await this.#file?.close();
  }

  /** Until there is a file, the step's own engine stands in for it: that has no tables either. */
  async #duck(): Promise<Duck> {
    return this.#file ?? this.#step.scratch.duck();
  }

  async #rows(sql: string) {
    return { rows: await this.#step.trace(sql, async () => (await this.#duck()).rows(sql)) };
  }
}
