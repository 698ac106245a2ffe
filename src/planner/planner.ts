import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { digestOf } from "../data/digest.ts";
import { type Diagnostic, type Pipeline, Refusal, type Task } from "../parser/index.ts";
import { NotYetKnown } from "./bind/engine-transform.ts";
import { Catalog, targetsOn } from "./catalog.ts";
import { forecastOf } from "./forecast.ts";
import { buildGraph, type StepGraph, type Unbound } from "./graph/index.ts";
import { type Forecast, PLAN_FORMAT, type Plan, type PlannedStep, type PlanRequest, sourcesOf } from "./plan.ts";
import { scriptsOf } from "./scripts.ts";
import type { Sessions } from "./sessions.ts";
import { CODES, Unfit } from "./unfit.ts";

/** People want to see every watermark. A run reads each ledger when it gets there, and `verify` needs only the graph. */
export type Purpose = "review" | "run" | "verify";

const MANY = 20;

/** Compiles a pipeline against its servers as they are now. It writes nothing. */
export async function makePlan(sessions: Sessions, request: PlanRequest, purpose: Purpose): Promise<Plan> {
  const { pipeline } = sessions.environment;
  // Files are typed by DuckDB, which starts on another thread while they are found.
  if ([...pipeline.steps.values()].some((step) => step.kind === "source" && step.options.path !== undefined))
    sessions.scratch.warmUp();
  const graph = await buildGraph(sessions, request).catch((error) => {
    throw error instanceof Unfit ? new Refusal([error.diagnostic(pipeline)], pipeline.sources) : error;
  });
  const steps = purpose === "verify" ? unforecast(graph) : await forecastAll(graph, sessions, request, purpose);
  const used = new Set(steps.flatMap((step) => step.connections));
  return {
    format: PLAN_FORMAT,
    file: pipeline.file,
    digest: digestOf(await textsOf(pipeline, steps)),
    params: paramsOf(pipeline),
    request,
    connections: [...pipeline.connections.values()]
      .filter(({ name }) => used.has(name))
      .map(({ name, kind }) => ({ name, kind })),
    steps,
    stages: graph.stages,
    skipped: graph.skipped,
  };
}

/** All that a reviewer read: the `.pipe` files, and the SQL that they take from other files. */
async function textsOf(pipeline: Pipeline, steps: PlannedStep[]): Promise<string[]> {
  const texts = [...pipeline.sources.values(), ...[...pipeline.steps.values()].flatMap(({ embedded }) => embedded)];
  for (const step of steps.filter((each) => each.kind === "task")) {
    const { dir } = pipeline.steps.get(step.id) as Task;
    for (const script of step.scripts) texts.push(await readFile(resolve(dir, script), "utf8"));
  }
  return texts;
}

export function paramsOf({ scope }: Pipeline): Plan["params"] {
  const shown = Object.entries(scope).filter(([name, { type }]) => type !== "secret" && !name.startsWith("run."));
  return Object.fromEntries(shown.map(([name, { text }]) => [name, text]));
}

function unforecast({ steps }: StepGraph): PlannedStep[] {
  return steps.map((step) => {
    if (step.kind === "load") return { ...step, forecast: { known: false, until: "it is verified" } };
    return step.kind === "task" ? { ...step, scripts: [] } : step;
  });
}

async function forecastAll(
  graph: StepGraph,
  sessions: Sessions,
  request: PlanRequest,
  purpose: Purpose,
): Promise<PlannedStep[]> {
  const { pipeline } = sessions.environment;
  const loads = graph.steps.filter((step) => step.kind === "load");
  const catalog = new Catalog(sessions);
  await prefetch(loads, catalog, purpose);
  const readers = new Map<string, Set<string>>();
  for (const load of loads)
    for (const { name } of sourcesOf(load)) readers.set(name, (readers.get(name) ?? new Set()).add(load.block));

  const steps: PlannedStep[] = [];
  const refusals: Diagnostic[] = [];
  /** For each step, an earlier one that may create or change tables in ways that the plan cannot see. */
  const veiled = new Map<string, string>();
  for (const step of graph.steps) {
    const veil = step.after.map((id) => veiled.get(id)).find((id) => id !== undefined);
    if (step.kind !== "load") {
      veiled.set(step.id, step.id);
      steps.push(
        step.kind === "move"
          ? step
          : { ...step, scripts: await scriptsOf(pipeline.steps.get(step.id) as Task, pipeline.scope) },
      );
      continue;
    }
    const positions = purpose === "review" || sourcesOf(step).some(({ name }) => (readers.get(name)?.size ?? 0) > 1);
    const forecast = await forecastOf(step, catalog, {
      fullRefresh: request.fullRefresh,
      positions,
      many: loads.length > MANY,
    }).catch((error): Forecast => {
      const until = veil ?? (mayBeEarly(error) ? step.after[0] : undefined);
      if (!(error instanceof Unfit || error instanceof NotYetKnown)) throw error;
      if (error instanceof Unfit && until === undefined)
        refusals.push(error.diagnostic(pipeline, step.feeds[0]?.member));
      return { known: false, until: until ?? step.id };
    });
    const creates = forecast.known && forecast.changes[0]?.op === "create";
    // The task may make the target in a way of its own.
    const byTask =
      creates &&
      steps.find(
        (earlier) =>
          earlier.id === veil && earlier.kind === "task" && earlier.connections.includes(step.target.connection),
      );
    if (forecast.known && forecast.changes.length > 0) await catalog.foresee(step.target, forecast.table);
    if (veil !== undefined || !forecast.known) veiled.set(step.id, veil ?? step.id);
    const { runs, detour } = forecast;
    steps.push({ ...step, forecast: byTask ? { known: false, until: byTask.id, runs, detour } : forecast });
  }
  if (refusals.length > 0) throw new Refusal(refusals, pipeline.sources);
  return steps;

  /** A query or a glob may name what an earlier load has yet to make. */
  function mayBeEarly(error: unknown): boolean {
    if (!(error instanceof Unfit)) return true;
    const block = pipeline.steps.get(error.where.block);
    const free =
      error.code === CODES.missingTable
        ? error.where.option === "path"
        : error.code === CODES.badSql && block?.kind === "source";
    return (
      free &&
      steps.some((earlier) => earlier.kind === "load" && earlier.forecast.known && earlier.forecast.changes.length > 0)
    );
  }
}

/** Opens every connection at once, and describes each one's tables together. */
async function prefetch(loads: Unbound[], catalog: Catalog, purpose: Purpose): Promise<void> {
  const outcomes = await Promise.allSettled(
    [...new Set(loads.flatMap((load) => load.connections))].map(async (name) => {
      await catalog.sessions.on(name);
      await catalog.prefetchSources(name, loads);
      await catalog.prefetchTargets(name, loads);
      if (purpose === "review" || targetsOn(name, loads).length > MANY) await catalog.prefetchCommits(name, loads);
    }),
  );
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}
