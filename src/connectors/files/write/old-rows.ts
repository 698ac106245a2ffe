import { quote, text } from "../../../data/duck-sql.ts";
import { PipeError } from "../../../data/errors.ts";
import type { Batch } from "../../../data/parts.ts";
import { findNamed } from "../../../data/types.ts";
import { twinOf } from "../../sql/statements.ts";
import type { FileInfo } from "../../store.ts";
import type { Table } from "../../table.ts";
import type { Target } from "../catalog.ts";
import { checkedCell } from "../read/cells.ts";
import { partitionsOf, type Reader } from "../read/groups.ts";
import { FILE } from "../read/places.ts";
import { readRows, rowsSql } from "../read/rows.ts";
import { surveyFiles } from "../read/survey.ts";

/** The rows that a target has, under the columns that it is to have. */
export class OldRows {
  readonly #reader: Reader;
  readonly #target: Target;
  readonly #table: Table;

  constructor(reader: Reader, target: Target, table: Table) {
    this.#reader = reader;
    this.#target = target;
    this.#table = table;
  }

  /** The files with a row, as `t`, that meets a condition on these columns. */
  async filesWith(condition: string, names: string[]): Promise<FileInfo[]> {
    const { files, options } = this.#target;
    const columns = names.map((name) => twinOf(this.#table, name));
    if (columns.length === 0) return [];
    const duck = await this.#reader.step.scratch.duck();
    const among = async (candidates: FileInfo[], rows: string) => {
      const found = await duck.rows(`SELECT DISTINCT ${FILE} FROM (${rows}) AS t WHERE ${condition}`);
      return found.map(([index]) => candidates[Number(index)] as FileInfo);
    };

    // Where the folders' names answer it, no file is opened.
    if (columns.every(({ name }) => this.#table.layout.partition?.includes(name))) {
      const values = files.map((file, i) => {
        const pairs = partitionsOf(file, this.#target).map(([name, value]) => ({ name, value }));
        const cells = columns.map(({ name }) => findNamed(pairs, name)?.value ?? null);
        return `(${i}, ${cells.map((cell) => (cell === null ? "CAST(NULL AS VARCHAR)" : text(cell))).join(", ")})`;
      });
      const typed = columns.map(
        ({ name, type }, i) => `${checkedCell({ name, value: `col${i + 1}` }, type).value} AS ${quote(name)}`,
      );
      return among(files, `SELECT col0 AS ${FILE}, ${typed.join(", ")} FROM (VALUES ${values.join(", ")})`);
    }

    const touched: FileInfo[] = [];
    for (const group of (await surveyFiles(this.#reader, this.#target, this.#table.columns)).groups) {
      const relation = group.relation(await this.#reader.copies.pathsOf(group, options));
      touched.push(...(await among(group.files, rowsSql(group, relation, columns))));
    }
    return touched.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  async read(files: FileInfo[]): Promise<Batch> {
    const { columns, name } = this.#table;
    const source = { ...this.#target, files };
    const survey = await surveyFiles(this.#reader, source, columns);
    const parts = await readRows(this.#reader, source, survey, { columns });
    const [loss] = [
      ...survey.columns.flatMap((found) =>
        findNamed(columns, found.name) ? [] : `it has gained the column \`${found.name}\``,
      ),
      ...parts.flatMap(({ flaws = [] }) =>
        flaws.map((flaw) => `${"place" in flaw ? flaw.place : name}: ${flaw.reason}`),
      ),
    ];
    if (loss) {
      throw new PipeError(`${name} cannot be written again without loss: ${loss}`, {
        hint: "mend that file, or replace the target",
      });
    }
    return { columns, parts };
  }
}
