import type { Row } from "../../data/engine.ts";
import { groupedBy } from "../../data/groups.ts";
import { type Column, TEXT, type Type } from "../../data/types.ts";
import { isOwnTable } from "../sql/addresses.ts";
import type { Address, Table } from "../table.ts";
import type { Client } from "./client.ts";
import { charsetOf, type Details, INSTANT_MARK, KEY_INDEX } from "./details.ts";
import type { Server } from "./link.ts";
import { text } from "./syntax.ts";
import { ENGINE, fieldDdl, typeOf, unescaped } from "./types.ts";

const SYSTEM_SCHEMAS = ["information_schema", "mysql", "performance_schema", "sys"];

export async function listTables(client: Client, wanted: (schema: string) => boolean) {
  const all = await client.rows("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA");
  const schemas = all.map(([name]) => name ?? "").filter((name) => !SYSTEM_SCHEMAS.includes(name) && wanted(name));
  if (schemas.length === 0) return [];
  const rows = await client.rows(`SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES
    WHERE TABLE_SCHEMA IN (${schemas.map(text).join(", ")}) AND TABLE_TYPE NOT IN ('SEQUENCE', 'TEMPORARY') ORDER BY 1, 2`);
  return rows
    .map(([schema, name, kind]) => ({ schema: schema ?? "", name: name ?? "", view: kind === "VIEW" }))
    .filter(({ schema, name }) => schemas.includes(schema) && !isOwnTable(name));
}

/** The name as the server tells tables apart. */
export function storedAddress({ schema, name }: Address, { foldsNames }: Server): Address {
  return foldsNames ? { schema: schema.toLowerCase(), name: name.toLowerCase() } : { schema, name };
}

export function serverDetails({ mariadb, exactCollation }: Server): Details {
  return { flavour: mariadb ? "mariadb" : "mysql", exactCollation };
}

/** One round trip for each database. */
export async function describeTables(client: Client, addresses: Address[], as: "source" | "target") {
  const { server } = client;
  const id = (address: Address) => JSON.stringify(storedAddress(address, server));
  const found = new Map<string, Table>();
  for (const schema of new Set(addresses.map((address) => address.schema))) {
    const names = addresses.filter((address) => address.schema === schema).map(({ name }) => name);
    const [tables, ...rest] = await client.batch(catalogQueries(schema, names, server));
    const [columns, indexes, checks] = rest.map(({ rows }) => byFirstValue(rows));
    for (const row of tables?.rows ?? []) {
      const name = row[0] ?? "";
      const about = { columns: columns?.get(name), indexes: indexes?.get(name), checks: checks?.get(name) };
      const table = tableOf(row, about, server);
      found.set(id(table), as === "source" ? allowingZeroDates(table) : table);
    }
  }
  return addresses.map((address) => found.get(id(address)));
}

export async function describeQuery(client: Client, sql: string): Promise<Column[]> {
  return (await client.fields(sql)).map((field) => {
    const ddl = fieldDdl(field);
    const column = { name: field.name, type: typeOf(ddl) ?? TEXT, nullable: true, native: { engine: ENGINE, ddl } };
    return field.orgTable ? column : { ...column, inferred: true };
  });
}

function catalogQueries(schema: string, names: string[], { mariadb }: Server): string[] {
  const named = names.length === 1 ? `= ${text(names[0] ?? "")}` : `IN (${names.map(text).join(", ")})`;
  const select = (what: string, from: string, schemaColumn = "TABLE_SCHEMA") =>
    `SELECT TABLE_NAME, ${what} FROM information_schema.${from} WHERE ${schemaColumn} = ${text(schema)} AND TABLE_NAME ${named}`;
  const transactional = "(SELECT TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE)";
  return [
    select(
      `TABLE_SCHEMA, TABLE_TYPE, ENGINE, TABLE_ROWS, DATA_LENGTH, AUTO_INCREMENT, TABLE_COMMENT,
        IF(ENGINE = 'InnoDB', 'YES', ${transactional})`,
      "TABLES t",
    ),
    select(
      `ORDINAL_POSITION, COLUMN_NAME, CAST(COLUMN_TYPE AS CHAR), IS_NULLABLE, COLLATION_NAME,
        CAST(COLUMN_DEFAULT AS CHAR), EXTRA, CAST(COLUMN_COMMENT AS CHAR)`,
      "COLUMNS",
    ),
    select("SEQ_IN_INDEX, INDEX_NAME, NON_UNIQUE, COLUMN_NAME", "STATISTICS"),
    // MariaDB's JSON is LONGTEXT with a check.
    ...(mariadb ? [select("CHECK_CLAUSE", "CHECK_CONSTRAINTS", "CONSTRAINT_SCHEMA")] : []),
  ];
}

