import type { SqlSyntax } from "../data/sql-syntax.ts";

/** As much of an engine's syntax as it takes to find where its strings and comments end. */
export type SqlLexis = Omit<SqlSyntax, "quote" | "escape" | "literal">;

export interface SqlToken {
  /** `verbatim` is text with no escapes at all (`$$…$$`), `name` a quoted name, and `mark` any other character. */
  kind: "space" | "comment" | "string" | "verbatim" | "name" | "word" | "mark";
  text: string;
  start: number;
  /** In a string: whether a backslash takes away the meaning of the next character. */
  backslashEscapes?: boolean;
}

const SPACE = /\s+/y;
/** Snowflake's PUT and GET take an unquoted URL, in which `//` and `/*` start no comment. */
const FILE_URL = /file:\/\/[^\s;'"]*/iy;
const WORD = /[\p{L}\p{M}\p{N}_][\p{L}\p{M}\p{N}_$]*/uy;
const DOLLAR_TAG = /\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$/uy;

function matchAt(pattern: RegExp, sql: string, start: number): string | undefined {
  pattern.lastIndex = start;
  return pattern.exec(sql)?.[0];
}

/** The token that starts at `start`. One that is never closed runs to the end. */
export function sqlTokenAt(sql: string, start: number, lexis: SqlLexis): SqlToken {
  const upTo = (kind: SqlToken["kind"], end: number): SqlToken => ({ kind, text: sql.slice(start, end), start });
  const past = (closer: string, from: number) => {
    const index = sql.indexOf(closer, from);
    return index === -1 ? sql.length : index + closer.length;
  };
  const first = sql.charAt(start);

  const space = matchAt(SPACE, sql, start);
  if (space) return upTo("space", start + space.length);
  if (startsLineComment(sql, start, lexis)) return upTo("comment", past("\n", start));
  if (sql.startsWith("/*", start)) {
    return upTo("comment", lexis.nestedComments ? endOfNestedComment(sql, start) : past("*/", start + 2));
  }
  if (first === "'" || (first === '"' && lexis.doubleQuotes === "text")) {
    const prefix = /(?:^|\W)([er])$/i.exec(sql.slice(Math.max(start - 2, 0), start))?.[1]?.toLowerCase();
    // Spark's r'…' has no escapes, and DuckDB's e'…' has them.
    if (prefix === "r" && lexis.doubleQuotes === "text") return upTo("verbatim", past(first, start + 1));
    const backslashEscapes = lexis.backslashEscapes || prefix === "e";
    return { ...upTo("string", endOfQuoted(sql, start, backslashEscapes)), backslashEscapes };
  }
  if (first === (lexis.doubleQuotes === "name" ? '"' : "`")) return upTo("name", endOfQuoted(sql, start, false));
  const tag = lexis.dollarQuotes && first === "$" && matchAt(DOLLAR_TAG, sql, start);
  if (tag) return upTo("verbatim", past(tag, start + tag.length));
  const word = matchAt(FILE_URL, sql, start) ?? matchAt(WORD, sql, start);
  return word ? upTo("word", start + word.length) : upTo("mark", start + 1);
}

export function* sqlTokens(sql: string, lexis: SqlLexis): Generator<SqlToken> {
  for (let start = 0; start < sql.length; ) {
    const token = sqlTokenAt(sql, start, lexis);
    yield token;
    start += token.text.length;
  }
}

export const isCode = ({ kind }: SqlToken) => kind !== "space" && kind !== "comment";

function startsLineComment(sql: string, start: number, { lineComments }: SqlLexis): boolean {
  const marker = lineComments.find((candidate) => sql.startsWith(candidate.trim(), start))?.trim();
  // In MySQL, the one engine with `#` comments, `1--1` is a subtraction.
  if (marker === "--" && lineComments.includes("#")) return sql.charAt(start + 2) <= " ";
  return marker !== undefined;
}

function endOfQuoted(sql: string, start: number, backslashEscapes: boolean): number {
  const quote = sql[start];
  for (let index = start + 1; index < sql.length; index++) {
    if (sql[index] === "\\" && backslashEscapes) index++;
    else if (sql[index] === quote && sql[++index] !== quote) return index;
  }
  return sql.length;
}

function endOfNestedComment(sql: string, start: number): number {
  const edge = /\/\*|\*\//g;
  edge.lastIndex = start;
  let depth = 0;
  for (let match = edge.exec(sql); match; match = edge.exec(sql)) {
    depth += match[0] === "/*" ? 1 : -1;
    if (depth === 0) return edge.lastIndex;
  }
  return sql.length;
}
