import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { folderWith } from "./folder.ts";

const CLEAN = 'id,name,amount,day\n1,Zoë,1234.50,2025-03-04\n2,"b, c",7.25,2025-12-31\n';
const DATE = { kind: "date" };
const MONEY = { kind: "decimal", precision: 6, scale: 2 };
const lines = ({ flaws }) => flaws.map(({ place, text }) => `${place}: ${text}`);

describe("a guess", () => {
  test("never changes a value", async () => {
    const cases = {
      zip: ["00420", "1", "text"],
      account: ["12345678901234567890123", "1", "text"],
      past64: ["9223372036854775808", "1", "text"],
      day: ["03/04/2025", "05/06/2025", "text"],
      phone: ["+41", "1", "text"],
      code: ["1e5", "2e3", "text"],
      list: ['"1,2"', '"100,200"', "text"],
      blank: ['""', "1", "text"],
      offset: ["2025-01-01 10:00:00+02:00", "2025-01-01 10:00:00Z", "text"],
      nanos: ["2025-01-01 10:00:00.123456789", "2025-01-01 10:00:00", "text"],
      never: ["2025-02-30", "2025-01-01", "text"],
      big: ["9223372036854775807", "-9223372036854775808", "bigint"],
      exact: ["123456789012345678.000000000001", "0.500000000000", "decimal(38,12)"],
      tiny: ["1e-300", "0.1", "double"],
      at: ["2025-03-09 02:30:00.000001", "1000-01-01 00:00:00", "timestamp(6)"],
      ok: ["true", "false", "boolean"],
    };
    const values = (i) => Object.values(cases).map((one) => one[i]);
    const files = await folderWith({ "a.csv": [Object.keys(cases), values(0), values(1)].join("\n") });
    const { columns, rows, table } = await files.read("a.csv");
    expect(columns).toBe(
      Object.entries(cases)
        .map(([name, one]) => `${name} ${one[2]}`)
        .join(", "),
    );
    expect(rows).toEqual([0, 1].map((i) => values(i).map((value) => value.replaceAll('"', ""))));
    expect(table.columns.every((column) => column.inferred)).toBe(true);
  });

  test("is the same wherever in a long file the one unusual value stands", async () => {
    const cases = [
      ["7", "-0", "text"],
      ["7", "+7", "text"],
      ["7", " 7", "text"],
      ["7", "9223372036854775808", "text"],
      ["7", "-9223372036854775808", "bigint"],
      ["7", "0.25", "decimal(18,2)"],
      ["7.50", "7.5", "decimal(18,2)"],
      ["7.50", "7.505", "decimal(18,3)"],
      ["7.50", "-0.00", "text"],
      ["7.50", ".50", "text"],
      ["7.50", "1234567890123.50", "decimal(18,2)"],
      ["7.50", "12345678901234.50", "decimal(38,2)"],
      ["2025-01-02", "infinity", "text"],
      ["2025-01-02", "12025-01-02", "text"],
      ["2025-01-02", "2025-01-02 03:04", "timestamp(6)"],
      ["2025-01-02 03:04:05", "2025-01-02T03:04:05.5", "timestamp(6)"],
      ["2025-01-02 03:04:05", "2025-01-02 24:00:00", "text"],
    ];
    const line = (i) => `${cases.map((one) => one[i])}\n`;
    const [header, usual] = [`${cases.map((_, i) => `c${i}`)}\n`, line(0).repeat(3000)];
    const files = await folderWith({ "first.csv": header + line(1) + usual, "last.csv": header + usual + line(1) });
    const expected = cases.map(([, , type], i) => `c${i} ${type}`).join(", ");
    expect((await files.read("first.csv")).columns).toBe(expected);
    expect((await files.read("last.csv")).columns).toBe(expected);
  });

  test("is made from all rows, once in a run", async () => {
    const many = (line) => Array.from({ length: 30_000 }, (_, i) => line(i)).join("");
    const files = await folderWith({
      "a.csv": `q,zip,late,day\n${many((i) => `${i},${i},,01/02/2025\n`)}2.5,007,5,13/02/2025\n`,
      "a.jsonl": `${many((i) => `{"id":${i}}\n`)}{"id":-1,"late":"x"}\n`,
    });
    const csv = await files.read("a.csv");
    expect(csv.columns).toBe("q decimal(18,1), zip text, late bigint, day date");
    expect([csv.rows[1], csv.rows.at(-1)]).toEqual([
      ["1.0", "1", null, "2025-02-01"],
      ["2.5", "007", "5", "2025-02-13"],
    ]);
    const json = await files.read("a.jsonl");
    expect([json.rows[0], json.rows.at(-1)]).toEqual([
      ["0", null],
      ["-1", "x"],
    ]);
    expect((await files.read("a.csv")).table.columns).toBe(csv.table.columns);
  });

  test("joins files by name, whatever their format, and takes no header for a row", async () => {
    const files = await folderWith({
      "in/a.csv": "x,y\n1,2\n",
      "in/b [1].csv": "Y;x\n4,5;3\n",
      "in/c.csv": "x,y\n",
      "in/d.csv": "",
      "in/e.jsonl.gz": gzipSync('{"z":"t","x":5}\n'),
      "in/_SUCCESS": "no",
      "in/README.md": "no",
    });
    const all = await files.read("in");
    expect(all.columns).toBe("x bigint, y decimal(18,1), z text");
    expect(all.rows).toEqual([
      ["1", "2.0", null],
      ["3", "4.5", null],
      ["5", null, "t"],
    ]);
    expect((await files.read("in/b [1].csv")).rows).toEqual([["4.5", "3"]]);
    expect((await files.read("in/*.csv", {}, { where: "y > 2" })).rows).toEqual([["3", "4.5"]]);
    expect(await files.read("in/*.tsv")).toBeUndefined();
    await expect(files.read("in/d.csv")).rejects.toThrow("in/d.csv is empty");
  });

  test.each([
    ["tag\nred\nblue;green\ncyan;pink\n", [["red"], ["blue;green"], ["cyan;pink"]]],
    ["tag\nblue;green\ncyan;pink\n", [["blue;green"], ["cyan;pink"]]],
    ['tag\n\na;b\n""\n', [[null], ["a;b"], [""]]],
  ])("leaves one column as one: %j", async (content, rows) => {
    expect(await (await folderWith({ "a.csv": content })).read("a.csv")).toMatchObject({ columns: "tag text", rows });
  });
});

