import { copyFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../../src/connectors/duckdb/index.ts";
import { writeParts } from "../../../src/data/parts.ts";
import { BIGINT } from "../../../src/data/types.ts";
import { duckdb, duckRows } from "../../harness/places.ts";
import { project } from "../../harness/project.ts";
import { openSession, testHost } from "../step.ts";

const KEYS =
  "SELECT constraint_text FROM duckdb_constraints() WHERE table_name = 't' AND constraint_type = 'PRIMARY KEY'";

test.for([10, 150_000])(
  "a new table of %i rows has its key once the commit is in, also after a crash",
  async (rows) => {
    const [src, dst] = await Promise.all([duckdb(), duckdb()]);
    await src.sql(`CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t FROM range(${rows})`);
    const pipe = project({ src, dst });
    const crashed = join(pipe.dir, "crashed.duckdb");
    await pipe.run('source t from src { table: "t" }\nsink out from t to dst { table: "t", mode: replace }', {
      onEvent({ type }) {
        if (type === "committed") for (const ending of ["", ".wal"]) copyFileSync(dst.path + ending, crashed + ending);
      },
    });
    for (const path of [dst.path, crashed]) {
      expect(await duckRows(path, KEYS)).toEqual([["PRIMARY KEY(id)"]]);
      expect(await duckRows(path, "SELECT count(DISTINCT id), count(*) FROM t")).toEqual([[`${rows}`, `${rows}`]]);
      await expect(duckRows(path, "INSERT INTO t VALUES (7)")).rejects.toThrow(/Duplicate key/);
    }
  },
);

test.for([10, 150_000])("a first load of %i rows that breaks the key leaves no table and no commit", async (rows) => {
  const connection = await connect({ path: "store.duckdb" }, testHost());
  onTestFinished(() => connection.close());
  const { session, step } = await openSession(connection);
  const address = connection.address("t");
  const columns = [{ name: "id", type: BIGINT, nullable: false }];
  const table = await session.design({ ...address, columns, key: ["id"], layout: {} }, "append");
  const batch = await writeParts(step.scratch, columns, `SELECT range AS id FROM range(${rows}) UNION ALL SELECT 7`);
  const write = { table, changes: [{ op: "create" }], rows: batch, action: { mode: "append" } };
  const record = { number: 1, run: "test", at: "", summary: "", state: "" };
  await expect(session.ledger(address).commit(record, [write])).rejects.toThrow(/duplicate key "(id: )?7"/i);
  expect(await session.describe([address], "target")).toEqual([undefined]);
  expect(await session.ledger(address).last()).toBeUndefined();
});

// On many cores the lowered limit has room for the large value.
test.skipIf(availableParallelism() > 8)(
  "large tables stream in little memory, and get more for a large value",
  async () => {
    const [src, dst] = await Promise.all([duckdb(), duckdb()]);
    const [rows, large] = [3_100_000, 60_000_000];
    for (const name of ["t1", "t2"])
      await src.sql(
        `CREATE TABLE ${name} (id INT PRIMARY KEY, v VARCHAR); INSERT INTO ${name} SELECT range, 'a' FROM range(${rows})`,
      );
    const pipe = project({ src, dst });
    const text = `source all from src { tables: ["t*"] }
    sink out from all to dst { table: "t", mode: replace, slice: { shard: "\${table}" } }
    source limits from src { query: "select current_setting('memory_limit') as most", after: out }
    sink seen from limits to dst { table: "limits", mode: replace }`;
    const tries = async () => {
      const events = [];
      await pipe.run(text, { onEvent: (event) => event.step === "out" && events.push(event) });
      const count = (matches) => events.filter(matches).length;
      return { reads: count(({ connection }) => connection === "src"), writes: count(({ sql }) => sql === "BEGIN") };
    };
    expect(await tries()).toEqual({ reads: 2, writes: 1 });
    expect(await dst.sql(KEYS)).toEqual([]);

    await src.sql(`UPDATE t2 SET v = repeat('b', ${large}) WHERE id = 7`);
    expect(await tries()).toEqual({ reads: 3, writes: 2 });
    const totals = await dst.sql("SELECT count(*), sum(id), sum(strlen(v)) FROM t");
    expect(totals).toEqual([[2 * rows, rows * (rows - 1), 2 * rows - 1 + large].map(String)]);
    expect(await dst.column("limits", "most")).toEqual(["2.0 GiB"]);
  },
);

test("a task that sets the database's time zone shifts no instant in a later step", async () => {
  const db = await duckdb();
  await db.sql("CREATE TABLE t AS SELECT TIMESTAMPTZ '2026-03-01 23:00:00+00' AS seen");
  await project({ db }).run(`task tokyo on db { sql: "SET GLOBAL TimeZone = 'Asia/Tokyo'" }
    source days from db { query: "select cast(seen as date) as day from t", after: tokyo }
    sink out from days to db { table: "days", mode: replace }`);
  expect(await db.column("days", "day")).toEqual(["2026-03-01"]);
});

test("a user's statement has every core, though small loads before it had one", async () => {
  const connection = await connect({ path: "store.duckdb" }, testHost());
  onTestFinished(() => connection.close());
  const { session, step } = await openSession(connection);
  const threads = "SELECT current_setting('threads')";
  await session.ledger(connection.address("t")).commit({ number: 1, run: "test", at: "", summary: "", state: "" }, []);
  expect((await session.query(threads)).rows).toEqual(await (await step.scratch.duck()).rows(threads));
});
