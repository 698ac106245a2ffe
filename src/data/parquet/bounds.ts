import { BOUND_BYTES } from "./footer.ts";
import type { Values } from "./values.ts";

type Bound = number | bigint | Buffer;
export type Bounds = [min: Bound, max: Bound];

/** Bounds that take in these values too. */
export function widened(bounds: Bounds | undefined, values: Values): Bounds | undefined {
  if (values.count === 0) return bounds;
  const [min, max] = boundsOf(values);
  if (!bounds) return [min, max];
  return [below(min, bounds[0]) ? min : bounds[0], below(bounds[1], max) ? max : bounds[1]];
}

/** The bounds as a footer takes them, if they can be stated. */
export function statistics(bounds: Bounds | undefined): { min_value?: Bound; max_value?: Bound } {
  if (!bounds) return {};
  const [min, max] = bounds;
  // A maximum that is cut short must be rounded up, and the very highest bytes cannot be.
  if (Buffer.isBuffer(max) && max.length > BOUND_BYTES && (max[0] as number) >= 0xf4) return {};
  return { min_value: min, max_value: max };
}

function below(a: Bound, b: Bound): boolean {
  return Buffer.isBuffer(a) ? a.compare(b as Buffer) < 0 : a < (b as number | bigint);
}

function boundsOf(values: Values): Bounds {
  switch (values.physical) {
    case "BOOLEAN":
    case "INT32":
      return int32Bounds(values);
    case "INT64":
      return int64Bounds(values);
    case "FLOAT":
    case "DOUBLE":
      return floatBounds(values);
    case "FIXED_LEN_BYTE_ARRAY":
      return int128Bounds(values);
    case "BYTE_ARRAY":
      return byteBounds(values);
  }
}

function int32Bounds({ view, end }: Values): Bounds {
  let min = view.getInt32(0, true);
  let max = min;
  for (let at = 4; at < end; at += 4) {
    const value = view.getInt32(at, true);
    if (value < min) min = value;
    if (value > max) max = value;
  }
  return [min, max];
}

function int64Bounds({ bytes, count }: Values): Bounds {
  const longs = new BigInt64Array(bytes.buffer, bytes.byteOffset, count);
  let min = 0;
  let max = 0;
  for (let i = 1; i < count; i++) {
    const value = longs[i] as bigint;
    if (value < (longs[min] as bigint)) min = i;
    if (value > (longs[max] as bigint)) max = i;
  }
  return [longs[min] as bigint, longs[max] as bigint];
}

function floatBounds({ view, end, width }: Values): Bounds {
  let min = Infinity;
  let max = -Infinity;
  for (let at = 0; at < end; at += width) {
    const value = width === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
    if (value < min) min = value;
    if (value > max) max = value;
  }
  // The format asks that a zero bound take in both zeros.
  return [min === 0 ? -0 : min, max === 0 ? 0 : max];
}

function int128Bounds({ view, end }: Values): Bounds {
  const compare = (a: number, b: number) =>
    view.getInt32(a) - view.getInt32(b) ||
    view.getUint32(a + 4) - view.getUint32(b + 4) ||
    view.getUint32(a + 8) - view.getUint32(b + 8) ||
    view.getUint32(a + 12) - view.getUint32(b + 12);
  let min = 0;
  let max = 0;
  for (let at = 16; at < end; at += 16) {
    if (compare(at, min) < 0) min = at;
    else if (compare(at, max) > 0) max = at;
  }
  const valueAt = (at: number) => (view.getBigInt64(at) << 64n) | view.getBigUint64(at + 8);
  return [valueAt(min), valueAt(max)];
}

function byteBounds({ bytes, view, end }: Values): Bounds {
  let min = 0;
  let max = 0;
  let lowest = leadOf(view, 0);
  let highest = lowest;
  for (let at = 0; at < end; at += 4 + view.getInt32(at, true)) {
    const lead = leadOf(view, at);
    if (lead <= lowest && compareBytes(view, at, min) < 0) [min, lowest] = [at, lead];
    else if (lead >= highest && compareBytes(view, at, max) > 0) [max, highest] = [at, lead];
  }
  // One byte more than a bound holds tells the footer that it was cut.
  const valueAt = (at: number) =>
    Buffer.from(bytes.subarray(at + 4, at + 4 + Math.min(view.getInt32(at, true), BOUND_BYTES + 1)));
  return [valueAt(min), valueAt(max)];
}

/** The first three bytes, padded with zeros. They settle most comparisons in one step. */
function leadOf(view: DataView, at: number): number {
  return (view.getInt32(at + 4) >>> 8) & ~(0xffffff >> (8 * Math.min(view.getInt32(at, true), 3)));
}

function compareBytes(view: DataView, a: number, b: number): number {
  const lengthA = view.getInt32(a, true);
  const lengthB = view.getInt32(b, true);
  const shared = Math.min(lengthA, lengthB, BOUND_BYTES + 1);
  for (let i = 4; i < 4 + shared; i++) {
    const difference = view.getUint8(a + i) - view.getUint8(b + i);
    if (difference !== 0) return difference;
  }
  return lengthA - lengthB;
}