function tableOf(row: Row, about: Record<"columns" | "indexes" | "checks", Row[] | undefined>, server: Server): Table {
  const [name, schema, kind, storage, rows, bytes, nextId, comment, transactional] = row;
  const view = kind === "VIEW";
  const details: Details = serverDetails(server);
  if (storage) Object.assign(details, { storage, bytes: bytes ?? "0", transactional: transactional?.toLowerCase() });
  const checks = about.checks?.map(([clause]) => clause ?? null) ?? [];
  const columns = inOrder(about.columns).map((column) => columnOf(column, checks, details));

  const indexes = byFirstValue(inOrder(about.indexes));
  const unique = new Map<string, string[]>();
  for (const [index, parts] of indexes) {
    const names = parts.flatMap(([, column]) => column ?? []);
    for (const column of names) details[`indexed:${column}`] = index;
    // An index on an expression says nothing of any column.
    if (names.length === parts.length && (parts[0]?.[0] === "0" || index === KEY_INDEX)) unique.set(index, names);
  }
  // MySQL lists no counter that has yet to be used.
  const unused = rows === "0" && about.columns?.some((column) => column[6]?.includes("auto_increment"));
  const keyIndex = unique.has("PRIMARY") ? "PRIMARY" : KEY_INDEX;
  return {
    schema: schema ?? "",
    name: name ?? "",
    columns,
    key: unique.get(keyIndex) ?? [],
    unique: [...unique].filter(([index]) => index !== keyIndex).map(([, names]) => names),
    layout: {},
    ...(view ? { view } : { estimatedRows: Number(rows) }),
    ...(comment && !view ? { comment } : {}),
    ...(nextId || unused ? { nextId: nextId ?? "1" } : {}),
    details: details as Record<string, string>,
  };
}

/** Adds to `details` what a `Column` has no place for. */
function columnOf(row: Row, checks: Row, details: Details): Column {
  const [named, columnType, nullable, collation, initial, extras, remark] = row;
  const [name, extra] = [named ?? "", extras ?? ""];
  const json = checks.includes(`json_valid(\`${name.replaceAll("`", "``")}\`)`) && columnType === "longtext";
  const declared = json ? "json" : (columnType ?? "").replace(/ \/\*.*?\*\/$/, "");
  const charset = collation && charsetOf(collation);
  const ddl = charset && charset !== "utf8mb4" && !json ? `${declared} character set ${charset}` : declared;
  let type: Type = typeOf(ddl) ?? TEXT;
  let comment = remark ?? "";
  if (type.kind === "timestamp" && comment.endsWith(INSTANT_MARK)) {
    type = { ...type, kind: "instant" };
    comment = comment.slice(0, -INSTANT_MARK.length).trimEnd();
  }
  const fallback = defaultOf(initial ?? null, extra, declared, details);
  const attributes = [fallback, ...(extra.match(/auto_increment|on update [\w()]+|invisible/gi) ?? [])].filter(Boolean);
  if (attributes.length > 0) details[`attributes:${name}`] = attributes.join(" ");
  if (collation && !json) details[`collation:${name}`] = collation;
  return {
    name,
    type,
    nullable: nullable === "YES",
    native: { engine: ENGINE, ddl },
    ...(comment ? { comment } : {}),
    ...(/(VIRTUAL|STORED) GENERATED/.test(extra) ? { generated: true } : {}),
    ...(fallback || /auto_increment/i.test(extra) ? { defaulted: true } : {}),
  };
}

/** MariaDB lists a default as SQL. MySQL lists a plain value, or an expression with its quotes escaped. */
function defaultOf(listed: string | null, extra: string, ddl: string, { flavour }: Details): string | undefined {
  if (listed === null) return undefined;
  if (flavour === "mariadb") return listed === "NULL" ? undefined : `DEFAULT ${listed}`;
  if (/^(datetime|timestamp)/.test(ddl) && listed.startsWith("CURRENT_TIMESTAMP")) return `DEFAULT ${listed}`;
  if (extra.includes("DEFAULT_GENERATED")) return `DEFAULT (${unescaped(listed)})`;
  return `DEFAULT ${/^(bit|binary|varbinary)/.test(ddl) && /^(b'[01]+'|0x[\dA-F]+)$/.test(listed) ? listed : text(listed)}`;
}

/** The all-zero date is read as NULL. A key stays NOT NULL, so that a copy can have it as its primary key. */
function allowingZeroDates(table: Table): Table {
  const mayBeZero = ({ name, type }: Column) =>
    (type.kind === "date" || type.kind === "timestamp" || type.kind === "instant") && !table.key.includes(name);
  return {
    ...table,
    columns: table.columns.map((column) => (mayBeZero(column) ? { ...column, nullable: true } : column)),
  };
}

/** Sorts rows by the position that they start with, and drops it. */
function inOrder(rows: Row[] = []): Row[] {
  return rows.toSorted(([a], [b]) => Number(a) - Number(b)).map((row) => row.slice(1));
}

function byFirstValue(rows: Row[]): Map<string, Row[]> {
  const groups = groupedBy(rows, ([first]) => first ?? "");
  return new Map([...groups].map(([first, group]) => [first, group.map((row) => row.slice(1))]));
}
