import type { Duck } from "../../../data/engine.ts";
import { BIGINT, MAX_PRECISION, TEXT, type Type } from "../../../data/types.ts";
import type { Notation } from "./notations.ts";
import { MOST_SIDE_BY_SIDE, SAMPLE, type Tally, tallyAll, tallyFirst } from "./tally.ts";

const fitsAll = (tally: Tally) => tally.fitting === tally.values;

/** Every unusual notation has a digit, so this rules them all out for most columns of text. */
const HAS_DIGIT: Notation = { kind: "text", fits: (value) => `regexp_matches(${value}, '\\d')` };

/**
 * For each column, a notation that every value fits, or else one for numbers that nearly all do. The first rows only
 * rule notations out, so that the pass over all rows usually tries one a column.
 */
export async function guessNotations(duck: Duck, rows: string, values: string[], notations: Notation[]) {
  const usual = notations.filter((notation) => notation.usual);
  const first = await tallyFirst(duck, rows, values, [...usual, HAS_DIGIT]);
  const likely = first.tallies.map((tallies) => tallies.slice(0, -1).filter(fitsAll).slice(0, 1));
  const checked = first.complete ? likely : await confirmed(duck, rows, values, likely);
  const found = checked.map((tallies) => tallies.find(fitsAll));

  const open = values.filter((_, i) => !found[i] && first.tallies[i]?.some(fitsAll));
  const second = open.length > 0 ? await tallyFirst(duck, rows, open, notations) : undefined;
  const left = second?.tallies.map((tallies) => tallies.filter(fitsAll)) ?? [];
  const all = second?.complete ? left : await again(duck, rows, open, left);
  const nearMiss = (i: number) => [...(checked[i] ?? []), ...(first.tallies[i] ?? [])].find(isNearlyNumbers);
  return values.map((value, i) => found[i] ?? all[open.indexOf(value)]?.find(fitsAll) ?? nearMiss(i));
}

/** As `again`, but by a narrowed notation for each column that keeps to it. */
async function confirmed(duck: Duck, rows: string, values: string[], likely: Tally[][]): Promise<Tally[][]> {
  // A wide file takes a pass for each notation.
  if (likely.flat().length > MOST_SIDE_BY_SIDE) return again(duck, rows, values, likely);
  const narrowed = likely.map((tallies) =>
    tallies.flatMap((tally) => {
      const notation = tally.values > 0 && !tally.notation.rival && tally.notation.narrowed?.(tally);
      return notation ? { ...tally, notation } : [];
    }),
  );
  const keeps = (await again(duck, `${rows} LIMIT ${SAMPLE.rows}`, values, narrowed)).map((one) => one.some(fitsAll));
  const tried = await again(
    duck,
    rows,
    values,
    likely.map((tallies, i) => (keeps[i] && narrowed[i]) || tallies),
  );
  const strayed = likely.map((tallies, i) => (keeps[i] && !tried[i]?.some(fitsAll) ? tallies : []));
  return (await again(duck, rows, values, strayed)).map((tallies, i) =>
    tallies.length > 0 ? tallies : (tried[i] ?? []),
  );
}

function isNearlyNumbers({ notation, values, fitting }: Tally): boolean {
  return notation.kind === "number" && fitting < values && fitting > values / 2 && values - fitting <= 2;
}

function again(duck: Duck, rows: string, values: string[], tallies: Tally[][]): Promise<Tally[][]> {
  const trials = values.map((value, i) => ({ value, notations: (tallies[i] ?? []).map((tally) => tally.notation) }));
  return tallyAll(duck, rows, trials);
}

/** For each column of a known type, the notation that most values fit. Usually the first rows show it. */
export async function likeliestNotations(duck: Duck, rows: string, values: string[], notations: Notation[]) {
  const first = await tallyFirst(duck, rows, values, notations.slice(0, 1));
  const shown = first.tallies.map(([tally]) => {
    if (!tally || !fitsAll(tally)) return undefined;
    const doubtful = tally.values === 0 || (tally.notation.rival && (tally.ambiguous || !tally.scale));
    return first.complete || !doubtful ? tally : undefined;
  });
  const all = await tallyAll(
    duck,
    rows,
    values.map((value, i) => ({ value, notations: shown[i] ? [] : notations })),
  );
  return shown.map((tally, i) => tally ?? all[i]?.toSorted((a, b) => b.fitting - a.fitting)[0]);
}

/** The type of a column that these tallies describe, one for each kind of file. When in doubt it is text. */
export function guessedType(tallies: (Tally | undefined)[]): Type {
  if (tallies.some((tally) => !tally || tally.ambiguous || !fitsAll(tally))) return TEXT;
  const seen = tallies.filter((tally): tally is Tally => Boolean(tally?.values));
  const kind = seen[0]?.notation.kind;
  if (kind === undefined || seen.some((tally) => tally.notation.kind !== kind)) return TEXT;
  switch (kind) {
    case "number":
      return numberType(seen);
    case "float":
      return { kind, bits: 64 };
    case "date":
      return seen.some((tally) => tally.timed) ? { kind: "timestamp", digits: 6 } : { kind };
    case "instant":
      return { kind, digits: 6 };
    default:
      return { kind };
  }
}

/** As wide as its storage allows, since later files go into the table that this one makes. */
function numberType(tallies: Tally[]): Type {
  const whole = Math.max(...tallies.map((tally) => tally.whole ?? 0));
  const scale = Math.max(...tallies.map((tally) => tally.scale ?? 0));
  if (scale <= 0) return tallies.some((tally) => tally.huge) ? TEXT : BIGINT;
  if (whole + scale > MAX_PRECISION) return TEXT;
  return { kind: "decimal", precision: whole + scale <= 15 ? 18 : MAX_PRECISION, scale };
}
