import { type Bounds, statistics, widened } from "./bounds.ts";
import { Dictionary } from "./dictionary.ts";
import { bitPacked, definitionLevels, dictionaryIndexes, snappyBlock, totalLength } from "./encodings.ts";
import { type ColumnMetaData, type PageHeader, pageHeader, type SchemaElement } from "./footer.ts";
import { type Bytes, Values } from "./values.ts";

export const PAGE_ROWS = 2 ** 16;

/** After a page that snappy shrinks by less than this share, so many pages are not worth its time. */
const LEAST_SAVED = 0.1;
const RESTING_PAGES = 7;
/** A column that was too varied for a dictionary is tried again once in so many row groups. */
const GROUPS_A_TRY = 8;

type Encoding = ColumnMetaData["encodings"][number];

/** One column of a row group that is being written: its open page, and the compressed pages before it. */
export class ColumnWriter {
  readonly element: SchemaElement;
  /** The open page's values, without its NULLs. */
  readonly values: Values;
  /** A bit for each row of the open page, set where it has a value. */
  readonly present = new Uint8Array(PAGE_ROWS / 8);
  readonly #closed: Bytes;
  #chunk: Chunk;
  #resting = 0;
  #groups = 0;

  /** `closed` takes the closed pages of all the columns, and is the caller's to clear after a row group. */
  constructor(element: SchemaElement, closed: Bytes) {
    this.element = element;
    this.#closed = closed;
    this.values = new Values(element);
    this.#chunk = this.#newChunk(new Values(element));
  }

  /** The memory that the row group's closed pages take. */
  get heldBytes(): number {
    return this.#chunk.storedBytes + this.#chunk.dictionary.bytes;
  }

  /** `indexes` is room to work in, for a page of values. */
  closePage(rows: number, indexes: Int32Array): void {
    const { values, present } = this;
    const chunk = this.#chunk;
    const [encoding, encoded] = this.#encode(indexes);
    const data_page_header = {
      num_values: rows,
      encoding,
      definition_level_encoding: "RLE",
      repetition_level_encoding: "RLE",
    } as const;
    const levels = definitionLevels(present, rows, values.count);
    const page = this.#page({ type: "DATA_PAGE", data_page_header }, [levels, encoded], this.#resting === 0);
    if (this.#resting > 0) this.#resting--;
    else if (totalLength(page) > (1 - LEAST_SAVED) * (levels.length + encoded.length)) this.#resting = RESTING_PAGES;
    const start = this.#closed.end;
    for (const piece of page) this.#closed.append(piece);
    chunk.pages.push([start, this.#closed.end]);
    chunk.encodings.add(encoding);
    chunk.rows += rows;
    chunk.nulls += rows - values.count;
    present.fill(0, 0, Math.ceil(rows / 8));
    values.clear();
  }

  /** The row group's bytes for this column, to be written at `offset` before another page is closed. */
  closeChunk(offset: number): { pieces: Uint8Array[]; metadata: ColumnMetaData } {
    const chunk = this.#chunk;
    const { entries } = chunk.dictionary;
    const dictionary_page_header = { num_values: entries.count, encoding: "PLAIN_DICTIONARY" } as const;
    const dictionary =
      entries.count === 0 ? [] : this.#page({ type: "DICTIONARY_PAGE", dictionary_page_header }, [plain(entries)]);
    const metadata: ColumnMetaData = {
      type: this.values.physical,
      encodings: [...chunk.encodings],
      path_in_schema: [this.element.name],
      codec: "SNAPPY",
      num_values: BigInt(chunk.rows),
      total_uncompressed_size: BigInt(chunk.plainBytes),
      total_compressed_size: BigInt(chunk.storedBytes),
      data_page_offset: BigInt(offset + totalLength(dictionary)),
      dictionary_page_offset: entries.count === 0 ? undefined : BigInt(offset),
      statistics: { null_count: BigInt(chunk.nulls), ...statistics(widened(chunk.bounds, entries)) },
    };
    const tooVaried = entries.count === 0 && chunk.nulls < chunk.rows;
    this.#chunk = this.#newChunk(entries);
    if (++this.#groups % GROUPS_A_TRY !== 0 && tooVaried) this.#chunk.repetitive = false;
    const pages = chunk.pages.map(([start, end]) => this.#closed.bytes.subarray(start, end));
    return { pieces: [...dictionary, ...pages], metadata };
  }

  #encode(indexes: Int32Array): [Encoding, Uint8Array] {
    const { values } = this;
    const chunk = this.#chunk;
    const { entries } = chunk.dictionary;
    if (chunk.repetitive) chunk.repetitive = chunk.dictionary.index(values, indexes);
    // Readers take plain pages after indexed ones, but not all take them the other way round.
    chunk.repetitive &&= entries.count > 0;
    if (chunk.repetitive)
      return ["PLAIN_DICTIONARY", dictionaryIndexes(indexes.subarray(0, values.count), entries.count)];
    chunk.bounds = widened(chunk.bounds, values);
    return ["PLAIN", plain(values)];
  }

  #page(header: Omit<PageHeader, `${string}_size`>, body: Uint8Array[], squeeze = true): Uint8Array[] {
    const compressed = snappyBlock(body, squeeze);
    const sizes = { uncompressed_page_size: totalLength(body), compressed_page_size: totalLength(compressed) };
    // V8 would make a hidden class for each spread, and those stay until a full garbage collection.
    const head = pageHeader(Object.assign(header, sizes));
    this.#chunk.plainBytes += head.length + sizes.uncompressed_page_size;
    this.#chunk.storedBytes += head.length + sizes.compressed_page_size;
    return [head, ...compressed];
  }

  #newChunk(entries: Values): Chunk {
    return {
      pages: [],
      encodings: new Set(["RLE"]),
      dictionary: new Dictionary(entries),
      repetitive: this.values.physical !== "BOOLEAN",
      bounds: undefined,
      rows: 0,
      nulls: 0,
      plainBytes: 0,
      storedBytes: 0,
    };
  }
}

interface Chunk {
  pages: [start: number, end: number][];
  encodings: Set<Encoding>;
  dictionary: Dictionary;
  /** Every page so far is indexes into the dictionary. */
  repetitive: boolean;
  /** Of the plain pages. */
  bounds: Bounds | undefined;
  rows: number;
  nulls: number;
  plainBytes: number;
  storedBytes: number;
}

function plain({ physical, bytes, count, filled }: Values): Uint8Array {
  return physical === "BOOLEAN" ? bitPacked(new Int32Array(bytes.buffer, bytes.byteOffset, count), 1) : filled;
}
