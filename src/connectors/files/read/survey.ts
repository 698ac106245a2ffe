import { partType, text } from "../../../data/duck-sql.ts";
import { declaredDuckType } from "../../../data/duck-types.ts";
import type { Duck } from "../../../data/engine.ts";
import { PipeError } from "../../../data/errors.ts";
import { widest } from "../../../data/fit.ts";
import { type Column, findNamed, TEXT, typeName, valueNamed } from "../../../data/types.ts";
import { type Cell, checkedCell, guessedCell } from "./cells.ts";
import { type Group, groupFiles, inTheirNames, nameFiles, type Reader, type Source } from "./groups.ts";
import { guessedType, guessNotations, likeliestNotations } from "./guess.ts";
import { guesses, type Notation, notationsByKind } from "./notations.ts";
import type { Field } from "./scan.ts";
import type { Tally } from "./tally.ts";

/** The columns of some files, joined by name, and how each kind of file among them gives each column. */
export interface Survey {
  columns: Column[];
  groups: (Group & { cells: Map<string, Cell> })[];
  /** What the user may not expect. */
  notes: string[];
}

/** `forced` are columns whose types are settled already. */
export async function surveyFiles(reader: Reader, source: Source, forced: Column[] = []): Promise<Survey> {
  const groups = await groupFiles(reader, source);
  const byName = new Map<string, Field[]>();
  for (const field of groups.flatMap((group) => group.fields)) {
    byName.set(folded(field), [...(byName.get(folded(field)) ?? []), field]);
  }
  const known = new Map([...byName].map(([name, fields]) => [name, knownColumn(fields, source, forced)]));

  const tallies = new Map<Field, Tally | undefined>();
  for (const group of groups) {
    const [duck, paths] = [await reader.step.scratch.duck(), await reader.copies.pathsOf(group, source.options)];
    const rows = group.relation(paths);
    const found = await inTheirNames(group.files, paths, () => tallyGroup(duck, group, rows, known, source));
    for (const [field, tally] of found) tallies.set(field, tally);
  }

  const columns = [...byName].map(([name, fields]): Column => {
    const type = () => guessedType(fields.map((field) => tallies.get(field)));
    return known.get(name) ?? { name: fields[0]?.name ?? name, type: type(), nullable: true, inferred: true };
  });
  const types = new Map(columns.map((column) => [folded(column), column.type]));
  const cellOf = (field: Field): [string, Cell] => {
    const read = known.get(folded(field)) ? checkedCell : guessedCell;
    return [folded(field), read(field, types.get(folded(field)) ?? TEXT, tallies.get(field)?.notation)];
  };
  const written = (column: Column) => source.written?.findIndex(({ name }) => name === column.name) ?? -1;
  return {
    // Partition columns go back to their place.
    columns: columns.every((column) => written(column) >= 0)
      ? columns.sort((a, b) => written(a) - written(b))
      : columns,
    groups: groups.map((group) => ({ ...group, cells: new Map(group.fields.map(cellOf)) })),
    notes: groups.flatMap((group) =>
      notesOn(
        group,
        group.fields.filter((field) => !known.get(folded(field))),
        tallies,
      ),
    ),
  };
}

function notesOn({ files, titleLines }: Group, guessed: Field[], tallies: Map<Field, Tally | undefined>): string[] {
  const title = titleLines > 0 ? [`passed over the title of ${nameFiles(files)}, down to line ${titleLines}`] : [];
  const spoiled = guessed.filter((field) => tallies.get(field)?.fitting !== tallies.get(field)?.values);
  const why = "a few of its values are no plain number (is there a row of totals or units, or a word for NULL?)";
  return [...title, ...spoiled.map(({ name }) => `read \`${name}\` in ${nameFiles(files)} as text: ${why}`)];
}

export function folded({ name }: { name: string }): string {
  return name.toLowerCase();
}

