import { isUtf8 } from "node:buffer";
import type { Values } from "../../data/parquet/values.ts";
import type { Cells } from "./decoders.ts";

// A value comes behind its length, which is one byte up to 250. The bytes 252, 253 and 254 say that it follows in 2, 3
// and 8.

/** Past this a native copy is worth its call. */
const SHORT_BYTES = 96;

export function decodeBytes(cells: Cells, values: Values): void {
  const { count, bytes } = cells;
  for (let cell = 0; cell < count; cell++) {
    values.reserve(4 * (count - cell) + Math.min(SHORT_BYTES * (count - cell), bytes.length));
    cell = copyShort(cells, values, cell);
    if (cell < count) copyOne(cells, values, cell);
  }
  values.count += count;
}

/** Returns the first cell that is not short. */
function copyShort({ view, cursors, count }: Cells, values: Values, first: number): number {
  const out = values.view;
  let to = values.end;
  let cell = first;
  for (; cell < count; cell++) {
    const from = (cursors[cell] as number) + 1;
    const length = view.getUint8(from - 1);
    if (length > SHORT_BYTES) break;
    cursors[cell] = from + length;
    out.setInt32(to, length, true);
    to += 4;
    // What a word carries past the value is overwritten by the next one.
    for (let k = 0; k < length; k += 4) out.setInt32(to + k, view.getInt32(from + k, true), true);
    to += length;
  }
  values.end = to;
  return cell;
}

function copyOne({ bytes, cursors }: Cells, values: Values, cell: number): void {
  let from = cursors[cell] as number;
  let length = bytes[from++] as number;
  if (length > 251) {
    const size = length === 254 ? 8 : length - 250;
    length = bytes.readUIntLE(from, Math.min(size, 4)) | 0;
    from += size;
  }
  cursors[cell] = from + length;
  values.reserve(4 + length);
  values.view.setInt32(values.end, length, true);
  values.end += 4 + bytes.copy(values.bytes, values.end + 4, from, from + length);
}

export function decodeText(cells: Cells, values: Values): void {
  let from = values.end;
  decodeBytes(cells, values);
  const { bytes } = values;
  // The length of a short value is ASCII too, so one call mostly checks them all.
  if (isUtf8(bytes.subarray(from, values.end))) return;
  values.end = from;
  for (let cell = 0; cell < cells.count; cell++) {
    const end = from + 4 + bytes.readInt32LE(from);
    if (isUtf8(bytes.subarray(from + 4, end))) {
      if (values.end < from) bytes.copyWithin(values.end, from, end);
      values.end += end - from;
    } else {
      values.count--;
      cells.drop(cell, "has bytes that are not text in its character set");
    }
    from = end;
  }
}
