import type { Values } from "../../data/parquet/values.ts";
import type { Cells } from "./decoders.ts";

// A date comes as a byte for its length, then year (2 bytes), month and day, then hour, minute and second, then
// microseconds (4 bytes). Trailing groups that are zero are left out.

const NO_DAY = -(2 ** 30);
/** The calendar repeats itself after 400 years. */
const ERA_DAYS = 146_097;
/** For each month of the era that began in the year 0: the days from 1970 to its first. */
const MONTH_STARTS = new Int32Array(400 * 12 + 1).map((_, month) => Date.UTC(2000, month) / 86_400_000 - 5 * ERA_DAYS);

export function decodeDates(cells: Cells, values: Values): void {
  const { view, cursors, count } = cells;
  const out = values.view;
  let to = values.end;
  for (let i = 0; i < count; i++) {
    const at = (cursors[i] as number) + 1;
    const length = view.getUint8(at - 1);
    cursors[i] = at + length;
    const day = length === 0 ? NO_DAY : daysSince1970(view.getInt32(at, true));
    if (day === NO_DAY) {
      dropDate(cells, i, cells.bytes.subarray(at, at + length));
      continue;
    }
    out.setInt32(to, day, true);
    to += 4;
  }
  values.count += (to - values.end) / 4;
  values.end = to;
}

export function decodeTimestamps(cells: Cells, values: Values): void {
  const { view, cursors, count } = cells;
  const out = values.view;
  let to = values.end;
  for (let i = 0; i < count; i++) {
    const at = (cursors[i] as number) + 1;
    const length = view.getUint8(at - 1);
    cursors[i] = at + length;
    const day = length === 0 ? NO_DAY : daysSince1970(view.getInt32(at, true));
    if (day === NO_DAY) {
      dropDate(cells, i, cells.bytes.subarray(at, at + length));
      continue;
    }
    const clock = length < 7 ? 0 : 3600 * view.getUint8(at + 4) + 60 * view.getUint8(at + 5) + view.getUint8(at + 6);
    const micros = length < 11 ? 0 : view.getInt32(at + 7, true);
    const seconds = day * 86_400 + clock;
    // The count passes 2^53. Its low word is exact in 32-bit arithmetic, and a double is close enough for the high one.
    const low = (Math.imul(seconds, 1e6) + micros) >>> 0;
    out.setUint32(to, low, true);
    out.setInt32(to + 4, Math.round((seconds * 1e6 + micros - low) / 2 ** 32), true);
    to += 8;
  }
  values.count += (to - values.end) / 8;
  values.end = to;
}

function daysSince1970(date: number): number {
  const year = date & 0xffff;
  const month = (date >> 16) & 0xff;
  const day = date >>> 24;
  if (year === 0 || month === 0 || month > 12 || day === 0) return NO_DAY;
  const era = (year / 400) | 0;
  const next = 12 * (year - 400 * era) + month;
  const inEra = (MONTH_STARTS[next - 1] as number) + day - 1;
  return inEra < (MONTH_STARTS[next] as number) ? inEra + ERA_DAYS * era : NO_DAY;
}

function dropDate(cells: Cells, cell: number, date: Buffer): void {
  if (date.every((byte) => byte === 0)) {
    cells.drop(cell);
    return;
  }
  const padded = (part: number | undefined, digits = 2) => String(part).padStart(digits, "0");
  const day = `${padded(date.readUInt16LE(), 4)}-${padded(date[2])}-${padded(date[3])}`;
  const clock = date.length < 7 ? "" : ` ${padded(date[4])}:${padded(date[5])}:${padded(date[6])}`;
  cells.drop(cell, `is ${day}${clock}, which is no date`);
}
