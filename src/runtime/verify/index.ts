import { setMaxListeners } from "node:events";
import type { Pipeline } from "../../parser/index.ts";
import type { Environment } from "../../planner/environment.ts";
import type { Load } from "../../planner/plan.ts";
import { makePlan } from "../../planner/planner.ts";
import { type Observer, withSessions } from "../../planner/sessions.ts";
import { deadlineOf } from "../deadline.ts";
import { looking, withEnvironment } from "../environments.ts";
import { Limits } from "../limits.ts";
import { retrying } from "../retry.ts";
import { endsOf, Unverifiable } from "./ends.ts";
import { narrowDown } from "./narrow.ts";
import type { Verdict, Verification } from "./verdict.ts";

export type * from "./verdict.ts";

export interface VerifyOptions {
  select?: string[];
  signal?: AbortSignal;
  /** Called as each sink is done. */
  onVerdict?(verdict: Verdict): void;
}

/** Compares each sink's target with what a load of the whole source would put there. It writes nothing. */
export function verify(
  pipeline: Pipeline,
  { select, signal: outer, onVerdict }: VerifyOptions = {},
): Promise<Verification> {
  const [started, began] = [new Date().toISOString(), performance.now()];
  const signal = AbortSignal.any(outer ? [outer] : []);
  setMaxListeners(0, signal);
  return withEnvironment({ pipeline }, async (environment) => {
    const plan = await looking(environment, signal, (sessions) => makePlan(sessions, { select }, "verify"));
    const limits = new Limits(pipeline);
    const loads = plan.steps.filter((step) => step.kind === "load");
    const steps = await Promise.all(
      loads.map(async (load) => {
        const verdict = await limits.admit({ connections: load.connections, size: 0 }, () =>
          verifyLoad(load, environment, limits, signal),
        );
        onVerdict?.(verdict);
        return verdict;
      }),
    );
    const status = (["different", "failed", "cancelled"] as const).find((worst) =>
      steps.some((step) => step.status === worst),
    );
    return { status: status ?? "equal", plan, steps, started, ms: performance.now() - began };
  });
}

async function verifyLoad(load: Load, environment: Environment, limits: Limits, outer: AbortSignal): Promise<Verdict> {
  const { pipeline, secrets } = environment;
  const began = performance.now();
  const verdict: Verdict = {
    step: load.id,
    status: "equal",
    partitions: [],
    moved: 0,
    notes: [],
    started: new Date().toISOString(),
    ms: 0,
  };
  const { signal, clear } = deadlineOf(pipeline, outer);
  const observer: Observer = {
    statement() {},
    note: (text) => verdict.notes.push(secrets.mask(text)),
    moved(connection, rows, bytes) {
      verdict.moved += rows;
      return limits.pace(connection, rows, bytes, signal);
    },
  };
  const options = { label: `verify ${load.id}`, readOnly: true, signal, observer };

  // Each end has sessions of its own, so that both can work at once even on one connection.
  const compare = () =>
    withSessions(environment, options, (from) =>
      withSessions(environment, options, async (to) => {
        const ends = await endsOf(load, { sessions: from, limits }, { sessions: to, limits });
        return { ends, ...(await narrowDown(from.scratch, ends)) };
      }),
    );
  try {
    const { ends, notes, differences, ...findings } = await retrying(pipeline, signal, compare);
    const absent =
      ends.targets.length === 0
        ? ["the target does not exist"]
        : ends.lacking.map((name) => `the target has no column \`${name}\``);
    Object.assign(verdict, findings, { status: differences || absent.length > 0 ? "different" : "equal" });
    verdict.differences =
      differences &&
      JSON.parse(JSON.stringify(differences), (_, value) => (typeof value === "string" ? secrets.mask(value) : value));
    verdict.notes.push(...absent, ...notes);
    if (differences?.counts.missing && load.options.reject_limit)
      verdict.notes.push("rows that were set aside as rejects count as missing");
  } catch (error) {
    verdict.status = outer.aborted ? "cancelled" : error instanceof Unverifiable ? "unverifiable" : "failed";
    if (!outer.aborted) verdict.problem = secrets.problemOf(signal.aborted ? signal.reason : error);
  } finally {
    clear();
  }
  return { ...verdict, ms: performance.now() - began };
}
