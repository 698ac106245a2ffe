import type { CommitHeader } from "../connectors/ledger.ts";
import { displayName } from "../connectors/table.ts";
import { PipeError } from "../data/errors.ts";
import type { Pipeline } from "../parser/index.ts";
import { bindSource } from "../planner/bind/source.ts";
import { Catalog } from "../planner/catalog.ts";
import { buildGraph, type Unbound } from "../planner/graph/index.ts";
import type { Origin, Source } from "../planner/plan.ts";
import { originsOf } from "../planner/plan.ts";
import { type Sessions, withSessions } from "../planner/sessions.ts";
import { strangersIn } from "../planner/state/standing.ts";
import { type Entry, type State, stateOf } from "../planner/state/state.ts";
import { describeEntry } from "../planner/state/windows.ts";
import { listUnits } from "../planner/units.ts";
import { withEnvironment } from "./environments.ts";
import { Commits } from "./load/commits.ts";
import { storedUnit, withUnits } from "./watermarks/units.ts";

const COMMITS_SHOWN = 10;

export type StateChange =
  /** The next run reads from the beginning. */
  | { op: "reset" }
  /** The target as it stands is right: take over the position of a source that moved, or build one from its rows. */
  | { op: "adopt" }
  /** The next run reads from this value on. */
  | { op: "set"; value: string };

export interface StateOptions {
  select?: string[];
  change?: StateChange;
  signal?: AbortSignal;
}

export interface TargetState {
  step: string;
  connection: string;
  target: string;
  /** `position` says what the next run reads. An origin that is not `declared` is one that no sink in the file has. */
  origins: { label: string; position: string; declared: boolean }[];
  /** Newest first. */
  commits: CommitHeader[];
}

/** Each target's watermarks and past commits, after making a change to them if one is asked for. */
export function state(
  pipeline: Pipeline,
  { select, change, signal = new AbortController().signal }: StateOptions = {},
): Promise<TargetState[]> {
  return withEnvironment({ pipeline }, (environment) =>
    withSessions(environment, { label: "state", readOnly: !change, signal }, async (sessions) => {
      const loads = (await buildGraph(sessions, { select })).steps.filter((step) => step.kind === "load");
      const shown = change ? loads.filter((load) => originsOf(load).length > 0) : loads;
      if (change) await changeAll(shown, change, sessions, select !== undefined);
      const states: TargetState[] = [];
      for (const load of shown) states.push(await describeState(load, sessions));
      return states;
    }),
  );
}

async function describeState(load: Unbound, sessions: Sessions): Promise<TargetState> {
  const { connection, address } = load.target;
  const ledger = (await sessions.on(connection)).ledger(address);
  const stored = stateOf(await ledger.last());
  const own = originsOf(load).map(({ id, label }) => ({
    label,
    position: stored.origins[id] ? describeEntry(stored.origins[id]) : "never run",
    declared: true,
  }));
  const others = strangersIn(load, stored).map(([, entry]) => ({
    label: entry.label,
    position: describeEntry(entry),
    declared: false,
  }));
  return {
    step: load.id,
    connection,
    target: displayName(address),
    origins: [...own, ...others],
    commits: await ledger.history(COMMITS_SHOWN),
  };
}

async function changeAll(loads: Unbound[], change: StateChange, sessions: Sessions, selected: boolean): Promise<void> {
  if (loads.length === 0) throw new PipeError("no such step has a watermark");
  if (loads.length > 1 && !selected) {
    throw new PipeError(`${loads.length} steps have a watermark`, {
      hint: `say which with --select, as in \`--select ${loads[0]?.id}\``,
    });
  }
  const run = sessions.environment.pipeline.scope["run.id"]?.text ?? "";
  for (const load of loads) {
    const commits = await Commits.recover(load, { run, sessions, count() {}, committed() {} });
    const next = await changed(load, commits.state, change, new Catalog(sessions));
    await commits.commit(next, change.op === "set" ? `state set ${change.value}` : `state ${change.op}`);
  }
}

async function changed(load: Unbound, stored: State, change: StateChange, catalog: Catalog): Promise<State> {
  const table = await catalog.table(load.target, "target");
  const empty = !table || (await (await catalog.sessions.on(load.target.connection)).isEmpty(table));
  const origins = { ...stored.origins };
  const strangers = strangersIn(load, stored);
  const sources = load.feeds.flatMap((feed) =>
    feed.steps.flatMap((step) =>
      step.kind === "source" && step.origin ? [{ feed, source: step, origin: step.origin }] : [],
    ),
  );
  const homeless = sources.filter(({ origin }) => !stored.origins[origin.id]);

  for (const { feed, source, origin } of sources) {
    const { id, label, recipe } = origin;
    if (change.op === "reset") {
      // A new shard or feed beside ones that are running must not make those start again.
      if (homeless.length === 0 || !stored.origins[id]) origins[id] = { label, recipe };
    } else if (change.op === "set") {
      const scope = { ...catalog.sessions.environment.pipeline.scope, ...feed.variables };
      const byColumn = typeof source.options.watermark !== "string";
      const asked = { ...source, options: { ...source.options, start: change.value.replaceAll("${", "$$${") } };
      const start = byColumn
        ? (await bindSource(asked, catalog, { scope, merges: false, embedded: false })).watermark?.start
        : change.value;
      // Rows from there on that an append has delivered must not come twice.
      origins[id] = { label, recipe, start, adopt: byColumn && !empty ? true : undefined };
    } else if (homeless.length === 1 && strangers.length === 1 && strangers[0] && homeless[0]?.origin === origin) {
      origins[id] = { ...strangers[0][1], label };
    } else if (stored.origins[id] ? !empty && homeless.length === 0 : !empty) {
      origins[id] = await fromTarget(source, origin, catalog);
    }
  }
  if (change.op === "adopt" && homeless.length > 0) for (const [id] of strangers) delete origins[id];
  return { ...stored, filled: !empty, origins };
}

async function fromTarget(source: Source, { label, recipe }: Origin, catalog: Catalog): Promise<Entry> {
  if (typeof source.options.watermark !== "string") return { label, recipe, adopt: true };
  const units = [];
  for (const unit of await listUnits(source, catalog)) units.push(await storedUnit(unit));
  return withUnits({ label, recipe }, units);
}
