export type * from "./events.ts";
export { type PlanOptions, plan } from "./plan.ts";
export { type Preview, preview } from "./preview.ts";
export { type RunOptions, run } from "./run.ts";
export { type StateChange, type StateOptions, state, type TargetState } from "./state.ts";
export * from "./verify/index.ts";
