import { type Column, MAX_PRECISION, type Range, type Type } from "../../data/types.ts";
import { BINARY_CHARSET, type Field, FLAG, WIRE } from "./driver.ts";

export const ENGINE = "mysql";

/** A column type in MySQL's words, taken apart. */
export interface Declared {
  name: string;
  /** The numbers in its brackets. */
  sizes: number[];
  /** Of an ENUM or a SET. */
  members: string[];
  unsigned: boolean;
  charset: string | undefined;
}

export const INTEGER_BITS: Record<string, number> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };
/** The bytes that each size of TEXT and BLOB holds. */
export const LOB_BYTES: Record<string, number> = { tiny: 255, "": 65_535, medium: 16_777_215, long: Infinity };
const SPATIAL = /^(geometry|(multi)?(point|linestring|polygon)|geom(etry)?collection)$/;

const SYNONYMS: Record<string, string> = {
  integer: "int",
  bool: "tinyint",
  boolean: "tinyint",
  numeric: "decimal",
  real: "double",
};
const MEMBER = String.raw`'(?:[^'\\]|''|\\.)*'`;
const DECLARATION = new RegExp(
  String.raw`^(\w+)(?: precision)?\s*(?:\(((?:[\d\s,]|${MEMBER})*)\))?( unsigned)?(?: zerofill)?(?: character set (\w+))?(?: collate \w+)?$`,
  "is",
);
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", 0: "\0" };

function parseDeclared(ddl: string): Declared | undefined {
  const [, word, inside = "", unsigned, charset] = DECLARATION.exec(ddl.trim()) ?? [];
  if (word === undefined) return undefined;
  const members = (inside.match(new RegExp(MEMBER, "gs")) ?? []).map((member) => unescaped(member.slice(1, -1)));
  return {
    name: SYNONYMS[word.toLowerCase()] ?? word.toLowerCase(),
    sizes: members.length > 0 || inside === "" ? [] : inside.split(",").map(Number),
    members,
    unsigned: unsigned !== undefined,
    charset: charset?.toLowerCase(),
  };
}

export function unescaped(literal: string): string {
  return literal.replace(/''|\\(.)/gs, (_, escaped?: string) => (escaped ? (ESCAPES[escaped] ?? escaped) : "'"));
}

/** How MySQL declares this column. The name is empty for another engine's. */
export function declaredOf({ native }: Column): Declared {
  const declared = native?.engine === ENGINE ? parseDeclared(native.ddl) : undefined;
  return declared ?? { name: "", sizes: [], members: [], unsigned: false, charset: undefined };
}

/** CHAR, VARCHAR or TEXT in utf8mb4, which is the one character set that a column's `ddl` does not name. */
export function isPlainText(ddl = ""): boolean {
  return /^((var)?char\(\d+\)|\w*text)$/.test(ddl);
}

/** See `Dialect.declared`. */
export function declared(words: string): Pick<Column, "type" | "native"> | undefined {
  const type = typeOf(words);
  // Upper case tells a character set that was asked for from one that a source happens to have.
  const asked = words.trim().replace(/ character set (\w+)$/i, " CHARACTER SET $1");
  return type && { type, native: { engine: ENGINE, ddl: asked } };
}

/** What a type in MySQL's words holds. */
export function typeOf(ddl: string): Type | undefined {
  const declared = parseDeclared(ddl);
  if (!declared) return undefined;
  const { name, members, unsigned } = declared;
  const [size, scale = 0] = declared.sizes;
  const bits = INTEGER_BITS[name];
  if (bits) return unsigned ? unsignedInteger(bits) : signedInteger(bits);
  const [, lob, family] = /^(tiny|medium|long|)(text|blob)$/.exec(name) ?? [];
  if (lob !== undefined) {
    const kind = family === "text" ? "text" : "binary";
    return lob === "long" ? { kind } : { kind, length: LOB_BYTES[lob] };
  }
  if (SPATIAL.test(name)) return { kind: "binary" };
  const lengths = members.map((member) => [...member].length);
  switch (name) {
    case "decimal":
      return decimal(size ?? 10, scale, unsigned);
    case "float":
      return { kind: "float", bits: declared.sizes.length === 1 && (size ?? 0) > 24 ? 64 : 32 };
    case "double":
      return { kind: "float", bits: 64 };
    case "bit":
      return unsignedInteger(size ?? 1);
    case "year":
      return { kind: "int", bits: 16, range: ["0", "2155"] };
    case "date":
      return { kind: "date" };
    case "datetime":
      return { kind: "timestamp", digits: size ?? 0 };
    case "timestamp":
      return { kind: "instant", digits: size ?? 0 };
    case "time":
      // A span of up to 838 hours either way, which no time of day holds.
      return { kind: "text", length: "-838:59:59".length + (size ? size + 1 : 0) };
    case "char":
    case "varchar":
      return { kind: "text", length: size ?? 1 };
    case "binary":
    case "varbinary":
      return { kind: "binary", length: size ?? 1 };
    case "vector":
      return { kind: "binary", length: 4 * (size ?? 2048) };
    case "enum":
      return { kind: "text", length: lengths.reduce((most, length) => Math.max(most, length), 1) };
    case "set":
      return { kind: "text", length: lengths.reduce((sum, length) => sum + length + 1, 0) };
    case "json":
      return { kind: "json" };
    case "uuid":
      return { kind: "text", length: 36 };
    case "inet4":
    case "inet6":
      return { kind: "text", length: 45 };
    default:
      return undefined;
  }
}

