import { appendFileSync, closeSync, openSync, writevSync } from "node:fs";
import { messageOf, PipeError } from "../errors.ts";
import { type Flaw, PART_BYTES, type Part } from "../parts.ts";
import type { Scratch } from "../scratch.ts";
import type { Column } from "../types.ts";
import { ColumnWriter, PAGE_ROWS } from "./column.ts";
import { totalLength } from "./encodings.ts";
import { footer, MAGIC, type RowGroup, schemaElement } from "./footer.ts";
import { Bytes } from "./values.ts";

/** The most rows that one call of `added` may bring. */
export const BATCH_ROWS = 4096;

/** The open pages of all columns together: small enough to be encoded while they are still in the CPU's cache. */
const PAGES_BYTES = 2 * 2 ** 20;
const PAGE_BYTES_A_COLUMN = 8 * 2 ** 10;
const GROUP_ROWS = 2 ** 20;

/**
 * Writes flat rows as parts, with no object for a row or a value. The caller fills each column's `values` and
 * `present`, and then says how many rows it has `added`.
 */
export class PartWriter {
  readonly columns: ColumnWriter[];
  /** The rows in the open pages, and so the index in `present` of the next one. */
  pageRows = 0;
  readonly #scratch: Pick<Scratch, "path">;
  readonly #groupBytes: number;
  readonly #parts: Part[] = [];
  readonly #closed = new Bytes();
  #indexes = new Int32Array(0);
  #groupRows = 0;
  #groups: RowGroup[] = [];
  #flaws: Flaw[] = [];
  #part: Part | undefined;

  /** A row group stays in memory, compressed, until it has `groupBytes`. */
  constructor(columns: Column[], scratch: Pick<Scratch, "path">, groupBytes: number) {
    this.columns = columns.map((column) => new ColumnWriter(schemaElement(column), this.#closed));
    this.#scratch = scratch;
    this.#groupBytes = groupBytes;
  }

  /** `row` counts from the first row that is yet to be `added`. */
  flaw(row: number, column: string, reason: string): void {
    this.#flaws.push({ row: (this.#part?.rows ?? 0) + this.#groupRows + this.pageRows + row, column, reason });
  }

  added(rows: number): void {
    this.pageRows += rows;
    const open = this.columns.reduce((sum, { values }) => sum + values.end, 0);
    const room = Math.max(PAGES_BYTES, PAGE_BYTES_A_COLUMN * this.columns.length);
    if (open < room && this.pageRows + BATCH_ROWS <= PAGE_ROWS) return;
    // Memory that is set aside costs nothing until it is filled, and growing by steps would fill it twice.
    if (this.#groupRows === 0) this.#closed.reserve(this.#groupBytes + room);
    this.#closePages();
    const held = this.columns.reduce((sum, column) => sum + column.heldBytes, 0);
    if (held >= this.#groupBytes || this.#groupRows >= GROUP_ROWS) this.#closeGroup();
    if (this.#part && this.#part.bytes >= PART_BYTES) this.#closePart();
  }

  finish(): Part[] {
    this.#closePages();
    this.#closeGroup();
    this.#closePart();
    this.#closed.release();
    return this.#parts;
  }

  #closePages(): void {
    if (this.pageRows === 0) return;
    if (this.#indexes.length < this.pageRows) this.#indexes = new Int32Array(this.pageRows);
    for (const column of this.columns) column.closePage(this.pageRows, this.#indexes);
    this.#groupRows += this.pageRows;
    this.pageRows = 0;
  }

  #closeGroup(): void {
    if (this.#groupRows === 0) return;
    const head = this.#part ? [] : [MAGIC];
    this.#part ??= { path: this.#scratch.path(".parquet"), rows: 0, bytes: 0 };
    const start = this.#part.bytes + totalLength(head);
    let offset = start;
    const chunks = this.columns.map((column) => {
      const chunk = column.closeChunk(offset);
      offset += Number(chunk.metadata.total_compressed_size);
      return chunk;
    });
    append(this.#part, [...head, ...chunks.flatMap(({ pieces }) => pieces)]);
    this.#closed.clear();
    this.#groups.push({
      columns: chunks.map(({ metadata }) => ({ file_offset: 0n, meta_data: metadata })),
      num_rows: BigInt(this.#groupRows),
      file_offset: BigInt(start),
      total_byte_size: chunks.reduce((sum, { metadata }) => sum + metadata.total_uncompressed_size, 0n),
      total_compressed_size: BigInt(offset - start),
    });
    this.#part.rows += this.#groupRows;
    this.#groupRows = 0;
  }

  #closePart(): void {
    if (!this.#part) return;
    const schema = this.columns.map(({ element }) => element);
    append(this.#part, footer(schema, this.#groups));
    this.#parts.push(this.#flaws.length > 0 ? { ...this.#part, flaws: this.#flaws } : this.#part);
    this.#part = undefined;
    this.#groups = [];
    this.#flaws = [];
  }
}

/** The file is open only for the call, so a writer that is given up holds nothing. */
function append(part: Part, pieces: Uint8Array[]): void {
  try {
    const file = openSync(part.path, "a", 0o600);
    try {
      const written = writevSync(file, pieces);
      // A short write gives no reason. Writing the rest either succeeds or does.
      if (written < totalLength(pieces)) appendFileSync(file, Buffer.concat(pieces).subarray(written));
    } finally {
      closeSync(file);
    }
  } catch (error) {
    throw new PipeError(`cannot write the scratch file ${part.path}: ${messageOf(error)}`, { cause: error });
  }
  part.bytes += totalLength(pieces);
}
