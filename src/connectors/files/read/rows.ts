import { partType, quote } from "../../../data/duck-sql.ts";
import { messageOf } from "../../../data/errors.ts";
import { countBytes, countRows, type Part, scan, writePart, writeParts } from "../../../data/parts.ts";
import type { Column } from "../../../data/types.ts";
import type { Read } from "../../contract.ts";
import { inTheirNames, type Reader, type Source } from "./groups.ts";
import { FILE, FLAW, Places, ROW } from "./places.ts";
import { folded, type Survey } from "./survey.ts";

type Group = Survey["groups"][number];
export type Request = Pick<Read, "columns" | "where" | "first">;

/** DuckDB keeps the order of rows only within one part. Past this much input, small parts matter more. */
const ORDERED_BYTES = 512 * 2 ** 20;
const FLAWED = "a row of the file has a flaw";

/** Every row of a group under these columns, with its file and its flaw. `numbered` costs the parallel read. */
export function rowsSql(group: Group, relation: string, columns: Column[], numbered = false): string {
  const cells = columns.map((column) => group.cells.get(folded(column)));
  const values = columns.map(
    ({ name, type }, i) => `CAST(${cells[i]?.value ?? "NULL"} AS ${partType(type)}) AS ${quote(name)}`,
  );
  const flaws = [group.malformed, ...cells.map((cell) => cell?.flaw)].filter((flaw) => flaw !== undefined);
  const counted = `SELECT COLUMNS(lambda c: c <> 'file_index'), file_index, row_number() OVER () AS n FROM ${relation}`;
  const from = numbered
    ? `(SELECT *, n - min(n) OVER (PARTITION BY file_index) AS ${ROW} FROM (${counted}))`
    : relation;
  return `SELECT ${values.join(", ")}, file_index AS ${FILE}${numbered ? `, ${ROW}` : ""}, coalesce(${[...flaws, "NULL"].join(", ")}) AS ${FLAW}
    FROM ${from}${group.blank ? ` WHERE NOT (${group.blank})` : ""}`;
}

export async function readRows(reader: Reader, source: Source, survey: Survey, request: Request): Promise<Part[]> {
  // The columns that `where` speaks of must be sound too, or a bad value would pass for NULL.
  const mentioned = (column: Column) => request.where?.toLowerCase().includes(folded(column).replaceAll('"', '""'));
  const asked = new Set(request.columns.map(folded));
  const needed = [
    ...request.columns,
    ...survey.columns.filter((column) => !asked.has(folded(column)) && mentioned(column)),
  ];

  for (const note of source.verbatim ? [] : survey.notes) reader.step.note(note);
  const parts: Part[] = [];
  for (const group of survey.groups) {
    const paths = await reader.copies.pathsOf(group, source.options);
    const read = await inTheirNames(group.files, paths, () => readGroup(reader, group, paths, needed, request));
    await reader.step.moved(countRows(read), countBytes(read));
    parts.push(...read);
  }
  return request.first && survey.groups.length > 1 ? firstOf(reader, parts, request) : parts;
}

async function readGroup({ step }: Reader, group: Group, paths: string[], needed: Column[], request: Request) {
  const duck = await step.scratch.duck();
  const where = `(${request.where ?? "true"}\n)`;
  const places = new Places(duck, group, paths, (relation) => rowsSql(group, relation, needed, true));
  const ordered = group.files.reduce((sum, file) => sum + file.bytes, 0) <= ORDERED_BYTES;
  const spool = async (onFlaw: string) => {
    const sql = `SELECT * FROM (${rowsSql(group, places.watchedRelation(), needed)})
      WHERE CASE WHEN ${FLAW} IS NULL THEN ${where} WHEN ${where} IS NOT FALSE THEN ${onFlaw} END${limit(request)}`;
    const shown = `read ${group.files.length === 1 ? group.files[0]?.path : `${group.files.length} files`}`;
    return step.trace(shown, async () =>
      ordered
        ? [await writePart(step.scratch, request.columns, sql)]
        : (await writeParts(step.scratch, request.columns, sql)).parts,
    );
  };

  // Most files have no flaw, and are read once.
  const sound = await spool(`error('${FLAWED}')`).catch((error) => {
    if (!messageOf(error).endsWith(FLAWED)) throw error;
  });
  const parts = sound ?? (await spool("false"));
  const flaws = await places.flaws(sound ? undefined : `${where} IS NOT FALSE`);

  if (ordered && !request.first && parts[0])
    parts[0].places = (rows) => places.of(rows, `${FLAW} IS NULL AND ${where}`);
  const filled = parts.filter((part) => part.rows > 0);
  if (flaws.length === 0) return filled;
  const none = await writePart(step.scratch, request.columns, `FROM ${scan({ columns: request.columns, parts: [] })}`);
  return [...filled, { ...none, flaws }];
}

function limit({ first }: Request): string {
  return first ? `${first.by === undefined ? "" : ` ORDER BY ${quote(first.by)}`} LIMIT ${first.rows}` : "";
}

async function firstOf({ step }: Reader, parts: Part[], request: Request): Promise<Part[]> {
  const { columns } = request;
  const first = await writeParts(step.scratch, columns, `SELECT * FROM ${scan({ columns, parts })}${limit(request)}`);
  return [...first.parts, ...parts.filter((part) => part.flaws)];
}
