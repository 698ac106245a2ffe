import { PipeError } from "../../data/errors.ts";
import type { Values } from "../../data/parquet/values.ts";
import { type Column, type Type, typeName } from "../../data/types.ts";
import { decodeBytes, decodeText } from "./decode-bytes.ts";
import { decodeDates, decodeTimestamps } from "./decode-dates.ts";
import { copyNumbers, decodeDecimals, decodeIntegers, widenFloats } from "./decode-numbers.ts";
import { type Field, FLAG, WIRE } from "./driver.ts";
import type { RowBatch } from "./packets.ts";

/** One column's values in a batch of rows, without the NULLs. */
export interface Cells extends Pick<RowBatch, "bytes" | "view" | "count"> {
  /** Where each value starts. Decoding moves it on to the next value of its row. */
  cursors: Int32Array;
  /** Makes a cell NULL: a flaw if it has a reason, and otherwise a zero date. */
  drop(cell: number, reason?: string): void;
}

/** Appends the cells. Room has been reserved for values of a fixed width. */
export type Decoder = (cells: Cells, values: Values) => void;

const INTEGER_WIDTHS = {
  [WIRE.tiny]: 1,
  [WIRE.short]: 2,
  [WIRE.year]: 2,
  [WIRE.medium]: 4,
  [WIRE.long]: 4,
  [WIRE.longLong]: 8,
};
const DATES = [WIRE.date, WIRE.datetime, WIRE.timestamp];

export function decoderFor(field: Field | undefined, { name, type }: Column): Decoder {
  const decoder = field && decoderOf(field, type);
  if (decoder) return decoder;
  throw new PipeError(`the column \`${name}\` is no longer ${typeName(type)}`, {
    hint: "if its table was not altered just now, give it a type with CAST in the query",
    passing: true,
  });
}

function decoderOf({ columnType, flags }: Field, type: Type): Decoder | undefined {
  if (columnType === WIRE.null) return () => {};
  const width = INTEGER_WIDTHS[columnType];
  if (width) {
    const unsigned = (flags & FLAG.unsigned) !== 0;
    const whole = type.kind === "int" || type.kind === "boolean" || (type.kind === "decimal" && type.scale === 0);
    const bits = type.kind === "int" ? type.bits : Infinity;
    if (width >= 4 && bits === 8 * width && !unsigned) return copyNumbers;
    return whole ? (cells, values) => decodeIntegers(cells, values, width, unsigned, bits) : undefined;
  }
  if (columnType === WIRE.float || columnType === WIRE.double) {
    const bits = columnType === WIRE.float ? 32 : 64;
    if (type.kind !== "float" || type.bits < bits) return undefined;
    return type.bits > bits ? widenFloats : copyNumbers;
  }
  if (DATES.includes(columnType)) {
    if (type.kind === "date") return columnType === WIRE.date ? decodeDates : undefined;
    return type.kind === "timestamp" || type.kind === "instant" ? decodeTimestamps : undefined;
  }
  if (columnType === WIRE.decimal && (type.kind === "decimal" || (type.kind === "int" && type.bits === 64))) {
    const { precision, scale } = type.kind === "decimal" ? type : { precision: 18, scale: 0 };
    return (cells, values) => decodeDecimals(cells, values, precision, scale);
  }
  if (columnType === WIRE.time || columnType === WIRE.bit) return undefined;
  if (type.kind === "text" || type.kind === "json") return decodeText;
  return type.kind === "binary" ? decodeBytes : undefined;
}
