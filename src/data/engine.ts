import { mkdirSync } from "node:fs";
import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from "@duckdb/node-api";
import { typeFromDuck } from "./duck-types.ts";
import { messageOf, PipeError } from "./errors.ts";
import type { Column } from "./types.ts";

/** Values as text, since no JavaScript number or Date holds them all. */
export type Row = (string | null)[];

export interface EngineOptions {
  /** A database file. Without one the engine is in memory. */
  path?: string;
  readOnly?: boolean;
  /** Bytes of memory, past which it spills to `spill`. */
  memory: number;
  spill: string;
  /** By default one for each core. */
  threads?: number;
}

export class OutOfMemory extends PipeError {}

/** An embedded DuckDB. It starts on first use, so a plain copy never pays for it. */
export class Engine {
  readonly #options: EngineOptions;
  #instance: Promise<DuckDBInstance> | undefined;

  constructor(options: EngineOptions) {
    this.#options = options;
  }

  async connect(signal: AbortSignal): Promise<Duck> {
    this.#instance ??= this.#start();
    const duck = new Duck(await (await this.#instance).connect(), signal);
    try {
      // For each connection, so that no task's SET GLOBAL reaches another step.
      await duck.run("SET SESSION TimeZone = 'UTC'; SET SESSION disable_parquet_prefetching = true");
      return duck;
    } catch (error) {
      // While a connection is left open, opening its file again waits for ever.
      await duck.close();
      throw error;
    }
  }

  /** A separate engine like this one, which runs each statement on one thread. */
  serial(spill: string): Engine {
    return new Engine({ memory: this.#options.memory, spill, threads: 1 });
  }

  async close(): Promise<void> {
    const [started] = await Promise.allSettled([this.#instance]);
    this.#instance = undefined;
    // A start that failed has already been reported to whoever asked for it.
    if (started.status === "fulfilled") started.value?.closeSync();
  }

  async #start(): Promise<DuckDBInstance> {
    const { DuckDBInstance, DuckDBTimestampTZValue } = await import("@duckdb/node-api");
    DuckDBTimestampTZValue.timezoneOffsetInMinutes = 0;
    const { path, readOnly, memory, spill, threads } = this.#options;
    mkdirSync(spill, { recursive: true, mode: 0o700 });
    // A file lock does not keep out its own process. The cache does: it refuses a file that is open with other settings.
    return DuckDBInstance[path === undefined ? "create" : "fromCache"](path, {
      access_mode: readOnly ? "READ_ONLY" : "AUTOMATIC",
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      // Parts are local and read once or twice. What is cached or read ahead of them would grow with the table.
      enable_external_file_cache: "false",
      read_ahead_depth: "0",
      memory_limit: `${memory}B`,
      temp_directory: spill,
      ...(threads && { threads: String(threads) }),
      // A table's new rows go to its file as each group of them fills.
      write_buffer_row_group_count: "1",
    }).catch((error) => {
      throw new PipeError(messageOf(error), { cause: error });
    });
  }
}

/** One connection to an engine, with its own temporary tables. Its statements run one after another. */
export class Duck {
  readonly #connection: DuckDBConnection;
  readonly #signal: AbortSignal;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(connection: DuckDBConnection, signal: AbortSignal) {
    this.#connection = connection;
    this.#signal = signal;
  }

  /** Runs a statement and returns the count of rows that it changed. */
  run(sql: string): Promise<number> {
    return this.#inTurn(async () => (await this.#connection.run(sql)).rowsChanged);
  }

  /** For small results only: rows in bulk travel as parts. */
  rows(sql: string): Promise<Row[]> {
    return this.#inTurn(async () => {
      const result = await this.#connection.runAndReadAll(sql);
      return result.getRows().map((row) => row.map((value) => (value === null ? null : spell(value))));
    });
  }

  async value(sql: string): Promise<string | null> {
    return (await this.rows(sql))[0]?.[0] ?? null;
  }

  /** The columns of a query, which is not run. */
  describe(sql: string): Promise<Column[]> {
    return this.#inTurn(async () => {
      const statement = await this.#connection.prepare(sql);
      try {
        return Array.from({ length: statement.columnCount }, (_, i) => {
          const type = statement.columnType(i);
          const native = { engine: "duckdb", ddl: type.alias ?? type.toString() };
          return { name: statement.columnName(i), type: typeFromDuck(type), nullable: true, native };
        });
      } finally {
        statement.destroySync();
      }
    });
  }

  async close(): Promise<void> {
    await this.#turn;
    this.#connection.closeSync();
  }

  #inTurn<T>(statement: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(() => this.#interruptible(statement));
    this.#turn = Promise.allSettled([result]);
    return result;
  }

  async #interruptible<T>(statement: () => Promise<T>): Promise<T> {
    this.#signal.throwIfAborted();
    let insisting: NodeJS.Timeout | undefined;
    // DuckDB forgets an interrupt that comes before the statement has reached its thread.
    const interrupt = () => {
      this.#connection.interrupt();
      insisting = setTimeout(interrupt, 100);
    };
    this.#signal.addEventListener("abort", interrupt);
    try {
      return await statement();
    } catch (error) {
      this.#signal.throwIfAborted();
      if (messageOf(error).startsWith("Out of Memory Error")) {
        const hint = "give it more, as in `settings { memory: 4GB }`: a value needs several times its own size";
        throw new OutOfMemory(`the embedded DuckDB ran out of memory: ${/: (.*)/.exec(messageOf(error))?.[1]}`, {
          hint,
          cause: error,
        });
      }
      // The line that DuckDB quotes is from the statement that pipe put together, not the one that the user wrote.
      throw new PipeError(messageOf(error).replace(/^Failed to \w+ \w+: |\s+LINE \d+:[\s\S]*$/g, ""), { cause: error });
    } finally {
      clearTimeout(insisting);
      this.#signal.removeEventListener("abort", interrupt);
    }
  }
}

/** As `SqlSyntax.literal` takes it. */
function spell(value: NonNullable<DuckDBValue>): string {
  if (typeof value !== "object") return String(value);
  if ("bytes" in value) return Buffer.from(value.bytes).toString("hex").toUpperCase();
  return String(value).replace(/(?<=^\d{4}-\S+ [\d:.]+)\+00$/, "");
}
