import { Bytes } from "../../data/parquet/values.ts";
import { BATCH_ROWS } from "../../data/parquet/writer.ts";

// A packet is its length (3 bytes), its number and its body. A body of the greatest length goes on in the next packet.

const HEADER = 4;
const CONTINUED = 0xffffff;
/** So few rows stay in the CPU's nearest cache from one column to the next. */
const ENOUGH_ROWS = 200;
const ENOUGH_BYTES = 256 * 2 ** 10;

/** Rows in the binary protocol. `bytes` has room past the last, and is overwritten by the next batch. */
export interface RowBatch {
  bytes: Buffer;
  view: DataView;
  count: number;
  /** Where each row's bitmap of NULLs is. Its values follow that. */
  starts: Int32Array;
  /** How many bytes the rows came in. */
  size: number;
}

/** Cuts the answer to a prepared statement into batches of rows, with no object or call for a row. */
export class RowPackets {
  /** Until the columns have come, no packet is a row. */
  rowsDue = false;
  readonly #onRows: (batch: RowBatch) => void;
  readonly #onOther: (packet: Buffer) => void;
  readonly #held = new Bytes();
  readonly #starts = new Int32Array(BATCH_ROWS);
  #count = 0;
  /** Where the next packet begins. */
  #next = 0;

  /** `onOther` gets each packet that is no row, with its header, after all the rows before it. */
  constructor(onRows: (batch: RowBatch) => void, onOther: (packet: Buffer) => void) {
    this.#onRows = onRows;
    this.#onOther = onOther;
  }

  /** `chunk` is not kept. */
  add(chunk: Buffer): void {
    const held = this.#held;
    held.append(chunk);
    for (;;) {
      if (this.rowsDue) this.#notePlainRows();
      if (this.#count === BATCH_ROWS) this.#flush();
      else if (!this.#takePacket()) break;
    }
    if (this.#count < ENOUGH_ROWS && this.#next < ENOUGH_BYTES) return;
    this.#flush();
    const rest = held.bytes.subarray(this.#next, held.end);
    held.clear();
    held.append(rest);
    this.#next = 0;
  }

  #notePlainRows(): void {
    const { view, end } = this.#held;
    const starts = this.#starts;
    let at = this.#next;
    let count = this.#count;
    while (count < BATCH_ROWS && at + HEADER < end) {
      const length = view.getInt32(at, true) & CONTINUED;
      if (length === CONTINUED || at + HEADER + length > end || view.getUint8(at + HEADER) !== 0) break;
      starts[count++] = at + HEADER + 1;
      at += HEADER + length;
    }
    this.#next = at;
    this.#count = count;
  }

  /** Takes a packet of any kind and size. False if some of it is yet to come. */
  #takePacket(): boolean {
    const { bytes, end } = this.#held;
    const first = this.#next;
    const bodies: [start: number, end: number][] = [];
    let at = first;
    for (let length = CONTINUED; length === CONTINUED; at += HEADER + length) {
      if (at + HEADER > end) return false;
      length = bytes.readUIntLE(at, 3);
      bodies.push([at + HEADER, at + HEADER + length]);
    }
    if (at > end) return false;
    if (this.rowsDue && bytes[first + HEADER] === 0) {
      for (const [i, body] of bodies.entries()) bytes.copyWithin(first + HEADER + i * CONTINUED, ...body);
      this.#starts[this.#count++] = first + HEADER + 1;
    } else {
      this.#flush();
      this.#onOther(Buffer.from(bytes.subarray(first, at)));
    }
    this.#next = at;
    return true;
  }

  #flush(): void {
    const [{ bytes, view }, starts, count] = [this.#held, this.#starts, this.#count];
    this.#count = 0;
    if (count > 0) this.#onRows({ bytes, view, count, starts, size: this.#next - (starts[0] as number) + HEADER + 1 });
  }
}
