import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Connection } from "../connectors/contract.ts";
import { connect } from "../connectors/registry.ts";
import { Engine } from "../data/engine.ts";
import { Scratch } from "../data/scratch.ts";
import { Secrets } from "../data/secrets.ts";
import { type Pipeline, Refusal, type Step } from "../parser/index.ts";

const DEFAULT_MEMORY = 2 * 2 ** 30;

/** What a plan refers to but does not hold: the connections, the secrets and the embedded engine. */
export class Environment {
  readonly pipeline: Pipeline;
  readonly secrets = new Secrets();
  readonly #folder: string;
  readonly #memory: number;
  readonly #engine: Engine;
  readonly #connections = new Map<string, Promise<Connection>>();
  readonly #forRun: boolean;
  #folders = 0;

  /** Its scratch files go in a folder that is named for this process, under a run's `scratchRoot` or else the system's. */
  constructor(pipeline: Pipeline, scratchRoot?: string) {
    this.pipeline = pipeline;
    this.#forRun = scratchRoot !== undefined;
    this.#folder = join(scratchRoot ?? tmpdir(), `pipe-${process.pid}-${randomUUID()}`);
    this.#memory = pipeline.settings.memory ?? DEFAULT_MEMORY;
    this.#engine = new Engine({ memory: this.#memory, spill: this.#newFolder() });
    for (const { secrets } of pipeline.connections.values()) for (const secret of secrets) this.secrets.hide(secret);
    for (const { type, text } of Object.values(pipeline.scope)) if (type === "secret") this.secrets.hide(text);
  }

  connection(name: string): Promise<Connection> {
    const connection = this.#connections.get(name) ?? this.#connect(name);
    this.#connections.set(name, connection);
    return connection;
  }

  scratch(signal: AbortSignal): Scratch {
    return new Scratch(this.#newFolder(), this.#engine, signal);
  }

  async close(): Promise<void> {
    const made = await Promise.allSettled(this.#connections.values());
    await Promise.all(made.map((connection) => connection.status === "fulfilled" && connection.value.close()));
    await this.#engine.close();
    await rm(this.#folder, { recursive: true, force: true });
  }

  async #connect(name: string): Promise<Connection> {
    const declared = this.pipeline.connections.get(name);
    if (!declared) throw new Error(`no connection ${name}`);
    if (declared.unset.length > 0) throw new Refusal(declared.unset, this.pipeline.sources);
    const hide = (secret: string) => this.secrets.hide(secret);
    const writes = (step: Step) =>
      (step.kind === "sink" && step.to === name) || (step.kind === "task" && step.on === name);
    const onlyRead = ![...this.pipeline.steps.values()].some(writes);
    return connect(declared, {
      name,
      onlyRead,
      forRun: this.#forRun,
      dir: declared.dir,
      memory: this.#memory,
      spill: this.#newFolder(),
      hide,
    });
  }

  #newFolder(): string {
    return join(this.#folder, String(this.#folders++));
  }
}