/** The column, where something better than a guess says what it is. */
function knownColumn(fields: Field[], source: Source, forced: Column[]): Column | undefined {
  const { name } = fields[0] as Field;
  const column = { name, nullable: true };

  const words = valueNamed(source.options.types, name);
  const settled =
    findNamed(forced, name) ?? (words === undefined ? undefined : { ...column, ...declared(name, words) });
  if (settled) return settled;

  const written = findNamed(source.written ?? [], name);
  const stated = fields.flatMap((field) => field.stated ?? []);
  if (written && stated.every(({ type }) => partType(type) === partType(written.type))) return written;
  if (stated.length > 0) return { ...column, ...joined(name, stated) };

  const expected = valueNamed(source.options.expected, name);
  if (expected) return { ...column, type: expected.kind === "binary" ? TEXT : expected, inferred: true };
  return source.verbatim && fields.every((field) => !field.json) ? { ...column, type: TEXT } : undefined;
}

function declared(name: string, words: string): Pick<Column, "type" | "native"> {
  const found = declaredDuckType(words);
  if (found) return { type: found.type, native: { engine: "duckdb", ddl: found.ddl } };
  throw new PipeError(`\`types\` gives \`${name}\` the type \`${words}\`, which files do not have`, {
    hint: "use one such as text, bigint, decimal(12,2), double, boolean, date, timestamp or json",
  });
}

function joined(name: string, stated: Pick<Column, "type" | "native">[]): Pick<Column, "type" | "native"> {
  return stated.reduce((a, b) => {
    const type = widest(a.type, b.type);
    if (type) return [a, b].find((one) => one.type === type) ?? { type };
    throw new PipeError(`\`${name}\` is ${typeName(a.type)} in one file and ${typeName(b.type)} in another`, {
      hint: `say which type to read it as, such as \`types: { "${name}": "text" }\``,
    });
  });
}

async function tallyGroup(
  duck: Duck,
  group: Group,
  rows: string,
  known: Map<string, Column | undefined>,
  source: Source,
) {
  const found = new Map<Field, Tally | undefined>();
  const typeOf = (field: Field) => known.get(folded(field))?.type;
  const written = group.fields.filter((field) => !field.stated);

  const unknown = written.filter((field) => !typeOf(field));
  if (unknown.length > 0) {
    const notations = source.verbatim ? VERBATIM : guesses(group.spelling);
    const tallies = await guessNotations(
      duck,
      rows,
      unknown.map((field) => clueOf(field, source)),
      notations,
    );
    for (const [i, field] of unknown.entries()) found.set(field, tallies[i]);
  }

  // What pipe wrote is plain, unless its sink said otherwise.
  const { decimal, date_format } = group.spelling;
  if (source.written && !decimal && !date_format) return found;
  for (const { kinds, notations } of notationsByKind(group.spelling)) {
    const fields = written.filter((field) => kinds.includes(typeOf(field)?.kind ?? "text"));
    if (fields.length === 0) continue;
    const values = fields.map((field) => field.clue ?? field.value);
    const tallies = await likeliestNotations(duck, rows, values, notations);
    for (const [i, field] of fields.entries()) found.set(field, unambiguous(tallies[i], field, group));
  }
  return found;
}

/** JSON that is to be written again as it was: plain numbers and booleans, and JSON itself for any mixture. */
const VERBATIM: Notation[] = [
  ...guesses({ format: "json" }).filter(({ kind, plain }) => !plain && (kind === "number" || kind === "boolean")),
  { kind: "text", usual: true, fits: (value) => `starts_with(${value}, '"')` },
  { kind: "json", usual: true, fits: () => "true" },
];

const DATE_LIKE = String.raw`^"(\d+[/.-]\d+[/.-]\d|\d+[ -][A-Za-z]|[A-Za-z]+ \d)`;

/** A JSON string may be a date, but is never taken for a number, a boolean or an object. */
function clueOf({ json, value, clue }: Field, { verbatim }: Source): string {
  if (!json) return clue ?? value;
  return verbatim ? json : `(CASE WHEN regexp_matches(${json}, ${text(DATE_LIKE)}) THEN ${value} ELSE ${json} END)`;
}

function unambiguous(tally: Tally | undefined, { name }: Field, { files }: Group): Tally | undefined {
  const rival = tally?.notation.rival;
  if (!rival || !tally.ambiguous) return tally;
  throw new PipeError(
    `\`${name}\` in ${nameFiles(files)} holds \`${tally.ambiguous}\`, which may have ${rival.either}`,
    {
      hint: `say which in the source, with ${rival.option}`,
    },
  );
}
