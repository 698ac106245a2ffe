import type { ColumnWriter } from "../../data/parquet/column.ts";
import { BATCH_ROWS, type PartWriter } from "../../data/parquet/writer.ts";
import type { Column } from "../../data/types.ts";
import { type Decoder, decoderFor } from "./decoders.ts";
import type { Field, RowReceiver } from "./driver.ts";
import type { RowBatch } from "./packets.ts";

/**
 * Turns binary-protocol rows into Parquet pages. It takes one column of a batch at a time, so that each type is one
 * tight loop, which V8 compiles once for all tables.
 */
export class RowDecoder implements RowReceiver {
  zeroDates = 0;
  readonly #columns: Column[];
  readonly #writer: PartWriter;
  readonly #onBatch: (rows: number, bytes: number) => void;
  #decoders: Decoder[] = [];
  #anyNull = new Uint8Array(0);
  #allNull = new Uint8Array(0);

  /** For each row: where its next value is. */
  readonly #cursors = new Int32Array(BATCH_ROWS);
  /** For a column with NULLs: the row of each cell, and that row's cursor. */
  readonly #someRows = new Int32Array(BATCH_ROWS);
  readonly #someCursors = new Int32Array(BATCH_ROWS);

  constructor(columns: Column[], writer: PartWriter, onBatch: (rows: number, bytes: number) => void) {
    this.#columns = columns;
    this.#writer = writer;
    this.#onBatch = onBatch;
  }

  start(fields: Field[]): void {
    this.#decoders = this.#columns.map((column, i) => decoderFor(fields[i], column));
    this.#anyNull = new Uint8Array((fields.length + 9) >> 3);
    this.#allNull = this.#anyNull.slice();
  }

  rows(batch: RowBatch): void {
    for (let byte = 0; byte < this.#anyNull.length; byte++) this.#surveyNulls(batch, byte);
    for (let column = 0; column < this.#decoders.length; column++) this.#decode(batch, column);
    this.#writer.added(batch.count);
    this.#onBatch(batch.count, batch.size);
  }

  /** Notes for eight columns whether any row is NULL there, and whether all are. Leaves the cursors past that byte. */
  #surveyNulls({ bytes, starts, count }: RowBatch, byte: number): void {
    const cursors = this.#cursors;
    let any = 0;
    let all = 0xff;
    for (let row = 0; row < count; row++) {
      const at = (starts[row] as number) + byte;
      cursors[row] = at + 1;
      any |= bytes[at] as number;
      all &= bytes[at] as number;
    }
    this.#anyNull[byte] = any;
    this.#allNull[byte] = all;
  }

  #decode(batch: RowBatch, column: number): void {
    const { values, present, element } = this.#writer.columns[column] as ColumnWriter;
    const { pageRows } = this.#writer;
    // The bitmap's first two bits are reserved.
    const byte = (column + 2) >> 3;
    const bit = 1 << ((column + 2) & 7);
    if ((this.#allNull[byte] as number) & bit) return;
    const full = ((this.#anyNull[byte] as number) & bit) === 0;
    if (full) setBits(present, pageRows, pageRows + batch.count);
    const count = full ? batch.count : this.#select(batch, byte, bit, present);
    const drop = (cell: number, reason?: string) => {
      const row = full ? cell : (this.#someRows[cell] as number);
      clearBit(present, pageRows + row);
      if (reason === undefined) this.zeroDates++;
      else this.#writer.flaw(row, element.name, reason);
    };
    const cursors = full ? this.#cursors : this.#someCursors;
    values.reserve(count * values.width);
    (this.#decoders[column] as Decoder)({ bytes: batch.bytes, view: batch.view, count, cursors, drop }, values);
    if (!full) this.#restoreCursors(count);
  }

  /** Finds the rows that have a value in a column with NULLs, and marks them in `present`. */
  #select({ bytes, starts, count: rows }: RowBatch, byte: number, bit: number, present: Uint8Array): number {
    const [someRows, someCursors, cursors] = [this.#someRows, this.#someCursors, this.#cursors];
    const { pageRows } = this.#writer;
    let count = 0;
    for (let row = 0; row < rows; row++) {
      someRows[count] = row;
      count += ((bytes[(starts[row] as number) + byte] as number) & bit) === 0 ? 1 : 0;
    }
    for (let cell = 0; cell < count; cell++) {
      const row = someRows[cell] as number;
      setBit(present, pageRows + row);
      someCursors[cell] = cursors[row] as number;
    }
    return count;
  }

  #restoreCursors(count: number): void {
    const [someRows, someCursors, cursors] = [this.#someRows, this.#someCursors, this.#cursors];
    for (let cell = 0; cell < count; cell++) cursors[someRows[cell] as number] = someCursors[cell] as number;
  }
}

function clearBit(bitmap: Uint8Array, bit: number): void {
  bitmap[bit >> 3] = (bitmap[bit >> 3] as number) & ~(1 << (bit & 7));
}

function setBit(bitmap: Uint8Array, bit: number): void {
  bitmap[bit >> 3] = (bitmap[bit >> 3] as number) | (1 << (bit & 7));
}

function setBits(bitmap: Uint8Array, from: number, to: number): void {
  let bit = from;
  for (; bit < to && bit & 7; bit++) setBit(bitmap, bit);
  for (; bit + 8 <= to; bit += 8) bitmap[bit >> 3] = 0xff;
  for (; bit < to; bit++) setBit(bitmap, bit);
}
