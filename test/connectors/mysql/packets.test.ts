import fc from "fast-check";
import { expect, test } from "vitest";
import { RowPackets } from "../../../src/connectors/mysql/packets.ts";

const LONGEST = 0xffffff;
const END = Buffer.of(254, 0, 0, 2, 0);

function framed(body) {
  const pieces = [];
  for (let at = 0; at <= body.length; at += LONGEST) {
    const piece = body.subarray(at, at + LONGEST);
    const header = Buffer.alloc(4);
    header.writeUIntLE(piece.length, 0, 3);
    pieces.push(header, piece);
  }
  return Buffer.concat(pieces);
}

/** Sends the rows and the end in chunks of these sizes, through one buffer as a socket does. */
function received(rows, sizes) {
  const got = [];
  const packets = new RowPackets(
    ({ bytes, starts, count }) => {
      for (const at of starts.subarray(0, count))
        got.push(Buffer.from(bytes.subarray(at, at + rows[got.length].length)));
    },
    (packet) => got.push(packet),
  );
  packets.rowsDue = true;
  const stream = Buffer.concat([...rows.map((row) => framed(Buffer.concat([Buffer.of(0), row]))), framed(END)]);
  const room = Buffer.alloc(Math.max(...sizes));
  for (let at = 0, n = 0; at < stream.length; n++) {
    const length = stream.copy(room, 0, at, at + sizes[n % sizes.length]);
    packets.add(room.subarray(0, length));
    room.fill(0xff);
    at += length;
  }
  return got;
}

const isWhole = (got, rows) =>
  got.length === rows.length + 1 && [...rows, framed(END)].every((sent, i) => sent.equals(got[i]));

test("rows come whole, in order and before the end, wherever the stream is cut", () => {
  const rows = fc.array(fc.uint8Array({ minLength: 1, maxLength: 300 }).map(Buffer.from), { minLength: 1 });
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 70_000 })), {
    minLength: 1,
  });
  fc.assert(
    fc.property(rows, fc.constantFrom(1, 60, 900), sizes, (some, times, sizes) => {
      const all = Array(times).fill(some).flat();
      expect(isWhole(received(all, times > 60 ? [...sizes, 70_000] : sizes), all)).toBe(true);
    }),
    { seed: 8, numRuns: 60 },
  );
});

test.each([LONGEST - 2, LONGEST - 1, LONGEST, 2 * LONGEST - 1, 2 * LONGEST + 5])(
  "a row of %i bytes is joined from its packets",
  (length) => {
    const rows = [Buffer.of(1), Buffer.alloc(length, "seven 7"), Buffer.of(2)];
    expect(isWhole(received(rows, [2 ** 17]), rows)).toBe(true);
  },
);
