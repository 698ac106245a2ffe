import { PipeError } from "../../data/errors.ts";
import {
  type Configured,
  downstream,
  isSet,
  optionsFor,
  type Pipeline,
  placeOf,
  type Report,
  readersOf,
  type Sink,
  type SinkOptions,
  type Source,
  type SourceOptions,
  type Span,
  type Step,
  type StepBlock,
  type TableName,
  type Transform,
  type TransformOptions,
  variablesIn,
  variantsOf,
} from "../../parser/index.ts";
import { slicesByFile } from "../bind/slices.ts";
import { needsAllRows } from "./whole-input.ts";

/** A watermark, as the steps after it see it. */
interface Flow {
  source: Source;
  watermark: NonNullable<SourceOptions["watermark"]>;
  /** The hint that says where it is and what follows from it. */
  because(from: Span): string;
}

const hasWatermark = (step: Step) => step.kind === "source" && variantsOf(step).some(({ at }) => at.watermark);

/** The steps that get only new rows. A sink's name stands for its whole target, so nothing flows through it. */
export function afterWatermarks(steps: Map<string, Step>): Set<string> {
  return downstream(steps, hasWatermark, ({ kind }) => kind !== "sink");
}

/** Only new rows flow from a watermark. Refuses what would take them for the whole table. */
export function checkWatermarks(pipeline: Pipeline, tablesOf: (source: Source) => TableName[], report: Report): void {
  const { steps, sources } = pipeline;
  const readers = readersOf(steps);
  const reached = afterWatermarks(steps);
  const partial = (name: string) => reached.has(name) && steps.get(name)?.kind !== "sink";
  const visited = new Set<string>();
  const judged = new Set<Span>();

  for (const source of steps.values()) {
    if (source.kind !== "source" || !hasWatermark(source)) continue;
    for (const table of isSet(source) ? tablesOf(source) : [undefined]) {
      const [given] = configuredFor(source, table);
      const [watermark, at] = [given?.options.watermark, given?.at.watermark];
      if (!given || !watermark || !at) continue;
      checkStandsStill(source, given, pipeline, judged, report);
      const because = (from: Span) =>
        `\`${source.name}\` has a watermark (${placeOf(at, from, sources)}), so each run sees new rows only`;
      const flow = { source, watermark, because };

      const queue = [...(readers.get(source.name) ?? [])];
      for (const step of queue) {
        const visit = JSON.stringify([step.name, table, watermark]);
        if (visited.has(visit)) continue;
        visited.add(visit);
        if (step.kind === "sink") for (const each of configuredFor(step, table)) checkSink(step, each, flow, report);
        if (step.kind !== "transform") continue;
        const inputs = step.from.filter(partial);
        for (const each of configuredFor(step, table)) checkTransform(step, each, inputs, flow, report);
        for (const reader of readers.get(step.name) ?? []) queue.push(reader);
      }
    }
  }
}

/**
 * Rows that belong to no table of a set reach a step under each of its `for`s. Where patterns overlap there are no
 * options: the planner refuses that once a real table falls under both.
 */
function configuredFor<Options>(step: StepBlock<Options>, table?: TableName): Configured<Options>[] {
  try {
    return table ? [optionsFor(step, table)] : variantsOf(step);
  } catch (error) {
    if (error instanceof PipeError) return [];
    throw error;
  }
}

function checkStandsStill(
  source: Source,
  { options, at }: Configured<SourceOptions>,
  { params }: Pipeline,
  judged: Set<Span>,
  report: Report,
) {
  for (const option of ["table", "tables", "query", "path", "where"] as const) {
    const span = at[option];
    if (!span || judged.has(span)) continue;
    judged.add(span);
    const variables = [options[option] ?? []].flat().flatMap(variablesIn);
    const moving = variables.find((name) => name.startsWith("run.") || params.get(name)?.moves);
    if (!moving) continue;
    report(
      "P207",
      span,
      `\`${source.name}\` has a watermark, but its \`${option}\` changes with \`\${${moving}}\``,
      "a watermark keeps its place in one fixed set of rows",
      "keep the watermark and begin with `start`, or remove it and `replace` a `slice` for each day",
    );
  }
}

function checkSink(sink: Sink, given: Configured<SinkOptions>, flow: Flow, report: Report): void {
  const { mode, key } = given.options;
  const { source, watermark } = flow;
  const replacesItsOwn = watermark === "partitions" || (watermark === "files" && slicesByFile(given));
  if ((mode === "replace" || mode === "replace_partitions") && !replacesItsOwn) {
    const span = given.at.mode ?? sink.span;
    report(
      "P204",
      span,
      `\`${mode}\` would keep only the newest rows of \`${source.name}\``,
      flow.because(span),
      "use `mode: merge` or `mode: append`, or remove the watermark",
      watermark === "files" ? 'with `slice: { file: "${file}" }`, each file replaces only its own rows' : undefined,
    );
  }
  if (mode === "merge" && Array.isArray(watermark) && key?.join().toLowerCase() === watermark.join().toLowerCase()) {
    report(
      "P208",
      given.at.key ?? sink.span,
      `\`merge\` would never see an update, since its key is the watermark of \`${source.name}\``,
      "use a watermark that changes with the row, such as `updated_at`, or `mode: append`",
    );
  }
}

function checkTransform(
  transform: Transform,
  given: Configured<TransformOptions>,
  partialInputs: string[],
  flow: Flow,
  report: Report,
): void {
  const wayOut = `sink \`${flow.source.name}\` first and read that sink, which stands for its whole target`;
  const { name, header } = transform;
  if (header.on) {
    const message = `\`${name}\` cannot run on \`${transform.on}\`, since new rows are picked out after they are read`;
    report("P205", header.on, message, flow.because(header.on), wayOut);
    return;
  }
  const span = given.at.sql;
  if (!span) return;
  const { sql = "", per_batch } = given.options;
  const { joined, repeats, construct } = needsAllRows(sql, partialInputs);
  if (joined && partialInputs.length > 1) {
    const message = `\`${name}\` joins two watermarked inputs, so rows that arrive in different runs would never meet`;
    report("P206", span, message, flow.because(span), wayOut);
  } else if ((construct || joined || repeats) && !per_batch) {
    const message =
      construct || joined
        ? `${construct ?? "the join"} would see only the newest rows of \`${flow.source.name}\``
        : `UNION ALL would add the same rows to the new ones of \`${flow.source.name}\` on every run`;
    report("P206", span, message, flow.because(span), wayOut, "if each run's rows are meant, say `per_batch: true`");
  }
}
