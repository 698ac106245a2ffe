import type { Batch } from "../data/parts.ts";
import type { Column } from "../data/types.ts";
import type { Change, Table } from "./table.ts";

/** The version of what a ledger stores. A release reads every earlier one, and refuses a later one. */
export const LEDGER_FORMAT = 1;

/** A target's commits, kept in the destination. */
export interface Ledger {
  /** The newest settled commit. Writes nothing. */
  last(): Promise<Commit | undefined>;
  /** `last` for many ledgers of this session, where the engine can answer for them together. */
  lastOfEach?(ledgers: Ledger[]): Promise<(Commit | undefined)[]>;
  /** Settled commits, newest first. Writes nothing. */
  history(limit: number): Promise<CommitHeader[]>;
  /**
   * Finishes or undoes what a killed run left open, clears its staging, and returns the newest commit. `known` is what
   * `lastOfEach` has just said.
   */
  recover(known?: KnownCommit): Promise<Commit | undefined>;
  /**
   * Stages the rows, changes the tables' definitions, and publishes rows and record as one. Throws `Busy` when the
   * number is taken, and fails unless the target took as many rows as were sent. The last write is the ledger's own
   * target and any before it are appends of rejects; with none, only the record is stored.
   * Returns the rows written to the target, where the engine tells.
   */
  commit(record: Commit, writes: Write[]): Promise<number | undefined>;
}

export interface CommitHeader {
  /** One more than the last, from 1. Only one run can have it. */
  number: number;
  /** Names the run and its step, so that a run whose answer was lost can tell whose commit this is. */
  run: string;
  /** ISO 8601, UTC. */
  at: string;
  /** Absent when the rows never left their engine. */
  rows?: number;
  /** What happened, for people. */
  summary: string;
}

export interface Commit extends CommitHeader {
  /** The runtime's positions, as ASCII. It may be many megabytes; only the newest is ever read. */
  state: string;
}

export interface KnownCommit {
  last: Commit | undefined;
}

export interface Write {
  /** The target as it will be once `changes` are made. */
  table: Table;
  changes: Change[];
  /**
   * Each column has a twin in `table` (see `findNamed`) that `holds` its type, and every value has passed the
   * dialect's `limits`. A query is a SELECT in this engine's own SQL: none of its rows leaves the engine, and the
   * connector must test its `limits` itself. One that is `attached` reads nothing but what `Session.attach` gave.
   */
  rows: Batch | { columns: Column[]; query: string; attached?: boolean };
  action: Action;
}

/** The rows with these values. They are text as `SqlSyntax.literal` takes it; names are the target's. */
export type Slice = Record<string, string | null>;

export type Action =
  | { mode: "append" }
  /** The whole table, or only these slices, which are emptied even if no row comes for them. */
  | { mode: "replace"; slices?: Slice[] }
  /** Every partition that gets a row. */
  | { mode: "replace_partitions"; by: string[] }
  /** The rows hold each key once, and NULL matches NULL. `deleted` holds other keys, whose rows are to go. */
  | { mode: "merge"; key: string[]; deleted?: Batch };

/** The columns by which a write finds the rows that it changes. */
export function matchedBy(action: Action): string[] {
  if (action.mode === "replace") return [...new Set(action.slices?.flatMap(Object.keys))];
  if (action.mode === "merge") return action.key;
  return action.mode === "replace_partitions" ? action.by : [];
}