function signedInteger(bits: number): Type {
  return bits === 24 ? { kind: "int", bits: 32, range: ["-8388608", "8388607"] } : { kind: "int", bits: bits as 8 };
}

function unsignedInteger(bits: number): Type {
  const range: Range = ["0", String(2n ** BigInt(bits) - 1n)];
  const signed = ([8, 16, 32, 64] as const).find((width) => width > bits);
  return signed ? { kind: "int", bits: signed, range } : { kind: "decimal", precision: 20, scale: 0, range };
}

function decimal(precision: number, scale: number, unsigned: boolean): Type {
  if (precision > MAX_PRECISION) return { kind: "text", length: precision + "-0.".length };
  if (!unsigned) return { kind: "decimal", precision, scale };
  const most = ("9".repeat(precision - scale) || "0") + (scale > 0 ? `.${"9".repeat(scale)}` : "");
  return { kind: "decimal", precision, scale, range: ["0", most] };
}

/** The type of a query's column, in MySQL's words. */
export function fieldDdl(field: Field): string {
  const { columnType, columnLength, decimals } = field;
  const unsigned = field.flags & FLAG.unsigned ? " unsigned" : "";
  const digits = decimals === 0 ? "" : `(${Math.min(decimals, 6)})`;
  // An expression's stated width is a guess, which changes with the plan.
  const integer = (name: string) => (field.orgTable ? name : "bigint") + unsigned;
  switch (columnType) {
    case WIRE.tiny:
      return integer("tinyint");
    case WIRE.short:
      return integer("smallint");
    case WIRE.medium:
      return integer("mediumint");
    case WIRE.long:
      return integer("int");
    case WIRE.longLong:
      return integer("bigint");
    case WIRE.decimal: {
      const scale = Math.min(decimals, MAX_PRECISION);
      const precision = Math.max(columnLength - (decimals > 0 ? 1 : 0) - (unsigned ? 0 : 1), scale, 1);
      // SUM adds 22 digits that no real sum reaches. One that does is a flaw.
      const most = field.orgTable || precision > MAX_PRECISION + 22 || scale > 12 ? 65 : MAX_PRECISION;
      return `decimal(${Math.min(precision, most)},${scale})`;
    }
    case WIRE.float:
      return "float";
    case WIRE.double:
      return "double";
    case WIRE.year:
      return "year";
    case WIRE.bit:
      return `bit(${Math.min(columnLength, 64)})`;
    case WIRE.date:
      return "date";
    case WIRE.time:
      return `time${digits}`;
    case WIRE.datetime:
      return `datetime${digits}`;
    case WIRE.timestamp:
      return `timestamp${digits}`;
    case WIRE.json:
      return "json";
    case WIRE.geometry:
      return "geometry";
    case WIRE.null:
      return "longtext";
    default:
      return stringDdl(field);
  }
}

function stringDdl({ columnType, columnLength, characterSet, extendedFormat }: Field): string {
  if (extendedFormat === "json") return "json";
  const binary = characterSet === BINARY_CHARSET;
  const length = binary ? columnLength : Math.ceil(columnLength / 4);
  if (columnType > WIRE.blob && length < 16_384) return `${binary ? "varbinary" : "varchar"}(${Math.max(length, 1)})`;
  return binary ? "longblob" : "longtext";
}
