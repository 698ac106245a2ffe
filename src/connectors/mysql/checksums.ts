import type { Checksums } from "../sql/checksums.ts";
import { isPlainText } from "./types.ts";

const inUtf8 = (value: string) => `CONVERT(${value} USING utf8mb4)`;

export const checksums: Checksums = {
  text(value, type, ddl = "") {
    if (type.kind === "binary") return `HEX(${value})`;
    if (type.kind === "text") return isPlainText(ddl) ? value : inUtf8(value);
    // BIT, YEAR and ZEROFILL columns print as numbers only after arithmetic, which others are spared.
    const plain = /^(\w*int|decimal)(\([\d,]+\))?( unsigned)?$/.test(ddl);
    return (type.kind === "int" || type.kind === "decimal") && !plain ? `(${value} + 0)` : value;
  },
  length: (text) => `LENGTH(${text})`,
  charsets: { numbers: "_latin1", texts: "_binary", exact: (joined) => `${inUtf8(joined)} COLLATE utf8mb4_bin` },
  whole: (value) => `CAST(${value} AS SIGNED)`,
  hash: (text) => `CAST(CONV(LEFT(SHA2(${text}, 256), 15), 16, 10) AS UNSIGNED)`,
};
