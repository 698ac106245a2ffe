import type { Values } from "../../data/parquet/values.ts";
import type { Cells } from "./decoders.ts";

const WORD = 2 ** 32;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
/** A double counts exactly to this many digits. */
const SAFE_DIGITS = 15;
const POWERS = Float64Array.from({ length: SAFE_DIGITS + 1 }, (_, digits) => Number(`1e${digits}`));
/** A wide decimal, as four words of two's complement with the lowest first. */
const limbs = new Float64Array(4);

/** For numbers that Parquet stores just as they come. */
export function copyNumbers({ view, cursors, count }: Cells, values: Values): void {
  const { view: out, width, end } = values;
  values.count += count;
  values.end += width * count;
  for (let i = 0, to = end; i < count; i++, to += width) {
    const at = cursors[i] as number;
    cursors[i] = at + width;
    out.setInt32(to, view.getInt32(at, true), true);
    if (width === 8) out.setInt32(to + 4, view.getInt32(at + 4, true), true);
  }
}

export function widenFloats({ view, cursors, count }: Cells, values: Values): void {
  for (let i = 0; i < count; i++) {
    const at = cursors[i] as number;
    cursors[i] = at + 4;
    values.view.setFloat64(values.end + 8 * i, view.getFloat32(at, true), true);
  }
  values.end += 8 * count;
  values.count += count;
}

/** An expression may come in a wider type than its column's `bits`. */
export function decodeIntegers(cells: Cells, values: Values, width: number, unsigned: boolean, bits: number): void {
  const { view, cursors, count } = cells;
  const out = values.view;
  const size = values.width;
  const spare = Math.max(32 - bits, 0);
  let to = values.end;
  for (let i = 0; i < count; i++) {
    const at = cursors[i] as number;
    cursors[i] = at + width;
    let low: number;
    if (width >= 4) low = view.getInt32(at, true);
    else if (width === 2) low = unsigned ? view.getUint16(at, true) : view.getInt16(at, true);
    else low = unsigned ? view.getUint8(at) : view.getInt8(at);
    const high = width === 8 ? view.getInt32(at + 4, true) : unsigned ? 0 : low >> 31;
    const sign = unsigned ? 0 : high >> 31;
    if (size === 4 ? high !== low >> 31 || (low << spare) >> spare !== low : size === 8 && sign !== high >> 31) {
      cells.drop(i, "is too large for the type that it was described with");
      continue;
    }
    if (size === 4) out.setInt32(to, low, true);
    else put(out, to, size, low, high, sign);
    to += size;
  }
  values.count += (to - values.end) / size;
  values.end = to;
}

/** A DECIMAL comes as a byte for its length, and then its digits. */
export function decodeDecimals(cells: Cells, values: Values, precision: number, scale: number): void {
  const { bytes, cursors, count } = cells;
  const out = values.view;
  const size = values.width;
  const bound = POWERS[Math.min(precision, SAFE_DIGITS)] as number;
  let to = values.end;
  for (let i = 0; i < count; i++) {
    const start = (cursors[i] as number) + 1;
    const end = start + (bytes[start - 1] as number);
    cursors[i] = end;
    const negative = bytes[start] === MINUS;
    let units = 0;
    let point = end - 1;
    for (let at = negative ? start + 1 : start; at < end; at++) {
      const byte = bytes[at] as number;
      if (byte === POINT) point = at;
      else units = units * 10 + (byte - ZERO);
    }
    if (units < bound && end - 1 - point === scale) {
      const signed = negative ? 0 - units : units;
      const high = units < WORD / 2 ? signed >> 31 : Math.floor(signed / WORD) | 0;
      put(out, to, size, signed | 0, high, high >> 31);
    } else if (parseWide(bytes, start, end, precision, scale)) {
      put(out, to, size, (limbs[0] as number) | 0, (limbs[1] as number) | 0, 0);
      if (size === 16) {
        out.setUint32(to, limbs[3] as number);
        out.setUint32(to + 4, limbs[2] as number);
      }
    } else {
      cells.drop(i, `is ${bytes.toString("latin1", start, end)}, which does not fit decimal(${precision},${scale})`);
      continue;
    }
    to += size;
  }
  values.count += (to - values.end) / size;
  values.end = to;
}

/** An INT64 has its lowest byte first, and a wide decimal its highest. */
function put(out: DataView, to: number, size: number, low: number, high: number, sign: number): void {
  if (size === 8) {
    out.setInt32(to, low, true);
    out.setInt32(to + 4, high, true);
    return;
  }
  out.setInt32(to, sign);
  out.setInt32(to + 4, sign);
  out.setInt32(to + 8, high);
  out.setInt32(to + 12, low);
}

/** Leaves the units of `scale` in `limbs`. False if a digit would be lost. */
function parseWide(bytes: Buffer, start: number, end: number, precision: number, scale: number): boolean {
  const negative = bytes[start] === MINUS;
  let first = negative ? start + 1 : start;
  while (first < end && bytes[first] === ZERO) first++;
  let point = first;
  while (point < end && bytes[point] !== POINT) point++;
  if (point - first > precision - scale) return false;
  const last = point + scale;
  for (let at = last + 1; at < end; at++) if (bytes[at] !== ZERO) return false;

  limbs.fill(0);
  let group = 0;
  let factor = 1;
  for (let at = first; at <= last; at++) {
    if (at === point) continue;
    group = group * 10 + (at < end ? (bytes[at] as number) - ZERO : 0);
    factor *= 10;
    // A word times a million is still exact.
    if (factor < 1e6) continue;
    multiplyAdd(factor, group);
    group = 0;
    factor = 1;
  }
  multiplyAdd(factor, group);
  if (negative) multiplyAdd(-1, 0);
  return true;
}

function multiplyAdd(factor: number, addend: number): void {
  let carry = addend;
  for (let i = 0; i < 4; i++) {
    const product = (limbs[i] as number) * factor + carry;
    carry = Math.floor(product / WORD);
    limbs[i] = product - carry * WORD;
  }
}
