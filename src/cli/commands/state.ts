import type { Command } from "commander";
import { PipeError } from "../../data/errors.ts";
import { type StateChange, state, type TargetState } from "../../runtime/state.ts";
import { interruption } from "../exit.ts";
import { type PipelineFlags, pipelineFlags, type SelectFlags, selectFlag } from "../flags.ts";
import { loadAsCalled } from "../load.ts";
import { aligned, indented } from "../render/columns.ts";
import { counted, moment } from "../render/words.ts";
import { type Paint, paintFor, print, printable, printJson } from "../terminal.ts";

const VERBS = ["set", "reset", "adopt"] as const;

const USAGE = `
  pipe state FILE                          show them
  pipe state set FILE VALUE --select STEP  the next run reads from VALUE on
  pipe state reset FILE --select STEP      the next run reads everything again
  pipe state adopt FILE --select STEP      take the target as it is, and carry on`;

export function define(command: Command): void {
  selectFlag(pipelineFlags(command))
    .description("show or change watermarks, and list past commits")
    .usage("[set|reset|adopt] <file> [value] [options]")
    .argument("[words...]")
    .addHelpText("after", USAGE)
    .action(show);
}

async function show(words: string[], flags: PipelineFlags & SelectFlags): Promise<void> {
  const { file, change } = callOf(words);
  const targets = await state(loadAsCalled(file, flags), { select: flags.select, change, signal: interruption() });
  if (flags.json) return printJson({ targets });
  const paint = paintFor(process.stdout);
  print(targets.map((target) => linesOf(target, paint).join("\n")).join("\n\n") || "No step has a target.");
}

/** The verb may stand before the file or after it. */
function callOf(words: string[]): { file: string; change?: StateChange } {
  const op = VERBS.find((verb) => words.slice(0, 2).includes(verb));
  const [file, ...values] = op ? words.toSpliced(words.indexOf(op), 1) : words;
  const [value = ""] = values;
  if (file === undefined || values.length !== (op === "set" ? 1 : 0)) {
    const hint = USAGE.trim().replaceAll("\n  ", "\n");
    throw new PipeError("`pipe state` is called in one of these ways", { hint });
  }
  return { file, change: op && (op === "set" ? { op, value } : { op }) };
}

function linesOf({ step, connection, target, origins, commits }: TargetState, paint: Paint): string[] {
  const watermarks = origins.map(({ label, position, declared }) =>
    printable(`watermark of ${label}: ${position}${declared ? "" : " (this file does not declare that source)"}`),
  );
  const history = commits.map(({ number, at, rows, summary }) => [
    `#${number}`,
    paint("dim", `${moment(at)} UTC`),
    rows === undefined ? "" : counted(rows, "row"),
    printable(summary),
  ]);
  return [
    `${paint("bold", printable(step))} → ${printable(`${target} on ${connection}`)}`,
    ...indented(watermarks.length > 0 ? watermarks : [paint("dim", "no watermark")]),
    ...indented(
      history.length > 0 ? aligned(history, { right: [true, false, true] }) : [paint("dim", "no commits yet")],
    ),
  ];
}
