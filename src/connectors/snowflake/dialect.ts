import { isNumeral } from "../../data/sql-syntax.ts";
import type { Type } from "../../data/types.ts";
import type { Dialect } from "../contract.ts";
import { matchedBy } from "../ledger.ts";
import { twinOf } from "../sql/statements.ts";
import { collationOf } from "./catalog.ts";
import { checksums } from "./checksums.ts";
import { canWiden, schemaDdl, tableDdl, widenByHand } from "./ddl.ts";
import { limits, misfit } from "./limits.ts";
import { escapeText, quote, schemaSql, storedName, text } from "./names.ts";
import { declared, ENGINE, forValues } from "./types.ts";

/** Every table is named with its database, since a session's current one may not exist yet, or may change. */
export function dialectIn(database: string | undefined): Dialect {
  const dialect: Dialect = {
    engine: ENGINE,
    quote,
    escape: escapeText,
    literal,
    backslashEscapes: true,
    doubleQuotes: "name",
    dollarQuotes: true,
    lineComments: ["--", "//"],
    storedName,
    tableName: ({ schema, name }) => `${schemaSql(schema, database)}.${quote(name)}`,
    clock: "TO_VARCHAR(SYSDATE(), 'YYYY-MM-DD HH24:MI:SS.FF6')",
    column({ name, type, nullable, comment, native }) {
      const kept = native?.engine === ENGINE ? declared(native.ddl) : undefined;
      return { name: storedName(name), nullable, comment, ...(kept ?? forValues(type)) };
    },
    declared,
    canWiden,
    widenByHand: (from, to, table) => widenByHand(dialect, from, to, table),
    ddl: (table, changes) => [
      ...(changes.some(({ op }) => op === "create") ? schemaDdl(table.schema, table.details?.lacks, database) : []),
      ...changes.flatMap((change) => tableDdl(dialect, table, change)),
    ],
    refusal({ table, action }) {
      const isLoose = (name: string) => !/^(utf8|bin|)$/i.test(collationOf(table, twinOf(table, name).name) ?? "");
      const loose = matchedBy(action).find(isLoose);
      if (!loose) return undefined;
      return {
        reason: `\`${loose}\` has a collation under which different texts are equal, so rows would be mistaken for each other`,
        hint: "match on columns that have no collation",
      };
    },
    limits,
    misfit,
    checksums,
  };
  return dialect;
}

function literal(value: string, type: Type): string {
  if (type.kind === "text") return text(value);
  if (type.kind === "binary") return `TO_BINARY(${text(value)}, 'HEX')`;
  if (type.kind === "int" && isNumeral(value)) return value.startsWith("-") ? `(${value})` : value;
  const made = forValues(type);
  return made.type.kind === "json" ? `PARSE_JSON(${text(value)})` : `CAST(${text(value)} AS ${made.native.ddl})`;
}
