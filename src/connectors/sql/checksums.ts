import { asText } from "../../data/cast.ts";
import { isExactNumber, widest } from "../../data/fit.ts";
import { isNested, type Type } from "../../data/types.ts";

/** The few things that engines spell differently on the way from a row to a number that they all agree on. */
export interface Checksums {
  /**
   * A flat value that is no float and no boolean, as text: a decimal with its whole scale, a time as
   * `2026-03-01 10:00:00.120` with all of its type's digits, an instant in UTC, bytes in upper-case hex. `ddl` is
   * its type in the engine's words, where it is a table's column.
   */
  text(value: string, type: Type, ddl?: string): string;
  /** The count of a text's bytes in UTF-8, as text. */
  length(text: string): string;
  /**
   * For an engine that converts what it joins to the character set of the literals among it: the prefixes of those that
   * spare numbers and texts that work, and the result as exact text.
   */
  charsets?: { numbers: string; texts: string; exact(joined: string): string };
  /** A double that is a whole number below 2^63, as its digits. */
  whole(value: string): string;
  /** The first 15 hex digits of the text's SHA-256, as a number whose sum does not overflow. */
  hash(text: string): string;
}

/** The type in which two columns' values can be spelled alike by any engine, if there is one. */
export function commonType(a: Type, b: Type): Type | undefined {
  if ([a, b].some((type) => isNested(type) || type.kind === "json")) return undefined;
  const number = (type: Type): Type => (type.kind === "boolean" ? { kind: "int", bits: 8 } : type);
  const wall = (type: Type): Type => (type.kind === "instant" ? { ...type, kind: "timestamp" } : type);
  return widest(wall(number(a)), wall(number(b)));
}

export interface Value {
  sql: string;
  type: Type;
  nullable: boolean;
  ddl?: string;
}

/** `plain` is ASCII with no `|`: the value itself, or the length of its `text`. */
export type Spelling = [plain: string] | [plain: string, text: string];

/** What goes into a row's hash for a value. No two values of `common` share it, and no part of it is NULL. */
export function spellingOf(checksums: Checksums, value: Value, common: Type): Spelling {
  const { numbers = "", texts = "" } = checksums.charsets ?? {};
  const marked = (sql: string, prefix: string) =>
    value.nullable ? `CASE WHEN ${value.sql} IS NULL THEN ${prefix}'-' ELSE ${sql} END` : sql;
  const [plain, text] = spelled(checksums, value, common);
  return text === undefined ? [marked(plain, numbers)] : [marked(plain, numbers), marked(text, texts)];
}

export function rowChecksum({ charsets, hash }: Checksums, spellings: Spelling[]): string {
  const plain = spellings.map(([first]) => first);
  const texts = spellings.flatMap(([, text]) => text ?? []);
  const parts = charsets ? [joined(plain, charsets.numbers), ...texts] : [...plain, ...texts];
  return hash(joined(parts, charsets?.texts));
}

export function rowLabel({ charsets }: Checksums, spellings: Spelling[]): string {
  const label = joined(spellings.flat(), charsets?.texts);
  return charsets?.exact(label) ?? label;
}

function joined(parts: string[], prefix = ""): string {
  return `CONCAT_WS(${prefix}'|', ${parts.join(", ")})`;
}

function spelled(checksums: Checksums, { sql, type, ddl }: Value, common: Type): Spelling {
  if (type.kind === "float") return [floatText(checksums, sql)];
  const text = type.kind === "boolean" ? `CASE WHEN ${sql} THEN '1' ELSE '0' END` : checksums.text(sql, type, ddl);
  if (type.kind === "text") return [checksums.length(text), text];
  const [own, wanted] = [fractionOf(type), fractionOf(common)];
  return [own === wanted ? text : `CONCAT(${text}, '${own === 0 ? "." : ""}${"0".repeat(wanted - own)}')`];
}

function fractionOf(type: Type): number {
  if (isExactNumber(type)) return type.kind === "decimal" ? type.scale : 0;
  return "digits" in type ? type.digits : 0;
}

/** Engines print floats differently, but they divide by a power of two alike, and that leaves the exact mantissa. */
function floatText(checksums: Checksums, float: string): string {
  const value = `CAST(${float} AS DOUBLE)`;
  // The offset keeps round numbers away from where engines' logarithms might round apart.
  const exponent = `GREATEST(FLOOR(LN(ABS(${value})) / 0.6931471805599453e0 + 0.3e0) - 54, -1074)`;
  const mantissa = checksums.whole(`${value} / POWER(2e0, ${exponent})`);
  return `CASE WHEN ${value} = 0 THEN '0'
    WHEN ABS(${value}) <= 1.7976931348623157e308 THEN CONCAT(${mantissa}, 'p', ${checksums.whole(exponent)})
    WHEN ${value} < 0 THEN '-inf' WHEN 1e0 / ${value} = 0 THEN 'inf' ELSE 'nan' END`;
}

/** For DuckDB as a connection, and for parts on this machine, where a time with nanoseconds is text already. */
export const duckChecksums: Checksums = {
  text(value, type) {
    const text = asText(value, type);
    if (!("digits" in type)) return text;
    const seconds = type.kind === "time" ? 8 : 19;
    const pointed = `CASE WHEN strlen(${text}) = ${seconds} THEN ${text} || '.' ELSE ${text} END`;
    return type.digits === 0 ? text : `rpad(${pointed}, ${seconds + 1 + type.digits}, '0')`;
  },
  length: (text) => `CAST(strlen(${text}) AS VARCHAR)`,
  whole: (value) => `CAST(${value} AS BIGINT)`,
  hash: (text) => `CAST('0x' || left(sha256(${text}), 15) AS BIGINT)`,
};
