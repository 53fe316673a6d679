import { csvRecordsOf } from "./csv-records.ts";
import { fileName, quoted } from "./fault.ts";
import type { LineProblem } from "./json-lines.ts";
import type { JsonValue } from "./json-splitter.ts";
import { COLUMN_FIELDS, type ColumnField, type Columns, fieldOf, readColumns } from "./recipient-columns.ts";
import { findHeader } from "./recipient-header.ts";
import type { Text } from "./text.ts";

const ROUNDED_NUMBER = /^\d([.,]\d+)?E\+\d+$/i;
const FORMULA_ERROR = /^#(N\/A|NAME\?|REF!|VALUE!|DIV\/0!|NUM!|NULL!|ERROR!)$/;
/** Exports write `="007"` so that Excel keeps the zeros. */
const TEXT_FORMULA = /^="([^"]*)"$/;
const AS_TEXT = "format the column as text and enter it again";

/** What a spreadsheet did to a cell, if it lost something that cannot be worked out again. */
function damage(field: ColumnField, cell: string): string | undefined {
  if (FORMULA_ERROR.test(cell)) return "is a spreadsheet's error in place of a value; correct the cell or empty it";
  if ((field === "id" || field === "phone") && ROUNDED_NUMBER.test(cell)) {
    return `is a number that a spreadsheet rounded, so its digits are lost; ${AS_TEXT}`;
  }
  if (field === "phone" && /^-?\d+([.,]0+)?$/.test(cell)) {
    return `has no "+", which a spreadsheet drops from a number; ${AS_TEXT} with "+" and its country code`;
  }
  return undefined;
}

function readRow({ fields }: Columns, cells: readonly string[], line: number): JsonValue | LineProblem {
  const filled = cells.findLastIndex(Boolean) + 1;
  if (filled > fields.length) {
    return {
      line,
      problem: `has ${filled} cells, but the header has ${fields.length}; put quotes around a cell that holds the separator`,
    };
  }
  // Some programs leave off a row's empty last cells. With no separator at all, the whole line would become an id.
  if (cells.length === 1 && fields.length > 1) {
    return {
      line,
      problem: `has 1 cell, but the header has ${fields.length}; separate its cells as the header does, or remove the line`,
    };
  }
  const value: Partial<Record<ColumnField, string>> = {};
  for (const [index, field] of fields.entries()) {
    const cell = cells[index]?.replace(TEXT_FORMULA, "$1");
    if (!field || !cell) continue;
    const problem = damage(field, cell);
    if (problem) return { line, problem: `${field}: ${quoted(cell)} ${problem}` };
    value[field] = cell;
  }
  return { line, value };
}

/** Files that were joined end to end repeat their header. */
function isHeaderAgain({ fields }: Columns, cells: readonly string[]): boolean {
  return fields.length > 1 && fields.every((field, index) => fieldOf(cells[index] ?? "") === field);
}

/** Yields each row as an object of its filled cells, not yet checked. `head` is the start of `text`. */
export async function* csvRecipientsOf(
  path: string,
  head: string,
  text: Text,
  onNotice: (text: string) => void,
): AsyncGenerator<JsonValue | LineProblem> {
  const header = findHeader(path, head);
  let columns: Columns | undefined;
  for await (const { cells, line } of csvRecordsOf(path, text, header.delimiter, header.line)) {
    if (columns) {
      if (!isHeaderAgain(columns, cells)) yield readRow(columns, cells, line);
      continue;
    }
    columns = readColumns(path, line, cells);
    if (header.titleLines.length > 0) {
      onNotice(`${fileName(path)}: ignoring the text above the header, which is on line ${line}`);
    }
    if (columns.ignored.length > 0) {
      onNotice(
        `${fileName(path)}: ignoring ${columns.ignored.join(", ")}; the columns read are ${COLUMN_FIELDS.join(", ")}`,
      );
    }
  }
}
