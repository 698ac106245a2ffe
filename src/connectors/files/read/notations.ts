import { exactCast } from "../../../data/cast.ts";
import { text } from "../../../data/duck-sql.ts";
import { TEXT, type Type } from "../../../data/types.ts";
import type { FileFormat } from "../../table.ts";
import { hasTime, isJson } from "../formats.ts";

/** One way to write values of a kind as text. Its functions take SQL and give SQL. */
export interface Notation {
  kind: "number" | "float" | "boolean" | "date" | "instant" | "json" | "text";
  /** Tried first, since the others are slow even to plan. */
  usual?: true;
  /** True for a value that is written this way. */
  fits(value: string): string;
  /** Such a value as DuckDB casts it. Absent where it already is. */
  plain?(value: string): string;
  /** For numbers that all have so many digits after the point. */
  scale?: number;
  /** A narrower notation that is quicker to test, and that values like those seen so far may all fit. */
  narrowed?(seen: { scale?: number | null; timed?: boolean | null }): Notation;
  /** Another way to read the same text, and the option that would settle which is meant. */
  rival?: { notation: Notation; either: string; option: string };
}

const matches = (pattern: string) => (value: string) => `regexp_full_match(${value}, ${text(pattern)})`;
const both = (pattern: string, test: (value: string) => string) => (value: string) =>
  `(CASE WHEN ${matches(pattern)(value)} THEN ${test(value)} ELSE false END)`;

/** The value is just what DuckDB prints for it. */
const printedAs = (type: string, value: string) => `CAST(TRY_CAST(${value} AS ${type}) AS VARCHAR) = ${value}`;

function printedNumber(scale: number): Notation {
  return { kind: "number", scale, fits: (value) => printedAs(scale > 0 ? `DECIMAL(18, ${scale})` : "BIGINT", value) };
}

/** The length leaves out `infinity`, and years that do not have four digits. */
function printedDate(type: string, length: number): Notation {
  return { kind: "date", fits: (value) => `(${printedAs(type, value)} AND strlen(${value}) = ${length})` };
}

/** No leading zero, plus sign or negative zero: each would be lost in a number. */
const numeral = (point: string) => String.raw`(0|-?[1-9]\d*)(${point}\d+)?|-0${point}\d*[1-9]\d*`;
const SPACES = "\u00a0\u202f";

/** `1,234` could be a fraction or a list, so with no fraction after them, groups count only if `surely` a number. */
function grouped(point: "." | ",", surely: boolean): Notation {
  const [mark, group] = point === "." ? ["\\.", `[,'${SPACES}]`] : [",", `[.'${SPACES}]`];
  return {
    kind: "number",
    fits: matches(String.raw`${numeral(mark)}|-?[1-9]\d{0,2}(${group}\d{3})+(${mark}\d+)${surely ? "?" : ""}`),
    plain: (value) => `replace(regexp_replace(${value}, ${text(group)}, '', 'g'), ',', '.')`,
  };
}

function numbers(file: FileFormat, known: boolean): Notation[] {
  const json = isJson(file);
  const scientific = String.raw`-?\d+(\.\d+)?([eE][+-]${json || known ? "?" : ""}\d{1,3})`;
  const wide = (value: string) => `TRY_CAST(${value} AS DECIMAL(38, 18))`;
  const scale = (value: string) =>
    `strlen(regexp_extract(${value}, '\\.(\\d*)', 1)) - coalesce(TRY_CAST(regexp_extract(${value}, '[eE](.*)', 1) AS INT), 0)`;
  const point: Notation = {
    kind: "number",
    usual: true,
    fits: matches(json ? String.raw`-?\d+(\.\d+)?` : numeral("\\.")),
    narrowed: ({ scale }) => printedNumber(Math.min(scale ?? 0, 17)),
  };
  const exponent: Notation = {
    kind: "number",
    fits: both(`${numeral("\\.")}|${scientific}`, (value) => `${scale(value)} <= 18 AND ${wide(value)} IS NOT NULL`),
    plain: (value) => `rtrim(rtrim(CAST(${wide(value)} AS VARCHAR), '0'), '.')`,
  };
  const float: Notation = {
    kind: "float",
    fits: both(
      `${numeral("\\.")}|${scientific}`,
      (value) => `NOT ${exactCast(value, TEXT, { kind: "float", bits: 64 }).bent}`,
    ),
  };
  if (json) return [point, exponent, float];
  if (file.decimal === ",") return [{ ...grouped(",", known), usual: true }];
  if (file.decimal === "." || !file.delimiter?.startsWith(";")) {
    return [point, exponent, float, grouped(".", known && file.decimal === ".")];
  }
  // Spreadsheets separate with semicolons where the comma is taken for decimals, and there `1.234` is a thousand.
  const rival = {
    notation: grouped(",", true),
    either: "a decimal point or one between thousands",
    option: '`decimal: "."` or `decimal: ","`',
  };
  return [
    { ...point, rival },
    grouped(",", known),
    { ...exponent, rival },
    { ...float, rival },
    { ...grouped(".", false), rival },
  ];
}

