import type { Command } from "commander";
import { type Column, typeName } from "../../data/types.ts";
import { stepsInSets } from "../../parser/index.ts";
import { preview } from "../../runtime/preview.ts";
import { interruption } from "../exit.ts";
import { type PipelineFlags, pipelineFlags, positiveInteger } from "../flags.ts";
import { loadAsCalled } from "../load.ts";
import { aligned, clipped } from "../render/columns.ts";
import { counted } from "../render/words.ts";
import { paintFor, print, printable, printJson, tell } from "../terminal.ts";

const WIDEST_CELL = 40;

export function define(command: Command): void {
  pipelineFlags(command)
    .description("show the first rows of any step")
    .argument("<file>", "a .pipe file")
    .argument("<step>", "a source, transform or sink; in a set, `name.table`")
    .option("-n, --rows <count>", "how many rows", positiveInteger, 10)
    .action(show);
}

async function show(file: string, step: string, flags: PipelineFlags & { rows: number }): Promise<void> {
  const pipeline = loadAsCalled(file, flags);
  const { columns, rows } = await preview(pipeline, step, { rows: flags.rows, signal: interruption() });
  if (flags.json) {
    printJson({ columns: columns.map(({ name, type }) => ({ name, type: typeName(type) })), rows });
    return;
  }
  const paint = paintFor(process.stdout);
  const cell = (value: string | null) => {
    if (value === null) return paint("dim", "NULL");
    // Quotes keep these apart from NULL and from each other.
    return clipped(printable(/^(NULL|"(.*)"|\s.*|.*\s|)$/s.test(value) ? `"${value}"` : value), WIDEST_CELL);
  };
  const table = [
    columns.map(({ name }) => paint("bold", printable(name))),
    columns.map(({ type }) => paint("dim", clipped(printable(typeName(type)), WIDEST_CELL))),
    ...rows.map((row) => row.map(cell)),
  ];
  const count = `${rows.length < flags.rows ? "" : "The first "}${counted(rows.length, "row")}.`;
  print([...aligned(table, { right: columns.map(isNumber) }), "", paint("dim", count)].join("\n"));
  if (stepsInSets(pipeline.steps).has(step)) tell(`This is the first table of a set. \`${step}.TABLE\` shows another.`);
}

function isNumber({ type }: Column): boolean {
  return type.kind === "int" || type.kind === "decimal" || type.kind === "float";
}
