import { describe, expect, onTestFinished, test, vi } from "vitest";
import { dialect } from "../../../src/connectors/mysql/dialect.ts";
import { Link } from "../../../src/connectors/mysql/link.ts";
import { Busy } from "../../../src/data/errors.ts";
import { writeParts } from "../../../src/data/parts.ts";
import { openSession } from "../step.ts";
import { connection, createEveryType, database, onEachServer, SERVERS } from "./database.ts";

const APPEND = { mode: "append" };
const REPLACE = { mode: "replace" };
const merge = (...key) => ({ mode: "merge", key });
const record = (number, state = "") => ({ number, run: "test", at: "2026-03-01T00:00:00Z", summary: "", state });

async function batchOf(step, query) {
  return writeParts(step.scratch, await (await step.scratch.duck()).describe(query), query);
}

/** Commits a batch, or the rows of a DuckDB query, and creates the table if it is missing. */
async function write({ db, session, step }, name, given, action, { key = [], changes = [] } = {}) {
  const rows = typeof given === "string" ? await batchOf(step, given) : given;
  const address = db.address(name);
  const [existing] = await session.describe([address], "target");
  const table = existing ?? (await session.design({ ...address, columns: rows.columns, key, layout: {} }, action.mode));
  const ledger = session.ledger(address);
  const number = ((await ledger.recover())?.number ?? 0) + 1;
  return ledger.commit(record(number), [{ table, changes: existing ? changes : [{ op: "create" }], rows, action }]);
}

/** `local_infile` is the whole server's, so here its links are told that it is off. */
function withoutLocalInfile() {
  const open = Link.open;
  const spy = vi.spyOn(Link, "open").mockImplementation(async (...args) => {
    const link = await open(...args);
    link.server.localInfile = false;
    return link;
  });
  onTestFinished(() => spy.mockRestore());
}

const lines = async (sql, query) => (await sql(query)).map((row) => row.join("|"));

