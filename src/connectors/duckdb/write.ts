import { quote } from "../../data/duck-sql.ts";
import type { Duck } from "../../data/engine.ts";
import { messageOf, PipeError } from "../../data/errors.ts";
import { countBytes, countRows, scan } from "../../data/parts.ts";
import type { Apply, Transactions } from "../commit/transaction.ts";
import type { Step } from "../contract.ts";
import type { Write } from "../ledger.ts";
import { selectFrom } from "../sql/queries.ts";
import { nameList, standardDml, twinOf } from "../sql/statements.ts";
import type { Table } from "../table.ts";
import type { Database } from "./database.ts";
import { createSchema, createTable, dialect } from "./dialect.ts";
import type { Stream } from "./memory.ts";

type Run = (sql: string) => Promise<number>;

/** For so many rows, a new table's key is built faster after them. For more, that takes too much memory. */
const KEY_LAST_ROWS = { least: 100_000, most: 5_000_000 };
const FEW_BYTES = 2 ** 20;

/** Parts are read where they lie, so nothing is staged. A new table is made in the transaction that fills it. */
export function transactions(database: Database, duck: () => Promise<Duck>, step: Step): Transactions {
  const run: Run = (sql) => step.trace(sql, async () => (await duck()).run(sql));
  let prepared: Write[] = [];
  const define = (table: Table, statements: string[]) =>
    database.definitions.add(async () => {
      try {
        for (const statement of statements) await run(statement);
      } finally {
        database.descriptions.forget(table);
      }
    });
  const makeSchema = async (table: Table) => {
    if (!database.schemas.has(table.schema)) await define(table, createSchema(table));
    database.schemas.add(table.schema);
  };

  return {
    async prepare(writes) {
      if (!writes.every(isSmall)) await database.useAllCores(await duck());
      const applies = [];
      for (const write of writes) applies.push(await prepareWrite(write, run, step));
      prepared = writes;
      for (const write of writes) {
        if (isNew(write)) await makeSchema(write.table);
        else if (write.changes.length > 0) await define(write.table, dialect.ddl(write.table, write.changes));
      }
      return applies;
    },
    createLedger: (ledger) => define(ledger, dialect.ddl(ledger, [{ op: "create" }])),
    async transact({ record, apply }) {
      await database.memory.streaming(await duck(), streamOf(prepared.at(-1)), async () => {
        await run("BEGIN");
        try {
          await record();
          await apply();
        } catch (error) {
          // A cancelled step runs no statement: closing its connection rolls back.
          if (!step.signal.aborted) await run("ROLLBACK");
          throw error;
        }
      });
      try {
        await run("COMMIT");
      } finally {
        for (const { table } of prepared.filter(isNew)) database.descriptions.forget(table);
      }
    },
    claim: ({ insert }) =>
      run(insert).then(
        () => true,
        (error) => {
          if (error instanceof PipeError && /duplicate key/i.test(messageOf(error))) return false;
          throw error;
        },
      ),
  };
}

/** Nothing if the write needs an index, a join or a query, or has just one part, whose order is kept. */
function streamOf(write: Write | undefined): Stream | undefined {
  if (!write || !("parts" in write.rows) || (write.action.mode === "merge" && !isNew(write))) return undefined;
  const { key, unique = [], columns } = write.table;
  if (key.length + unique.length > 0 || write.rows.parts.length < 2) return undefined;
  return { rows: countRows(write.rows.parts), columns: columns.length };
}

/** It only adds a few rows, and looks at no others. */
function isSmall(write: Write): boolean {
  const { rows, action, changes } = write;
  const onlyAdds = isNew(write) || (action.mode === "append" && changes.length === 0);
  return onlyAdds && "parts" in rows && countBytes(rows.parts) < FEW_BYTES;
}

function isNew({ changes }: Write): boolean {
  return changes[0]?.op === "create";
}

async function prepareWrite(write: Write, run: Run, step: Step): Promise<Apply> {
  const { table, rows, action } = write;
  const names = rows.columns.map(({ name }) => twinOf(table, name).name);
  let source = quote("_pipe_rows");
  if ("parts" in rows) {
    source = scan(rows);
    await step.moved(countRows(rows.parts), countBytes(rows.parts));
  } else {
    // The query may read the very table that is about to be emptied.
    await run(
      `CREATE OR REPLACE TEMPORARY TABLE ${source} AS ${selectFrom(dialect, rows.query, (query) => `SELECT * FROM ${query}`)}`,
    );
  }
  const deleted = action.mode === "merge" && action.deleted ? scan(action.deleted) : undefined;
  const dml = standardDml(dialect, { table, names, rows: source, deleted, action });
  const count = "parts" in rows ? countRows(rows.parts) : 0;
  const keyLast = isNew(write) && table.key.length > 0 && count >= KEY_LAST_ROWS.least && count <= KEY_LAST_ROWS.most;
  const create = isNew(write) ? createTable(keyLast ? { ...table, key: [] } : table) : [];
  return async () => {
    const taken = await run([...create, ...dml.clear, dml.write].join(";\n"));
    if (keyLast) await run(`ALTER TABLE ${dialect.tableName(table)} ADD PRIMARY KEY (${nameList(dialect, table.key)})`);
    return taken;
  };
}
