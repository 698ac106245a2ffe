import { createReadStream, createWriteStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createUnzip } from "node:zlib";
import { messageOf, PipeError } from "../../../data/errors.ts";
import type { Step } from "../../contract.ts";
import type { FileInfo, Store } from "../../store.ts";
import { download } from "../../stores/content.ts";
import { stampOf } from "../../stores/settle.ts";
import type { FileFormat } from "../../table.ts";
import { decoded, isUtf8 } from "../encoding.ts";
import { type Footer, readFooter } from "../footer.ts";
import { assertReadable, delimited, isDelimited, readName } from "../formats.ts";
import { lookOver, withLineFeeds } from "./line-ends.ts";
import { withWideDecimalsAsBytes } from "./parquet.ts";

/** A file as DuckDB can read it: on this machine and, if it is text, unpacked, in UTF-8 and with one kind of line end. */
export interface Copy {
  path: string;
  /** It is the file itself, and so outlasts the step. */
  inPlace: boolean;
  format: string;
  /** Its first bytes. */
  head: Buffer;
  /** For text, the most bytes that a row may have. */
  longest: number;
  /** For Parquet, the footer as its writer made it. */
  footer?: Footer;
}

type Filter = (chunks: AsyncIterable<Buffer>) => AsyncIterable<Uint8Array>;

const AT_ONCE = 8;
const HEAD_BYTES = 2 ** 20;
const CHUNK = { highWaterMark: 2 ** 20 };

/** The copies that one step has made. A local file that needs no change is its own copy. */
export class Copies {
  readonly #store: Store;
  readonly #step: Step;
  readonly #made = new Map<string, string>();

  constructor(store: Store, step: Step) {
    this.#store = store;
    this.#step = step;
  }

  async pathsOf({ files, inPlace }: { files: FileInfo[]; inPlace?: string[] }, options: FileFormat): Promise<string[]> {
    if (inPlace) return inPlace;
    const missing = files.filter((file) => !this.#made.has(keyOf(file, options)));
    for await (const _ of this.each(missing, options));
    return files.map((file) => this.#made.get(keyOf(file, options)) as string);
  }

  /** Copies a few at a time, in order. */
  async *each(files: FileInfo[], options: FileFormat): AsyncIterable<[FileInfo, Copy]> {
    for (let at = 0; at < files.length; at += AT_ONCE) {
      this.#step.signal.throwIfAborted();
      const some = files.slice(at, at + AT_ONCE);
      const copies = await Promise.allSettled(some.map((file) => this.#make(file, options)));
      for (const [i, copy] of copies.entries()) {
        if (copy.status === "rejected") throw copy.reason;
        yield [some[i] as FileInfo, copy.value];
      }
    }
  }

  async #make(file: FileInfo, options: FileFormat): Promise<Copy> {
    assertReadable(file.path);
    const original = await this.#fetch(file);
    try {
      const copy = await this.#prepare(original, options.format ?? readName(file.path).format, file, options);
      this.#made.set(keyOf(file, options), copy.path);
      return { ...copy, inPlace: copy.path === this.#store.local?.(file.path) };
    } catch (cause) {
      this.#step.signal.throwIfAborted();
      if (cause instanceof PipeError) throw cause;
      const hint = "check that the file is whole, and that `format` and `encoding` fit it";
      throw new PipeError(`${file.path} cannot be read: ${messageOf(cause)}`, { hint, cause });
    }
  }

  async #fetch({ path }: FileInfo): Promise<string> {
    const local = this.#store.local?.(path);
    // In a glob DuckDB takes a backslash for a slash.
    if (local && !(path.includes("\\") && /[[*?]/.test(local))) return local;
    const copy = this.#step.scratch.path();
    await download(this.#store, path, copy);
    return copy;
  }

  async #prepare(original: string, named: string | undefined, file: FileInfo, options: FileFormat) {
    let [path, head] = [original, await headOf(original)];
    const starts = (hex: string) => head.toString("hex", 0, hex.length / 2) === hex;
    const apply = async (filter: Filter | NodeJS.ReadWriteStream) => {
      const to = this.#step.scratch.path();
      await pipeline(createReadStream(path, CHUNK), filter as Filter, createWriteStream(to), {
        signal: this.#step.signal,
      });
      [path, head] = [to, await headOf(to)];
    };

    // DuckDB unpacks too, but takes a file that was cut short for a whole one.
    if (starts("1f8b") || readName(file.path).compression === "zlib") await apply(createUnzip({ chunkSize: 2 ** 18 }));
    else if (starts("28b52ffd")) await apply(unzstd);
    if (named === "parquet" || (named === undefined && starts("50415231"))) {
      const footer = await readFooter(path);
      return {
        path: await withWideDecimalsAsBytes(footer, this.#step.scratch),
        format: "parquet",
        head,
        longest: 0,
        footer,
      };
    }

    const marked = starts("fffe") ? "utf-16le" : starts("feff") ? "utf-16be" : starts("efbbbf") ? "utf-8" : undefined;
    const format = () => textFormat(options.format, named, head);
    // DuckDB passes over the mark of UTF-8 in a delimited file only.
    const plain = marked ? marked === "utf-8" && isDelimited({ format: format() }) : isUtf8(options.encoding);
    if (!plain) await apply(decoded(marked ?? options.encoding ?? "utf-8"));
    if (format() === "json") return { path, format: "json", head, longest: (await stat(path)).size };

    const { quote, delimiter } = delimited({
      ...options,
      format: format(),
      ...(format() === "jsonl" && { quote: "" }),
    });
    const { mixed, longest } = await lookOver(head.length < HEAD_BYTES ? [head] : createReadStream(path, CHUNK), quote);
    if (mixed) await apply(withLineFeeds(quote, options.delimiter ? delimiter : ",;\t|"));
    return { path, format: format(), head, longest };
  }
}

function keyOf(file: FileInfo, { format, encoding, quote, delimiter }: FileFormat): string {
  return JSON.stringify([file.path, stampOf(file), format, encoding, quote, delimiter]);
}

/** `.txt`, or no extension at all, may be Hive's text or CSV. An array is JSON under either name. */
function textFormat(stated: string | undefined, named: string | undefined, head: Buffer): string {
  if (named === "jsonl" && /^\ufeff?\s*\[\s*[{\]]/.test(head.toString("utf8", 0, 1024))) return "json";
  if (named !== undefined && named !== "ddl" && (stated || named !== "text")) return named;
  return head.includes(1) ? "text" : "csv";
}

async function headOf(path: string): Promise<Buffer> {
  const handle = await open(path);
  try {
    const length = Math.min(HEAD_BYTES, (await handle.stat()).size);
    return (await handle.read(Buffer.alloc(length), 0, length, 0)).buffer;
  } finally {
    await handle.close();
  }
}

async function* unzstd(chunks: AsyncIterable<Buffer>): AsyncIterable<Uint8Array> {
  const { Decompress } = await import("fzstd");
  const ready: Uint8Array[] = [];
  const stream = new Decompress((bytes) => ready.push(bytes.slice()));
  for await (const chunk of chunks) {
    // A little at a time, since a few bytes may stand for many.
    for (let at = 0; at < chunk.length; at += 2 ** 14) {
      stream.push(chunk.subarray(at, at + 2 ** 14));
      yield* ready.splice(0);
    }
  }
  stream.push(new Uint8Array(), true);
  yield* ready;
}