onEachServer((url, mariadb) => {
  describe.each(["LOAD DATA", "INSERT"])("by %s", (path) => {
    const target = () => {
      if (path === "INSERT") withoutLocalInfile();
      return database(url);
    };

    test("every type is loaded, updated and left alone exactly", async () => {
      const it = await target();
      const expected = await createEveryType(it.sql, mariadb);
      const batch = await it.read("every");
      expect(await write(it, "copy", batch, APPEND, { key: ["id"] })).toBe(4);
      expect(await it.values(await it.read("copy"))).toEqual(expected);
      expect(it.step.statements.some((sql) => sql.startsWith("LOAD DATA"))).toBe(path === "LOAD DATA");

      await it.sql("UPDATE copy SET id = id + 10; UPDATE copy SET id = 15 - id");
      expect(await write(it, "copy", batch, merge("id"))).toBe(4);
      expect(await it.values(await it.read("copy"))).toEqual(expected);

      it.step.statements.length = 0;
      expect(await write(it, "copy", batch, REPLACE)).toBe(4);
      expect(it.step.statements.filter((sql) => /^(UPDATE|DELETE|LOAD|INSERT INTO \S+copy)/.test(sql))).toEqual([]);
    });

    test.each([
      "CHAR(3)",
      "VARCHAR(3) COLLATE utf8mb4_general_ci",
      "TINYTEXT",
      "VARCHAR(3) CHARSET latin1",
      "CHAR(3) CHARSET utf16",
      "TEXT COLLATE latin1_bin",
    ])("text stays the same characters in %s", async (type) => {
      const it = await target();
      await it.sql(`CREATE TABLE t (id INT PRIMARY KEY, s ${type})`);
      await write(it, "t", "FROM (VALUES (1, 'é€ß'), (2, '\\N'), (3, 'ü\t\\')) v(id, s)", APPEND);
      expect(await lines(it.sql, "SELECT s, CHAR_LENGTH(s) FROM t ORDER BY id")).toEqual(["é€ß|3", "\\N|2", "ü\t\\|3"]);
    });

    test("a row that the server would skip or bend fails the commit, and is named", async () => {
      const it = await target();
      await it.sql(
        "CREATE TABLE t (id INT PRIMARY KEY CHECK (id <> 5700), code CHAR(1) CHARSET cp1251, UNIQUE by_code (code))",
      );
      await expect(write(it, "t", "FROM (VALUES (1, 'a'), (2, 'b'), (3, 'a')) v(id, code)", APPEND)).rejects.toThrow(
        /\.t cannot take the row id = 3: `code` must be unique, and 'a' is taken/,
      );
      await expect(write(it, "t", "FROM (VALUES (1, 'a'), (2, 'é')) v(id, code)", APPEND)).rejects.toThrow(
        /the row id = 2 .*code/,
      );
      await expect(write(it, "t", "SELECT i AS id FROM range(6000) r(i)", APPEND)).rejects.toThrow("the row id = 5700");
      expect(await it.sql("SELECT * FROM t")).toEqual([]);
      expect(await it.session.ledger(it.db.address("t")).last()).toBeUndefined();
    });

    test("many rows go in key order, at the step's pace, and a single empty text is a row", async () => {
      const it = await target();
      let moved = 0;
      it.step.moved = async (rows) => {
        moved += rows;
      };
      const shuffled = "SELECT (i * 7919) % 25000 AS id, 'ü' || i AS s FROM range(25000) r(i)";
      expect(await write(it, "t", shuffled, APPEND, { key: ["id"] })).toBe(25_000);
      expect(await lines(it.sql, "SELECT COUNT(*), SUM(id), MAX(s) FROM t")).toEqual(["25000|312487500|ü9999"]);
      expect(moved).toBe(25_000);
      await write(it, "one", "FROM (VALUES (''), (NULL), ('')) v(s)", APPEND);
      expect(await it.sql("SELECT s FROM one ORDER BY s")).toEqual([[null], [""], [""]]);
    });
  });

  test("every type is loaded exactly by itself too, where the server may take the lines as bytes", async () => {
    const it = await database(url);
    const expected = await createEveryType(it.sql, mariadb);
    const [id, ...columns] = (await it.table("every")).columns;
    for (const [i, column] of columns.entries()) {
      await write(it, `t${i}`, await it.read("every", { columns: [id, column] }), APPEND);
      expect(await it.values(await it.read(`t${i}`)), column.native.ddl).toEqual(
        expected.map((row) => [row[0], row[i + 1]]),
      );
    }
    expect(it.step.statements.filter((sql) => sql.includes("CHARACTER SET binary")).length).toBeGreaterThan(
      columns.length / 2,
    );
  });

  test("a value of more than half of max_allowed_packet is loaded and updated", async () => {
    const it = await database(url);
    await it.sql(
      "CREATE TABLE s (id INT PRIMARY KEY, b LONGBLOB); INSERT INTO s VALUES (1, REPEAT(X'00FF5C27', @@max_allowed_packet * 0.13)), (2, 'x')",
    );
    const batch = await it.read("s");
    const equal = () => lines(it.sql, "SELECT COUNT(*) FROM s JOIN t USING (id) WHERE s.b = t.b");
    await write(it, "t", batch, APPEND, { key: ["id"] });
    expect(await equal()).toEqual(["2"]);
    await it.sql("UPDATE t SET b = NULL");
    await write(it, "t", batch, REPLACE);
    expect(await equal()).toEqual(["2"]);
  });

  test("any type of key finds its row", async () => {
    const it = await database(url);
    await createEveryType(it.sql, mariadb);
    const { columns } = await it.table("every");
    const keyable = columns.filter(({ native }) => !/json|point|vector/.test(native.ddl)).slice(1);
    for (let i = 0; i < keyable.length; i += 9) {
      const key = keyable.slice(i, i + 9);
      const batch = await it.read("every", { columns: [columns[0], ...key], where: "id IN (1, 4)" });
      const names = key.map(({ name }) => name);
      await write(it, `t${i}`, batch, merge(...names), { key: names });
      await it.sql(`UPDATE t${i} SET id = 0`);
      expect(await write(it, `t${i}`, batch, merge(...names))).toBe(2);
      expect(await it.values(await it.read(`t${i}`))).toEqual(await it.values(batch));
    }
  });

  test("replace writes only the difference, and keeps children, triggers and other columns", async () => {
    const it = await database(url);
    await it.sql(`CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), note VARCHAR(9) DEFAULT 'new', d DATE);
      CREATE TABLE child (parent INT, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE); CREATE TABLE log (id INT);
      INSERT INTO t VALUES (1, 'same', 'keep', NULL), (2, 'old', 'keep', NULL), (3, 'gone', 'keep', NULL);
      INSERT INTO child VALUES (1), (2);
      CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW INSERT INTO log VALUES (NEW.id)`);
    const rows = "SELECT *, NULL::DATE AS d FROM (VALUES (1, 'same'), (2, 'OLD'), (4, 'added')) v(id, name)";
    expect(await write(it, "t", rows, REPLACE)).toBe(3);
    expect(await lines(it.sql, "SELECT * FROM t")).toEqual(["1|same|keep|", "2|OLD|keep|", "4|added|new|"]);
    expect(await lines(it.sql, "SELECT (SELECT COUNT(*) FROM child), GROUP_CONCAT(id) FROM log")).toEqual(["2|2"]);

    await it.sql("UPDATE t SET d = '0000-00-00' WHERE id = 1");
    await write(it, "t", rows, REPLACE);
    expect(await it.sql("SELECT d FROM t WHERE id = 1")).toEqual([[null]]);
    await expect(write(it, "t", `${rows} UNION ALL SELECT 1, 'same', NULL`, REPLACE)).rejects.toThrow(
      /the row id = 1 twice/,
    );
    expect(await write(it, "t", `${rows} LIMIT 0`, REPLACE)).toBe(0);
    expect(await it.sql("SELECT * FROM t")).toEqual([]);
  });

  test("replace keeps a row that moves from a vanished parent to a new one", async () => {
    const it = await database(url);
    await it.sql(`CREATE TABLE t (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE);
      INSERT INTO t VALUES (1, NULL), (2, 1)`);
    await write(it, "t", "FROM (VALUES (2, 3), (3, NULL)) v(id, boss)", REPLACE);
    expect(await lines(it.sql, "SELECT * FROM t ORDER BY id")).toEqual(["2|3", "3|"]);
  });

  test("rows hand their unique values on to each other in one commit, and a swap stops it", async () => {
    const it = await database(url);
    await it.sql(
      "CREATE TABLE t (id INT PRIMARY KEY, place INT NOT NULL UNIQUE); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)",
    );
    expect(await write(it, "t", "SELECT i::INT AS id, (i % 5 + 1)::INT AS place FROM range(1, 6) r(i)", REPLACE)).toBe(
      5,
    );
    await expect(write(it, "t", "FROM (VALUES (1, 3), (2, 2)) v(id, place)", merge("id"))).rejects.toThrow(
      /`place` must be unique/,
    );
    expect(await lines(it.sql, "SELECT * FROM t ORDER BY id")).toEqual(["1|2", "2|3", "3|4", "4|5", "5|1"]);
  });

  test("slices and partitions are replaced by their exact values, with a key or without", async () => {
    const it = await database(url);
    await it.sql(`CREATE TABLE keyed (id INT PRIMARY KEY, p VARCHAR(3)); CREATE TABLE plain (id INT, p VARCHAR(3));
      INSERT INTO keyed VALUES (1, 'a'), (2, 'A'), (3, NULL), (4, 'b'); INSERT INTO plain SELECT * FROM keyed`);
    for (const name of ["keyed", "plain"]) {
      await write(it, name, "SELECT 5 AS id, 'a' AS p", { mode: "replace", slices: [{ p: "a" }, { p: "b" }] });
      await write(it, name, "SELECT 6 AS id, NULL::VARCHAR AS p", { mode: "replace_partitions", by: ["p"] });
      expect(await lines(it.sql, `SELECT * FROM ${name} ORDER BY id`)).toEqual(["2|A", "5|a", "6|"]);
    }
  });

  test("merge tells keys apart exactly, however long, and matches NULL with NULL", async () => {
    const it = await database(url);
    const long = (end) => `repeat('k', 5000) || '${end}'`;
    const rows = (v) =>
      `SELECT *, '${v}' AS v FROM (VALUES ('a', 1), ('A', 1), ('a ', 1), ('a', NULL), (${long(1)}, 1), (${long(2)}, 1)) t(k, n)`;
    await write(it, "t", rows("old"), merge("k", "n"), { key: ["k", "n"] });
    expect((await it.table("t")).key).toEqual(["k", "n"]);
    const deleted = await batchOf(it.step, "SELECT 1 AS n, 'A' AS k");
    expect(
      await write(it, "t", `${rows("new")} WHERE k <> 'A' AND k <> ${long(1)}`, { ...merge("k", "n"), deleted }),
    ).toBe(4);
    expect(await lines(it.sql, "SELECT RIGHT(k, 2), n, v FROM t ORDER BY 1, n")).toEqual([
      "a||new",
      "a|1|new",
      "a |1|new",
      "k1|1|old",
      "k2|1|new",
    ]);
    await expect(write(it, "t", `SELECT ${long(2)} AS k, 1 AS n`, APPEND)).rejects.toThrow(/`k`, `n` must be unique/);
  });

  test("merge never changes a row through another index or a blind collation", async () => {
    const it = await database(url);
    await it.sql(
      "CREATE TABLE t (id VARCHAR(3) PRIMARY KEY, code INT UNIQUE, note INT NOT NULL); INSERT INTO t VALUES ('a', 1, 7), ('b', 2, 7)",
    );
    await expect(write(it, "t", "SELECT 'c' AS id, 1 AS code, 0 AS note", merge("id"))).rejects.toThrow(
      /id = c: `code` must be unique/,
    );
    await expect(write(it, "t", "SELECT 'b' AS id, 1 AS code", merge("id"))).rejects.toThrow(
      /id = b: `code` must be unique/,
    );
    await expect(write(it, "t", "SELECT 'A' AS id, 3 AS code, 0 AS note", merge("id"))).rejects.toThrow(
      /id = A: `id` must be unique/,
    );
    await write(it, "t", "SELECT 'b' AS id, 5 AS code", merge("id"));
    expect(await lines(it.sql, "SELECT * FROM t ORDER BY id")).toEqual(["a|1|7", "b|5|7"]);
  });

  test("a few rows are merged into a large table without reading it all", async () => {
    const it = await database(url);
    await it.numbers(30_000);
    await it.sql("ALTER TABLE numbers ADD v INT; ANALYZE TABLE numbers");
    expect(await write(it, "numbers", "SELECT i AS n, 1 AS v FROM range(29_400, 30_600) r(i)", merge("n"))).toBe(1200);
    expect(await lines(it.sql, "SELECT COUNT(*), SUM(v) FROM numbers")).toEqual(["30599|1200"]);
    expect(it.step.statements.filter((sql) => /^SELECT.*`v` FROM/.test(sql) && !sql.includes("JOIN"))).toEqual([]);
  });

  test("a query's rows stay in the server where that is exact, and are checked here where it is not", async () => {
    const it = await database(url);
    await it.sql(`CREATE TABLE s (id INT PRIMARY KEY, d DATETIME, ts TIMESTAMP NULL, w VARCHAR(3));
      INSERT INTO s VALUES (1, '2026-01-01', NULL, 'a'), (2, 0, NULL, 'a'), (3, NULL, 0, 'B');
      CREATE TABLE e (id INT PRIMARY KEY, w ENUM('a', 'b'))`);
    const selection = async (query) => ({ query, columns: await it.session.describeQuery(query) });
    expect(await write(it, "t", await selection("SELECT * FROM s WHERE id = 1"), APPEND, { key: ["id"] })).toBe(1);
    expect(it.step.statements.join()).not.toContain("LOAD DATA");
    await write(it, "t", await selection("SELECT * FROM s WHERE id = 2"), APPEND);
    await write(it, "t", await selection("SELECT * FROM s WHERE id = 3"), APPEND);
    await write(it, "t", await selection("SELECT id, 'x' AS w FROM s WHERE id < 3"), merge("id"));
    expect(await lines(it.sql, "SELECT * FROM t ORDER BY id")).toEqual(["1|2026-01-01 00:00:00||x", "2|||x", "3|||B"]);
    expect(it.step.notes).toHaveLength(2);
    await expect(write(it, "e", await selection("SELECT id, w FROM s"), APPEND)).rejects.toThrow(
      /id = 3: `w` is no member/,
    );
  });

  test("wide rows get a table that MySQL accepts, in a database that is made for it", async () => {
    const it = await database(url);
    const wide = await batchOf(it.step, `SELECT ${Array.from({ length: 300 }, (_, i) => `'${i}' AS c${i}`)}`);
    const columns = wide.columns.map((column) => ({ ...column, type: { kind: "text", length: 255 } }));
    await it.sql(`DROP DATABASE ${it.name}`);
    await write(it, "t", { ...wide, columns }, APPEND);
    expect(await it.sql(`SELECT c0, c299 FROM ${it.name}.t`)).toEqual([["0", "299"]]);
  });

  test("widening a column keeps its default, counter, collation and comment", async () => {
    const it = await database(url);
    await it.sql(`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(5) COLLATE latin1_german2_ci DEFAULT 'it''s' COMMENT 'c',
      e VARCHAR(5) COLLATE latin1_bin DEFAULT (CONCAT('a', 'b')), at DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP)`);
    const table = await it.table("t", "target");
    const before = await it.session.definition(table);
    const wider = ["bigint", "varchar(50)", "varchar(50)", "datetime(6)"];
    const changes = table.columns.map((was, i) => ({
      op: "widen",
      was,
      column: { ...was, ...dialect.declared(wider[i]) },
    }));
    expect(changes.every(({ was, column }) => dialect.canWiden(was, column, table))).toBe(true);
    await write(it, "t", "SELECT 0 AS id", APPEND, { changes });
    const sizeless = (definition) =>
      definition.replace(/\b(big)?int\b|\(\d*\)| AUTO_INCREMENT=\d+|_(latin1|utf8mb4)(?=')/g, "");
    expect(sizeless(await it.session.definition(table))).toBe(sizeless(before));
    expect(await lines(it.sql, "SELECT id, s, e FROM t")).toEqual(["0|it's|ab"]);
    expect((await it.table("t")).columns[1].type).toEqual({ kind: "text", length: 50 });
  });

  test("text stays the same characters in a latin1 column that its own commit widens", async () => {
    const it = await database(url);
    await it.sql("CREATE TABLE t (s VARCHAR(1) CHARSET latin1)");
    const table = await it.table("t", "target");
    const column = { ...table.columns[0], ...dialect.declared("varchar(9)") };
    const write = {
      table: { ...table, columns: [column] },
      changes: [{ op: "widen", was: table.columns[0], column }],
      rows: await batchOf(it.step, "SELECT 'éé' AS s"),
      action: APPEND,
    };
    await it.session.ledger(table).commit(record(1), [write]);
    expect(await it.sql("SELECT s FROM t")).toEqual([["éé"]]);
  });

  test("many targets commit to one ledger at once, with the least grants, and a number has one winner", async () => {
    const it = await database(url);
    const db = await connection(await it.account(["SELECT, INSERT, UPDATE, DELETE, CREATE ON db.*"]));
    const sessions = await Promise.all([0, 1, 2, 3, 4, 5].map(() => openSession(db)));
    const state = "x".repeat(2_100_000);
    await Promise.all(
      sessions.map(async (opened, i) => {
        await write({ db, ...opened }, `t${i}`, "SELECT 1 AS id, 1 AS v", REPLACE, { key: ["id"] });
        await opened.session.ledger(db.address(`t${i}`)).commit(record(2, i < 2 ? state : ""), []);
        await write({ db, ...opened }, `t${i}`, "FROM (VALUES (1, 2), (2, 2)) t(id, v)", REPLACE);
      }),
    );
    const race = await Promise.allSettled(
      sessions.map(({ session }) => session.ledger(db.address("t0")).commit(record(4, state), [])),
    );
    expect(race.filter(({ reason }) => reason instanceof Busy)).toHaveLength(5);
    expect((await it.session.ledger(db.address("t0")).last()).state === state).toBe(true);
  });

  test("a load that is cancelled leaves no row and no commit", async () => {
    const it = await database(url);
    it.step.moved = async () => it.step.abort();
    await expect(write(it, "t", "SELECT i AS id FROM range(200000) r(i)", APPEND)).rejects.toThrow("cancelled");
    expect(await lines(it.sql, "SELECT (SELECT COUNT(*) FROM t), COUNT(*) FROM _pipe_commits")).toEqual(["0|0"]);
  });

  test("a table that cannot take a write is refused, with the statement that mends it", async () => {
    const it = await database(url);
    await it.sql(
      "CREATE TABLE old (id INT) ENGINE MyISAM; CREATE TABLE loose (id INT, KEY (id)); CREATE VIEW v AS SELECT 1 id",
    );
    const refusal = async (name, action) =>
      dialect.refusal({ table: await it.table(name, "target"), columns: [], action });
    expect((await refusal("old", APPEND)).hint).toMatch(/ENGINE = InnoDB$/);
    expect((await refusal("loose", merge("id"))).hint).toMatch(/`loose` ADD UNIQUE \(`id`\)$/);
    expect((await refusal("v", APPEND)).reason).toMatch(/is a view/);
    expect(await refusal("loose", APPEND)).toBeUndefined();
  });
});

test.skipIf(!SERVERS.mysql)("a large batch is loaded a row group at a time, and compared in ranges", async () => {
  const it = await database(SERVERS.mysql);
  await it.sql("CREATE TABLE s (id INT PRIMARY KEY, b LONGBLOB)");
  await it.numbers(1300);
  await it.sql(`INSERT INTO s SELECT n, CONCAT(${Array(40).fill("RANDOM_BYTES(1000)")}) FROM numbers`);
  const batch = await it.read("s");
  await write(it, "t", batch, REPLACE, { key: ["id"] });
  await it.sql(`UPDATE t SET b = '' WHERE id IN (1, 650, 651, 652, 1300); DELETE FROM t WHERE id IN (2, 1299);
    INSERT INTO t VALUES (-1, ''), (5000, '')`);
  expect(await write(it, "t", batch, REPLACE)).toBe(1300);
  expect(await lines(it.sql, "SELECT COUNT(*), SUM(s.b = t.b) FROM t LEFT JOIN s USING (id)")).toEqual(["1300|1300"]);
});