const DAY = String.raw`([1-9]\d{3}|0\d\d[1-9])-\d\d-\d\d`;
const CLOCK = String.raw`[ T]([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?)?`;
const castable = (value: string) => `TRY_CAST(${value} AS TIMESTAMPTZ) IS NOT NULL`;
const ISO_DATE: Notation = {
  kind: "date",
  usual: true,
  fits: both(`${DAY}(${CLOCK})?`, (value) => `TRY_CAST(${value} AS TIMESTAMP) IS NOT NULL`),
  narrowed: ({ timed }) => (timed ? printedDate("TIMESTAMP", 19) : printedDate("DATE", 10)),
};
/** Any other offset would be lost. */
const UTC: Notation = { kind: "instant", fits: both(String.raw`${DAY}${CLOCK}(Z|\+00(:?00)?)`, castable) };

function formatted(formats: string[], guard: string): Notation {
  const clocks = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"];
  const all = clocks.flatMap((clock) =>
    formats.filter((day) => !clock || !hasTime(day)).map((day) => text(day + clock)),
  );
  const parsed = (value: string) => `try_strptime(${value}, [${all.join(", ")}])`;
  return {
    kind: "date",
    fits: both(guard, (value) => `${parsed(value)} IS NOT NULL`),
    plain: (value) => `CAST(${parsed(value)} AS VARCHAR)`,
  };
}

/** strptime takes `25` for the year 25, and `202511` for `%Y%m%d`. */
function shapeOf(format: string): string {
  if (/^(%[YymdHMS])+$/.test(format)) return `\\d{${format.replace("%Y", "YYYY").length}}`;
  return format.includes("%Y") ? String.raw`.*\d{4}.*` : ".*";
}

function dates({ date_format }: FileFormat): Notation[] {
  if (date_format) return [{ ...formatted([date_format], shapeOf(date_format)), usual: true }, ISO_DATE];
  const numeric = String.raw`\d\d?[/-]\d\d?[/-]\d{4}( .*)?`;
  const dayFirst = formatted(["%d/%m/%Y", "%d-%m-%Y"], numeric);
  const monthFirst = formatted(["%m/%d/%Y", "%m-%d-%Y"], numeric);
  const choice = {
    either: "the day or the month first",
    option: '`date_format: "%d/%m/%Y"` or `date_format: "%m/%d/%Y"`',
  };
  return [
    ISO_DATE,
    formatted(["%Y/%m/%d", "%d.%m.%Y"], String.raw`(\d{4}/\d\d?/\d\d?|\d\d?\.\d\d?\.\d{4})( .*)?`),
    formatted(
      ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"],
      String.raw`(\d\d?[ -]\pL+|\pL+ \d\d?,)[ -]\d{4}( .*)?`,
    ),
    { ...dayFirst, rival: { ...choice, notation: monthFirst } },
    { ...monthFirst, rival: { ...choice, notation: dayFirst } },
  ];
}

const BOOLEAN: Notation = { kind: "boolean", usual: true, fits: matches("(?i)true|false") };

/** What a column of no known type may be written in, the likeliest first. */
export function guesses(file: FileFormat): Notation[] {
  const nested: Notation[] = isJson(file)
    ? [{ kind: "json", usual: true, fits: (value) => `left(${value}, 1) IN ('{', '[')` }]
    : [];

  const [first, second] = [numbers(file, false), dates(file)];
  // Digits that `date_format` reads, such as 20260301, are a date.
  return [...(file.date_format ? [...second, ...first] : [...first, ...second]), BOOLEAN, UTC, ...nested];
}

/** What columns of a known type may be written in, by the kinds of type that share them. */
export function notationsByKind(file: FileFormat): { kinds: Type["kind"][]; notations: Notation[] }[] {
  const numeric = numbers(file, true);
  // A table that was made for booleans may hold them as integers.
  const bit: Notation = { ...BOOLEAN, plain: (value) => `CAST(CAST(CAST(${value} AS BOOLEAN) AS INT) AS VARCHAR)` };
  const iso: Notation = { kind: "date", fits: matches(`${DAY}.*`) };
  return [
    { kinds: ["int", "decimal"], notations: [...numeric.filter(({ kind }) => kind !== "float"), bit] },
    { kinds: ["float"], notations: numeric },
    { kinds: ["date", "timestamp", "instant"], notations: dates(file).map((one) => (one === ISO_DATE ? iso : one)) },
  ];
}
