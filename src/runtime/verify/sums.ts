import { rowChecksum, rowLabel, type Spelling, spellingOf } from "../../connectors/sql/checksums.ts";
import { findNamed, TEXT, type Type, valueNamed } from "../../data/types.ts";
import type { Side } from "./sides.ts";
import type { Tally } from "./verdict.ts";

/** A column that both sides have, with the type in which they spell it alike. */
export interface Field {
  name: string;
  common: Type;
}

export const NO_ROWS: Tally = { rows: 0, checksum: "0" };

function spellingsOf(side: Side, fields: Field[]): Spelling[] {
  return fields.map(({ name, common }): Spelling => {
    const column = findNamed(side.columns, name);
    if (column) {
      const described = side.isTable ? { nullable: column.nullable, ddl: column.native?.ddl } : { nullable: true };
      const value = { sql: side.syntax.quote(column.name), type: column.type, ...described };
      return spellingOf(side.checksums, value, common);
    }
    const constant = valueNamed(side.constants, name);
    if (constant == null) return common.kind === "text" ? ["'-'", "'-'"] : ["'-'"];
    const value = { sql: side.syntax.literal(constant, common), type: common, nullable: false };
    return spellingOf(side.checksums, value, common);
  });
}

export function hashOf(side: Side, fields: Field[]): string {
  return fields.length === 0 ? "0" : rowChecksum(side.checksums, spellingsOf(side, fields));
}

/** The values of these fields as one text, in every engine the same. */
export function labelOf(side: Side, fields: Field[]): string {
  return rowLabel(side.checksums, spellingsOf(side, fields));
}

export function labelIn(side: Side, fields: Field[], labels: string[]): string {
  return `${labelOf(side, fields)} IN (${labels.map((label) => side.syntax.literal(label, TEXT)).join(", ")})`;
}

/** `day=2026-03-01/region=eu`, from a label. */
export function partitionName(fields: Field[], label: string): string {
  let rest = Buffer.from(`${label}|`);
  const next = (bytes = rest.indexOf("|")) => {
    const text = rest.toString("utf8", 0, bytes);
    rest = rest.subarray(bytes + 1);
    return text;
  };
  const pairs = fields.map(({ name, common }) => {
    const first = next();
    const value = common.kind === "text" ? next(first === "-" ? 1 : Number(first)) : first;
    return `${name}=${first === "-" ? "NULL" : value}`;
  });
  return pairs.join("/");
}

export interface Grouping {
  /** SQL for a row's group. Without it all rows are one, called "". */
  group?(side: Side): string;
  where?(side: Side): string | undefined;
}

/** Counts and checksums by group, worked out where the rows are. Shards add up. */
export async function tallies(sides: Side[], fields: Field[], { group, where }: Grouping): Promise<Map<string, Tally>> {
  const found = new Map<string, Tally>();
  for (const side of sides) {
    const list = `${hashOf(side, fields)} AS h${group ? `, ${group(side)} AS g` : ""}`;
    const rows = await side.ask(list, where?.(side), (relation) =>
      group
        ? `SELECT count(*) AS n, sum(h) AS s, g FROM ${relation} GROUP BY g`
        : `SELECT count(*) AS n, sum(h) AS s FROM ${relation}`,
    );
    for (const [count, sum, label] of rows) {
      if (Number(count) > 0)
        found.set(
          label ?? "",
          total([found.get(label ?? "") ?? NO_ROWS, { rows: Number(count), checksum: sum ?? "0" }]),
        );
    }
  }
  return found;
}

export function total(parts: Iterable<Tally>): Tally {
  return [...parts].reduce(
    (sum, { rows, checksum }) => ({ rows: sum.rows + rows, checksum: String(BigInt(sum.checksum) + BigInt(checksum)) }),
    NO_ROWS,
  );
}

/** The groups whose counts or checksums are not the same on both sides. */
export function differing(source: Map<string, Tally>, target: Map<string, Tally>): string[] {
  const same = (a = NO_ROWS, b = NO_ROWS) => a.rows === b.rows && a.checksum === b.checksum;
  return [...new Set([...source.keys(), ...target.keys()])].filter(
    (label) => !same(source.get(label), target.get(label)),
  );
}
