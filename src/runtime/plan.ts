import type { Pipeline } from "../parser/index.ts";
import type { Plan, PlanRequest } from "../planner/plan.ts";
import { makePlan } from "../planner/planner.ts";
import { lookAt } from "./environments.ts";

export interface PlanOptions extends PlanRequest {
  signal?: AbortSignal;
}

/** What a run would do now. It connects read-only and writes nothing. */
export function plan(pipeline: Pipeline, { select, fullRefresh, force, signal }: PlanOptions = {}): Promise<Plan> {
  return lookAt(pipeline, signal, (sessions) => makePlan(sessions, { select, fullRefresh, force }, "review"));
}
