import { setMaxListeners } from "node:events";
import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PipeError } from "../data/errors.ts";
import type { Pipeline } from "../parser/index.ts";
import type { Environment } from "../planner/environment.ts";
import type { Plan, PlanRequest } from "../planner/plan.ts";
import { makePlan } from "../planner/planner.ts";
import { looking, sweepScratch, withEnvironment } from "./environments.ts";
import type { Happening, RunEvent, RunResult } from "./events.ts";
import { Limits } from "./limits.ts";
import { Lookahead } from "./load/lookahead.ts";
import { SharedReads } from "./load/shared-reads.ts";
import { RunLog, unfinished } from "./log.ts";
import { assertSameFormat, assertUnchanged } from "./saved-plan.ts";
import { runSteps } from "./scheduler.ts";

export interface RunOptions extends PlanRequest {
  /** Cancel the other steps when one fails. */
  failFast?: boolean;
  /** Run only what the last run with these params left unfinished. */
  resume?: boolean;
  /** Run this plan, unless the file or a table has changed since it was made. */
  saved?: Plan;
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
  /** Where logs and scratch files go. By default `.pipe` in the working folder. */
  workDir?: string;
}

/** Plans and runs. It throws only if no step was started: a step that fails is in the result. */
export async function run(pipeline: Pipeline, options: RunOptions = {}): Promise<RunResult> {
  const { select, fullRefresh, force, saved, resume, signal } = options;
  const workDir = resolve(options.workDir ?? ".pipe");
  const scratch = join(workDir, "scratch");
  if (saved) assertSameFormat(saved);
  const request =
    (resume && (await unfinished(workDir, pipeline))) ||
    (saved ? { ...saved.request, force: force ?? saved.request.force } : { select, fullRefresh, force });

  return withEnvironment({ pipeline, scratchRoot: scratch }, async (environment) => {
    const began = { at: new Date().toISOString(), ms: performance.now() };
    await mkdir(scratch, { recursive: true, mode: 0o700 });
    await sweepScratch(scratch);
    const plan = await looking(environment, signal, (sessions) => makePlan(sessions, request, "run"));
    if (saved && !resume) assertUnchanged(saved, plan);
    const log = new RunLog(workDir, pipeline);
    try {
      return await execute(plan, environment, log, began, options);
    } finally {
      log.close();
    }
  });
}

async function execute(
  plan: Plan,
  environment: Environment,
  log: RunLog,
  began: { at: string; ms: number },
  options: RunOptions,
): Promise<RunResult> {
  const { pipeline } = environment;
  const id = pipeline.scope["run.id"]?.text ?? "";
  const failing = new AbortController();
  const signal = AbortSignal.any([failing.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  const emit = (happening: Happening) => {
    const event = { at: new Date().toISOString(), ...happening };
    log.write(event);
    options.onEvent?.(event);
  };

  emit({ type: "run-started", run: id, plan });
  const shared = new SharedReads(plan, () => environment.scratch(signal));
  const [limits, lookahead] = [new Limits(pipeline), new Lookahead()];
  const running = { run: id, request: plan.request, environment, limits, shared, lookahead, signal, emit };
  const steps = await runSteps(plan, running, () => {
    if (options.failFast) failing.abort(new PipeError("another step failed"));
  });
  const ended = (status: string) => steps.some((step) => step.status === status);
  const status = ended("failed") ? "failed" : ended("cancelled") ? "cancelled" : "done";
  const result: RunResult = {
    run: id,
    status,
    started: began.at,
    ms: performance.now() - began.ms,
    steps,
    log: log.path,
  };
  emit({ type: "run-finished", result });
  return result;
}
