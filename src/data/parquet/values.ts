import type { ColumnMetaData, SchemaElement } from "./footer.ts";

export type Physical = Exclude<ColumnMetaData["type"], "INT96">;

/** Bytes a value. Byte arrays carry their own length, and booleans are words until their page is packed. */
const WIDTHS: Record<Physical, number> = {
  BOOLEAN: 4,
  INT32: 4,
  FLOAT: 4,
  INT64: 8,
  DOUBLE: 8,
  FIXED_LEN_BYTE_ARRAY: 16,
  BYTE_ARRAY: 0,
};

/** Room past the last value, so that it can be read a whole word at a time. */
const SLACK = 8;
const RELEASED_BYTES = 8 * 2 ** 20;
const KEPT_BYTES = 32 * 2 ** 20;

/** A buffer that grows, and is used again: fresh memory costs more than filling it does. */
export class Bytes {
  bytes = Buffer.alloc(SLACK);
  view = viewOf(this.bytes);
  end = 0;

  get filled(): Buffer {
    return this.bytes.subarray(0, this.end);
  }

  reserve(more: number): void {
    const needed = this.end + more + SLACK;
    if (needed <= this.bytes.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(needed, 2 * this.bytes.length));
    this.bytes.copy(grown, 0, 0, this.end);
    this.#use(grown);
  }

  append(piece: Uint8Array): void {
    this.reserve(piece.length);
    this.bytes.set(piece, this.end);
    this.end += piece.length;
  }

  clear(): void {
    this.end = 0;
    // One huge value must not leave its room behind.
    if (this.bytes.length > KEPT_BYTES) this.#use(Buffer.alloc(SLACK));
  }

  /** Memory that has lived long waits for a full garbage collection. Handed to a new owner, it goes with the next. */
  release(): void {
    const { buffer } = this.bytes;
    this.end = 0;
    this.#use(Buffer.alloc(SLACK));
    if (buffer.byteLength > RELEASED_BYTES) structuredClone(buffer, { transfer: [buffer] });
  }

  #use(bytes: Buffer<ArrayBuffer>): void {
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }
}

/** Values end to end, in Parquet's PLAIN encoding. Whoever adds some calls `reserve`, then moves `count` and `end`. */
export class Values extends Bytes {
  readonly physical: Physical;
  readonly width: number;
  count = 0;

  constructor({ type }: SchemaElement) {
    super();
    this.physical = type as Physical;
    this.width = WIDTHS[this.physical];
  }

  override clear(): void {
    super.clear();
    this.count = 0;
  }
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
