// All that pipe knows of mysql2's and Node's internals. The version of mysql2 is pinned for it.
import { connect, type Socket } from "node:net";
import type { Connection, FieldPacket } from "mysql2";
import { type RowBatch, RowPackets } from "./packets.ts";

/** A result column, as the protocol describes it. */
export interface Field {
  name: string;
  /** Empty for an expression. */
  orgTable: string;
  columnType: number;
  columnLength: number;
  characterSet: number;
  decimals: number;
  flags: number;
  extendedTypeName?: string;
  extendedFormat?: string;
}

export const BINARY_CHARSET = 63;
export const FLAG = { notNull: 1, unsigned: 32, enum: 256, set: 2048 };
export const WIRE = {
  tiny: 1,
  short: 2,
  long: 3,
  float: 4,
  double: 5,
  null: 6,
  timestamp: 7,
  longLong: 8,
  medium: 9,
  date: 10,
  time: 11,
  datetime: 12,
  year: 13,
  bit: 16,
  vector: 242,
  json: 245,
  decimal: 246,
  blob: 252,
  geometry: 255,
};

export interface RowReceiver {
  start(fields: Field[]): void;
  rows(batch: RowBatch): void;
}

interface Internals {
  sequenceId: number;
  stream: Socket;
  packetParser: { execute(chunk: Buffer): void };
}

interface Statement {
  columns: FieldPacket[];
  execute(values: [], done: (error: Error | null) => void): NodeJS.EventEmitter;
  close(): void;
}

/** Every socket reads into this, since a fresh buffer for each read costs more than the read. */
const RECEIVED = Buffer.allocUnsafeSlow(128 * 2 ** 10);
/** The sockets whose bytes go past mysql2, which keeps what it is given and so must get a copy. */
const streaming = new WeakSet<Socket>();

/** A socket whose TLS is verified against `host`. For an IP address Node would otherwise check the name "localhost". */
export function openSocket(host: string, port: number): Socket {
  const callback = (length: number) => {
    const chunk = RECEIVED.subarray(0, length);
    socket.emit("data", streaming.has(socket) ? chunk : Buffer.from(chunk));
    return true;
  };
  const onread = { buffer: RECEIVED, callback };
  const socket = connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000, onread });
  return Object.assign(socket, { _host: host });
}

export function asFields(fields: FieldPacket[]): Field[] {
  return fields as unknown as Field[];
}

/** The columns of a query, which is not run. */
export async function preparedFields(connection: Connection, sql: string): Promise<Field[]> {
  const statement = await prepare(connection, sql);
  statement.close();
  return asFields(statement.columns);
}

/**
 * Runs a query and hands its rows straight to `receiver`, past mysql2's commands and parsers. Returns the count
 * of warnings. If `receiver` throws, the connection is of no more use.
 */
export async function streamRows(connection: Connection, sql: string, receiver: RowReceiver): Promise<number> {
  const statement = await prepare(connection, sql);
  const internals = connection as unknown as Internals;
  const { packetParser, stream } = internals;
  let fields: Field[] | undefined;
  let warnings = 0;
  const passOn = (packet: Buffer) => {
    // The packets that end the columns and the rows start with 254.
    if (packet[4] === 254) warnings = packet.readUInt16LE(5);
    internals.sequenceId = packet[3] as number;
    packetParser.execute(packet);
    if (packets.rowsDue || !fields) return;
    receiver.start(fields);
    packets.rowsDue = true;
  };
  const packets = new RowPackets((batch) => receiver.rows(batch), passOn);
  await new Promise<void>((resolve, reject) => {
    const execute = (chunk: Buffer) => {
      try {
        packets.add(chunk);
      } catch (error) {
        internals.packetParser = { execute() {} };
        reject(error);
      }
    };
    internals.packetParser = { execute };
    streaming.add(stream);
    const command = statement.execute([], (error) => {
      streaming.delete(stream);
      internals.packetParser = packetParser;
      if (error) reject(error);
      else resolve();
    });
    Object.assign(command, { buildParserFromFields: () => Object });
    command.once("fields", (described: Field[]) => {
      fields = described;
    });
  });
  statement.close();
  return warnings;
}

function prepare(connection: Connection, sql: string): Promise<Statement> {
  return new Promise((resolve, reject) => {
    connection.prepare(sql, (error, statement) => (error ? reject(error) : resolve(statement as unknown as Statement)));
  });
}
