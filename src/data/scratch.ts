import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Duck, Engine } from "./engine.ts";

/** What one step works with on this machine: a private folder and an embedded engine, each made on first use. */
export class Scratch {
  readonly #folder: string;
  readonly #engine: Engine;
  readonly #signal: AbortSignal;
  #duck: Promise<Duck> | undefined;
  #serial: { engine: Engine; duck: Promise<Duck> } | undefined;
  #names = 0;

  constructor(folder: string, engine: Engine, signal: AbortSignal) {
    this.#folder = folder;
    this.#engine = engine;
    this.#signal = signal;
  }

  /** A path that nothing has used yet. */
  path(extension = ""): string {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    return join(this.#folder, `${this.#names++}${extension}`);
  }

  duck(): Promise<Duck> {
    this.#duck ??= this.#engine.connect(this.#signal);
    return this.#duck;
  }

  /** Starts `duck` while the caller does something else. Its first user gets any error. */
  warmUp(): void {
    this.duck().catch(() => {});
  }

  /** For work in the background, on one thread. It does not see the temporary tables of `duck`. */
  serialDuck(): Promise<Duck> {
    if (!this.#serial) {
      const engine = this.#engine.serial(this.path());
      this.#serial = { engine, duck: engine.connect(this.#signal) };
    }
    return this.#serial.duck;
  }

  async close(): Promise<void> {
    for (const opened of await Promise.allSettled([this.#duck, this.#serial?.duck]))
      if (opened.status === "fulfilled") await opened.value?.close();
    await this.#serial?.engine.close();
    await rm(this.#folder, { recursive: true, force: true });
  }
}