describe("a file as people save it", () => {
  test("reads like a clean one", async () => {
    const german = "id;name;amount;day\n1;Zoë;1.234,50;04.03.2025\n2;b, c;7,25;31.12.2025\n";
    const saved = {
      "bom.csv": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
      "mac.CSV": CLEAN.replaceAll("\n", "\r"),
      "mixed.csv": CLEAN.replace("\n", "\r\n"),
      "utf16.txt": Buffer.from(
        `\ufeff${german.replaceAll(";", "\t").replace("1.234,", "1234.").replace("7,", "7.")}`,
        "utf16le",
      ),
      "german.csv": german,
      "commas.tsv": CLEAN,
      "array.jsonl":
        '[{"id":1,"name":"Zoë","amount":1234.5,"day":"4 Mar 2025"},\n{"id":2,"name":"b, c","amount":7.25,"day":"31 Dec 2025"}]',
      "sep.csv": `sep=;\n${german}`,
      "title.csv": `Sales report;;;\n;;;\n${german};;;\n`,
      "heading.csv": `Sales\n${CLEAN}`,
      "notes.csv": `# Exported: today\n# By: us\n${CLEAN}`,
      "gaps.csv": `\n${CLEAN.replace("\n2", "\n\n  \n,,,\n2")}\n\n`,
      "trailing.csv": CLEAN.replaceAll("\n", ",\n"),
      "spaced.csv": CLEAN.replace(/,(?! )/g, ", ").replace("day", "day "),
      "american.csv": CLEAN.replace("2025-03-04", "3/4/2025").replace("2025-12-31", "12/31/2025"),
      "months.csv": CLEAN.replace("2025-03-04", "4 Mar 2025").replace("2025-12-31", "31 December 2025"),
      "thousands.csv": CLEAN.replace("1234.50", '"1,234.50"'),
      "exponent.csv": CLEAN.replace("1234.50", "1.2345E+03"),
    };
    const files = await folderWith({ ...saved, "clean.csv": CLEAN });
    const { columns, rows } = await files.read("clean.csv");
    expect(columns).toBe("id bigint, name text, amount decimal(18,2), day date");
    for (const name of Object.keys(saved)) {
      expect(await files.read(name), name).toMatchObject({ columns, rows, flaws: [] });
      expect(await files.read(name, { expected: { AMOUNT: MONEY, day: DATE } }), name).toMatchObject({
        rows,
        flaws: [],
      });
    }
    expect(files.step.notes).toContain("passed over the title of title.csv, down to line 2");
  });

  test("is refused where it is ambiguous, with the option that settles it", async () => {
    const files = await folderWith({
      "d.csv": "day\n03/04/2025\n",
      "c.csv": "day,id\n20250304,202511\n",
      "y.csv": "day\n03/04/25\n",
      "n.csv": "a;n\nx;1.200\n",
    });
    await expect(files.read("d.csv", { expected: { day: DATE } })).rejects.toMatchObject({
      message: expect.stringContaining("`day` in d.csv holds `03/04/2025`"),
      hint: expect.stringContaining("date_format"),
    });
    expect((await files.read("d.csv", { date_format: "%m/%d/%Y" })).rows).toEqual([["2025-03-04"]]);
    expect((await files.read("y.csv", { expected: { day: DATE } })).flaws[0].reason).toContain("date_format");
    expect((await files.read("c.csv", { date_format: "%Y%m%d" })).rows).toEqual([["2025-03-04", "202511"]]);
    expect((await files.read("n.csv")).columns).toBe("a text, n text");
    await expect(files.read("n.csv", { expected: { n: MONEY } })).rejects.toThrow("`1.200`");
    expect((await files.read("n.csv", { expected: { n: MONEY }, decimal: "," })).rows).toEqual([["x", "1200.00"]]);
    expect((await files.read("n.csv", { expected: { n: MONEY }, decimal: "." })).rows).toEqual([["x", "1.20"]]);
  });

  test("is not split at a space that only some delimiters have, and a row of totals is pointed out", async () => {
    const files = await folderWith({ "a.csv": 'id, name, n\n1, a, x\n2,"b, c", y\nTotal, d, z\n' });
    expect((await files.read("a.csv")).rows[1]).toEqual(["2", "b, c", " y"]);
    expect(files.step.notes).toEqual([expect.stringContaining("read `id` in a.csv as text")]);
  });

  test("keeps the line breaks within its values when its line ends are mixed", async () => {
    const files = await folderWith({ "a.csv": 'a,b\r\n5" nail,"x\r\ny""\nz"\n1,2\r' });
    expect((await files.read("a.csv")).rows).toEqual([
      ['5" nail', 'x\r\ny"\nz'],
      ["1", "2"],
    ]);
  });
});

