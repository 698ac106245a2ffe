import { type Command, Option } from "commander";
import { PipeError } from "../../data/errors.ts";
import type { Plan, PlanRequest } from "../../planner/plan.ts";
import { plan } from "../../runtime/plan.ts";
import { annotateStep } from "../annotations.ts";
import { EXIT, interruption } from "../exit.ts";
import { type PipelineFlags, pipelineFlags, refreshFlags, selectFlag } from "../flags.ts";
import { loadAsCalled } from "../load.ts";
import { writeOutput } from "../output-file.ts";
import { type Detail, forecastOf } from "../render/outline.ts";
import { planMarkdown } from "../render/plan-markdown.ts";
import { planMermaid } from "../render/plan-mermaid.ts";
import { planText } from "../render/plan-text.ts";
import { isSavedPlan, savedPlan } from "../saved-plan.ts";
import { paintFor, print, printable, printJson, tell, toJson } from "../terminal.ts";

const FORMATS = {
  text: (plan: Plan, flags: Flags) => print(planText(plan, flags, paintFor(process.stdout))),
  json: (plan: Plan, flags: Flags) => printJson(savedPlan(plan, flags)),
  markdown: (plan: Plan, flags: Flags) => print(planMarkdown(plan, flags)),
  mermaid: (plan: Plan) => print(planMermaid(plan)),
};

interface Flags extends PipelineFlags, PlanRequest, Detail {
  format: "text" | "json" | "markdown" | "mermaid";
  out?: string;
}

export function define(command: Command): void {
  refreshFlags(selectFlag(pipelineFlags(command)))
    .description("show what a run would do; writes nothing")
    .argument("<file>", "a .pipe file")
    .addOption(new Option("-f, --format <format>", "how to show it").choices(Object.keys(FORMATS)).default("text"))
    .option("--sql", "show the SQL of the reads, transforms and DDL")
    .option("--all", "show every table of a large set in full")
    .option("-o, --out <plan.json>", "also save the plan, for `pipe run plan.json`")
    .action(show);
}

async function show(file: string, flags: Flags): Promise<void> {
  const { select, fullRefresh, force, out } = flags;
  if (out !== undefined && !isSavedPlan(out)) {
    throw new PipeError("`--out` takes a name that ends in `.json`", {
      hint: "that is how `pipe run` knows a saved plan",
    });
  }
  const pipeline = loadAsCalled(file, flags);
  const planned = await plan(pipeline, { select, fullRefresh, force, signal: interruption() });
  if (out) await writeOutput(out, toJson(savedPlan(planned, flags)));
  FORMATS[flags.json ? "json" : flags.format](planned, flags);
  if (out) tell(printable(`Saved. \`pipe run ${out}\` runs this plan.`));

  for (const step of planned.steps) {
    const stop = forecastOf(step)?.stop;
    if (!stop) continue;
    annotateStep(pipeline, step, stop);
    process.exitCode = EXIT.failed;
  }
}
