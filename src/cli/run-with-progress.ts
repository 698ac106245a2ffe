import type { Pipeline } from "../parser/index.ts";
import type { Plan } from "../planner/plan.ts";
import type { RunEvent, RunResult } from "../runtime/events.ts";
import { type RunOptions, run } from "../runtime/run.ts";
import { annotateStep } from "./annotations.ts";
import { openProgress } from "./progress.ts";

export type RunRequest = RunOptions & { signal: AbortSignal };

export interface FinishedRun {
  plan: Plan;
  result: RunResult;
}

/** Runs a pipeline with its progress on stderr. */
export async function runWithProgress(pipeline: Pipeline, request: RunRequest): Promise<FinishedRun> {
  const progress = await openProgress(request.signal);
  let plan: Plan | undefined;
  const onEvent = (event: RunEvent) => {
    if (event.type === "run-started") plan = event.plan;
    progress.show(event);
  };
  const result = await run(pipeline, { ...request, onEvent }).finally(() => progress.close());
  if (!plan) throw new Error("the run gave no plan");

  const failed = new Map(
    result.steps.map(({ step, status, error }) => [step, status === "failed" ? error : undefined]),
  );
  for (const step of plan.steps) {
    const error = failed.get(step.id);
    if (error) annotateStep(pipeline, step, error);
  }
  return { plan, result };
}