describe("a bad row", () => {
  test.each(["\n", "\r\n"])("is named by the line that an editor shows, with %j", async (end) => {
    const content = 'id,a,n\n1,"x\ny",2.5\n\n2,x\n3,"p\nq",1,z\n,,\n4,y,1.005\n5,z,3\n6,"open,1\n7,y,1\n';
    const files = await folderWith({ "a.csv": "id,a,n\n0,w,1\n", "b.csv": content.replaceAll("\n", end) });
    const read = await files.read("*.csv", { types: { N: "decimal(6,2)" } });
    expect(read.rows.map(([id]) => id)).toEqual(["0", "1", "5"]);
    expect(lines(read)).toEqual([
      "b.csv line 5: 2,x",
      'b.csv line 6: 3,"p\nq",1,z',
      "b.csv line 9: 4,y,1.005",
      'b.csv line 11: 6,"open,1\n7,y,1',
    ]);
    expect(read.flaws[2].reason).toContain("`n` is `1.005`, which is no decimal(6,2)");
    expect(await read.parts[0].places([2, 0])).toEqual(["b.csv line 10", "a.csv line 2"]);
  });

  test("is one whose bytes do not decode, until the encoding is declared", async () => {
    const files = await folderWith({ "a.csv": Buffer.from("id,city\n1,Bern\n2,Genève\n", "latin1") });
    expect((await files.read("a.csv")).flaws).toMatchObject([
      { place: "a.csv line 3", reason: expect.stringContaining("`encoding`") },
    ]);
    expect((await files.read("a.csv", { encoding: "Latin-1" })).rows[1]).toEqual(["2", "Genève"]);
  });

  test("is never a file that was cut short, taken for a whole one", async () => {
    const files = await folderWith({
      "a.csv.gz": gzipSync(CLEAN.repeat(500)).subarray(0, -20),
      "a.json": '[{"a":1},{"a"',
      "a.parquet": "PAR1 and no more",
    });
    for (const name of ["a.csv.gz", "a.json", "a.parquet"]) await expect(files.read(name)).rejects.toThrow(name);
  });
});

