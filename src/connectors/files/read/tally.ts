import { isDeepStrictEqual } from "node:util";
import { text } from "../../../data/duck-sql.ts";
import type { Duck } from "../../../data/engine.ts";
import type { Notation } from "./notations.ts";

/** How a column's values fare in one notation. */
export interface Tally {
  notation: Notation;
  values: number;
  fitting: number;
  /** For numbers: the most digits before and after the point, and whether a whole one is past 64 bits. */
  whole?: number | null;
  scale?: number | null;
  huge?: boolean | null;
  /** For dates: whether any has a time of day. */
  timed?: boolean | null;
  /** A value that the rival notation reads as something else, where the column does not settle which is meant. */
  ambiguous?: string | null;
}

/** A column's text as SQL, and the notations to try on it. */
export interface Trial {
  value: string;
  notations: Notation[];
}

export const SAMPLE = { rows: 2048, values: 50_000 };
/** The time that DuckDB takes to plan a statement grows faster than the statement. */
export const MOST_SIDE_BY_SIDE = 60;

function tallySql(notation: Notation, value: string): string {
  const fits = notation.fits(value);
  const plain = notation.plain ? `(CASE WHEN ${fits} THEN ${notation.plain(value)} END)` : value;
  const measures = [`values: count(${value})`, `fitting: count(CASE WHEN ${fits} THEN ${value} END)`];
  if (notation.scale !== undefined) {
    const { scale } = notation;
    measures.push(`whole: max(strlen(${value})) - ${scale && scale + 1}`, `scale: ${scale}`);
  } else if (notation.kind === "number") {
    const point = `nullif(instr(${plain}, '.'), 0)`;
    measures.push(
      `whole: max(coalesce(${point} - 1, strlen(${plain})))`,
      `scale: max(strlen(${plain}) - ${point})`,
      `huge: bool_or(CASE WHEN strlen(${plain}) > 18 THEN TRY_CAST(${plain} AS BIGINT) IS NULL END)`,
    );
  }
  if (notation.kind === "date") measures.push(`timed: bool_or(contains(${value}, ':'))`);
  if (notation.rival) {
    const rival = notation.rival.notation;
    const [other, otherPlain] = [rival.fits(value), rival.plain?.(value) ?? value];
    const settled = `bool_or(${fits} AND NOT ${other}) AND NOT bool_or(${other} AND NOT ${fits})`;
    const differs = `CASE WHEN ${fits} AND ${other} THEN ${plain} <> ${otherPlain} END`;
    measures.push(`ambiguous: CASE WHEN NOT (${settled}) THEN min(CASE WHEN ${differs} THEN ${value} END) END`);
  }
  return `CAST(to_json({${measures.map((measure) => measure.replace(/^\w+/, text)).join(", ")}}) AS VARCHAR)`;
}

function parsed(notation: Notation, json: string | null | undefined): Tally {
  return { notation, values: 0, fitting: 0, ...JSON.parse(json ?? "{}") };
}

/** Tallies every row: in one pass, or for a wide file in one for each set of notations. */
export async function tallyAll(duck: Duck, rows: string, trials: Trial[]): Promise<Tally[][]> {
  const tallies = trials.flatMap(({ notations }, i) => notations.map((notation) => tallySql(notation, `v${i}`)));
  if (tallies.length === 0) return trials.map(() => []);
  if (tallies.length > MOST_SIDE_BY_SIDE) return tallyWide(duck, rows, trials);
  const values = trials.map(({ value }, i) => `${value} AS v${i}`);
  const [row = []] = await duck.rows(`SELECT ${tallies.join(", ")} FROM (SELECT ${values.join(", ")} FROM ${rows})`);
  return trials.map(({ notations }) => notations.map((notation) => parsed(notation, row.shift())));
}

async function tallyWide(duck: Duck, rows: string, trials: Trial[]): Promise<Tally[][]> {
  const found = new Map<Trial, Tally[] | undefined>();
  for (const trial of trials) {
    const { notations } = trial;
    if (found.has(trial) || notations.length === 0) continue;
    const alike = trials.filter((other) => isDeepStrictEqual(other.notations, notations));
    const { tallies } = await tallyStacked(
      duck,
      rows,
      alike.map(({ value }) => value),
      notations,
    );
    for (const [i, one] of alike.entries()) found.set(one, tallies[i]);
  }
  return trials.map((trial) => found.get(trial) ?? []);
}

/** Tallies the first rows. `complete` says that there are no more. */
export async function tallyFirst(duck: Duck, rows: string, values: string[], notations: Notation[]) {
  const most = Math.ceil(Math.min(SAMPLE.rows, SAMPLE.values / values.length));
  const { count, tallies } = await tallyStacked(duck, `${rows} LIMIT ${most}`, values, notations);
  return { complete: count < most, tallies };
}

/** Columns that share their notations are tallied as one, so the statement stays small. */
async function tallyStacked(duck: Duck, rows: string, values: string[], notations: Notation[]) {
  const stacked = `SELECT unnest(cells) AS v, generate_subscripts(cells, 1) AS i
    FROM (SELECT [${values.join(", ")}] AS cells FROM ${rows})`;
  const tallies = notations.map((notation) => tallySql(notation, "v"));
  const found = await duck.rows(`SELECT count(*), ${tallies.join(", ")} FROM (${stacked}) GROUP BY i ORDER BY i`);
  return {
    count: Number(found[0]?.[0] ?? 0),
    tallies: values.map((_, i) => notations.map((notation, n) => parsed(notation, found[i]?.[n + 1]))),
  };
}
