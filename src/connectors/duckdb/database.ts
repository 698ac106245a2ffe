import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import PQueue from "p-queue";
import { type Duck, Engine } from "../../data/engine.ts";
import { messageOf, PipeError } from "../../data/errors.ts";
import type { Host, Step } from "../contract.ts";
import { renameIfFree } from "../stores/disk.ts";
import { isGone, newOwner } from "../stores/owner.ts";
import { Descriptions } from "./descriptions.ts";
import { Memory } from "./memory.ts";

/** A database file. It stays unmade until a step may write, since planning leaves no trace. */
export class Database {
  readonly #path: string;
  readonly #host: Host;
  readonly #opening = new PQueue({ concurrency: 1 });
  #open: { engine: Engine; readOnly: boolean; allCores?: boolean } | undefined;
  /** DuckDB fails the second of two writers that make the same schema or table, where a server would have it wait. */
  readonly definitions = new PQueue({ concurrency: 1 });
  readonly memory: Memory;
  readonly descriptions = new Descriptions();
  /** Those that pipe has made or found, since a task last ran. */
  readonly schemas = new Set<string>();

  constructor(path: string, host: Host) {
    this.#path = path;
    this.#host = host;
    this.memory = new Memory(host.memory);
  }

  /** Nothing if there is no file, and the step may not make one. */
  async connect({ signal, ...step }: Step): Promise<Duck | undefined> {
    const { onlyRead, forRun } = this.#host;
    if ((step.readOnly || onlyRead) && !existsSync(this.#path)) return undefined;
    // Opening it again to write would cost a second start, and a second look at every table.
    const readOnly = onlyRead || (step.readOnly && !forRun);
    return this.#opening.add(async () => {
      if (this.#open?.readOnly && !readOnly) await this.close();
      try {
        this.#open ??= { engine: await this.#engine(readOnly, signal), readOnly };
        return await this.#open.engine.connect(signal);
      } catch (error) {
        // Other steps may be using the engine.
        signal.throwIfAborted();
        await this.close();
        const locked = /set lock on file|different configuration/i.test(messageOf(error));
        throw new PipeError(`connection \`${this.#host.name}\` cannot open ${this.#path}: ${messageOf(error)}`, {
          passing: locked,
          hint: locked
            ? "DuckDB lets one connection at a time write a file: close the other one, or use one for both ends"
            : undefined,
          cause: error,
        });
      }
    });
  }

  /**
   * Call it before any statement that may be large. Until then each runs on its own thread alone: among many small
   * ones, DuckDB's helper threads only keep their callers waiting.
   */
  async useAllCores(duck: Duck): Promise<void> {
    const open = this.#open;
    if (!open || open.allCores) return;
    await duck.run("RESET threads");
    open.allCores = true;
  }

  async close(): Promise<void> {
    await this.#open?.engine.close();
    this.#open = undefined;
    this.forgetAll();
  }

  /** After a statement that may have changed anything. */
  forgetAll(): void {
    this.descriptions.forgetAll();
    this.schemas.clear();
  }

  async #engine(readOnly: boolean, signal: AbortSignal): Promise<Engine> {
    const { memory, spill } = this.#host;
    if (!readOnly) await this.#makeIfMissing(signal);
    return new Engine({ path: this.#path, readOnly, memory, spill, threads: 1 });
  }

  /** DuckDB can never open a file whose making was cut short, so a new one gets its name only when it is whole. */
  async #makeIfMissing(signal: AbortSignal): Promise<void> {
    const [folder, prefix] = [dirname(this.#path), `.${basename(this.#path)}.pipe-`];
    mkdirSync(folder, { recursive: true });
    const draft = join(folder, prefix + newOwner());
    try {
      if (existsSync(this.#path)) return;
      const engine = new Engine({ path: draft, memory: this.#host.memory, spill: this.#host.spill });
      await engine
        .connect(signal)
        .then((duck) => duck.close())
        .finally(() => engine.close());
      renameIfFree(draft, this.#path, statSync(draft));
    } finally {
      const abandoned = readdirSync(folder).filter((name) => name.startsWith(prefix) && isGone(name));
      for (const name of [basename(draft), ...abandoned]) rmSync(join(folder, name), { force: true });
    }
  }
}