describe("JSON", () => {
  test("keeps every digit, and strings stay strings", async () => {
    const files = await folderWith({
      "a.jsonl": `\ufeff{"n":123456789012345678.000000000001,"s":"12","o":{"x":[0.12345678901234567890123,"1.0"]},"a/b":"\\"5e3\\\\"}\n\n{"n":\n[1]\n{"s":"","o":null,"n":1e3}\n{"s":"a","s":"b"}\n`,
      "a.json": '[\n {"id": 9007199254740993,\n "day": "2025-03-04"}, {"id": null}]',
    });
    const read = await files.read("a.jsonl");
    expect(read.columns).toBe("n decimal(38,12), s text, o json, a/b text");
    expect(read.rows).toEqual([
      ["123456789012345678.000000000001", "12", '{"x":[0.12345678901234567890123,"1.0"]}', '"5e3\\'],
      ["1000.000000000000", "", null, null],
    ]);
    expect(lines(read)).toEqual(['a.jsonl line 3: {"n":', "a.jsonl line 4: [1]", 'a.jsonl line 6: {"s":"a","s":"b"}']);
    expect(await files.read("a.json")).toMatchObject({
      columns: "id bigint, day date",
      rows: [
        ["9007199254740993", "2025-03-04"],
        [null, null],
      ],
    });
  });

  test("with names that differ only in case is refused", async () => {
    const files = await folderWith({ "a.jsonl": '{"id":1,"Code":"a","code":"b"}\n' });
    await expect(files.read("a.jsonl")).rejects.toThrow("`Code` and `code`");
  });
});

test("Hive's text and partition folders are read by Hive's rules", async () => {
  const files = await folderWith({
    "t/p=a%2Fb c/n=1/000000_0": '1\x01"q\\x\n',
    "t/p=__HIVE_DEFAULT_PARTITION__/n=2/000000_0": "2\x01\\N\n3\x01\n",
  });
  const read = await files.read("t", { types: { id: "int", s: "text" } });
  expect(read.columns).toBe("id int, s text, p text, n bigint");
  expect(read.rows).toEqual([
    ["2", null, null, "2"],
    ["3", "", null, "2"],
    ["1", '"q\\x', "a/b c", "1"],
  ]);
});

test("Parquet keeps wide decimals and nanoseconds", async () => {
  const column = (name, data, element) => ({
    data: { name, data },
    element: { name, repetition_type: "OPTIONAL", ...element },
  });
  const time = (isAdjustedToUTC) => ({
    type: "INT64",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC, unit: "NANOS" },
  });
  const columns = [
    column("d", [725n, -3n, 10n ** 42n - 1n, null], {
      type: "FIXED_LEN_BYTE_ARRAY",
      type_length: 18,
      converted_type: "DECIMAL",
      precision: 42,
      scale: 2,
    }),
    column("t", [1735689600123456789n, 0n, null, null], time(false)),
    column("i", [1n, null, null, null], time(true)),
  ];
  const schema = [{ name: "root", num_children: 3 }, ...columns.map(({ element }) => element)];
  const files = await folderWith({
    "a.parquet": parquetWriteBuffer({ columnData: columns.map(({ data }) => data), schema }),
  });
  const read = await files.read("a.parquet");
  expect(read.columns).toBe("d text, t timestamp(9), i instant(9)");
  expect(read.rows).toEqual([
    ["7.25", "2025-01-01 00:00:00.123456789", "1970-01-01 00:00:00.000000001"],
    ["-0.03", "1970-01-01 00:00:00.000000000", null],
    [`${"9".repeat(40)}.99`, null, null],
    [null, null, null],
  ]);

  await files.write("b.parquet", { columns: read.table.columns, parts: read.parts });
  const duck = await files.step.scratch.duck();
  expect(await duck.value(`SELECT epoch_ns(t) FROM '${files.store.local("b.parquet")}'`)).toBe("1735689600123456789");

  const int96 = files.step.scratch.path();
  await duck.run(
    `COPY (SELECT TIMESTAMP '9999-12-31 23:59:59.5' AS t) TO '${int96}' (FORMAT parquet, WRITE_TIMESTAMP_AS_INT96 true)`,
  );
  await files.store.put("000000_0", readFileSync(int96));
  expect((await files.read("000000_0")).rows).toEqual([["9999-12-31 23:59:59.5"]]);
});
