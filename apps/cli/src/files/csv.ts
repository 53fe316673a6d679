import { pipeline } from "node:stream";
import { LIMITS } from "@postrider/core";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseWhole } from "csv-parse/sync";
import { faultAt, tooLargeAt } from "./fault.ts";
import { countLineBreaks, type Text } from "./text.ts";

export type CsvRow = { cells: string[]; line: number };

const QUOTE_FIX = 'Close the quote at the end of its cell, and write a quote inside a cell as "".';

/** The cells of one line, or none if it is not CSV. */
export function splitLine(text: string, delimiter: string): string[] {
  return parseWhole(text, { delimiter, trim: true, relax_quotes: true, skip_records_with_error: true })[0] ?? [];
}

/** The lines above the header are not CSV, so a quote in them must not reach the parser. */
async function* dropLines(text: Text, count: number): AsyncGenerator<string> {
  for await (let chunk of text) {
    for (; count > 0 && chunk.includes("\n"); count--) chunk = chunk.slice(chunk.indexOf("\n") + 1);
    if (count === 0) yield chunk;
  }
}

/** Streams the rows from the header on, each with its trimmed cells and its first line. Empty rows are left out. */
export async function* readCsv(
  path: string,
  text: Text,
  { delimiter, line }: { delimiter: string; line: number },
): AsyncGenerator<CsvRow> {
  const strict: Options = { delimiter, record_delimiter: "\n", trim: true, relax_column_count: true };
  const parser = parse({
    ...strict,
    relax_quotes: true,
    max_record_size: LIMITS.requestBytes,
    raw: true,
    // A stream that fails drops the rows that it has buffered, so an error is queued behind them instead.
    skip_records_with_error: true,
    on_skip: (error): undefined => void parser.push({ error }),
  });
  try {
    for await (const { record, raw, error } of pipeline(dropLines(text, line - 1), parser, () => {})) {
      if (error) throw error;
      const lineBreaks = countLineBreaks(record.join(""));
      // A stray quote within one line is harmless. Across lines, it may have swallowed the rows between.
      if (lineBreaks > 0) parseWhole(raw, strict);
      const cells = (record as string[]).map((cell) => cell.trim());
      if (cells.some(Boolean)) yield { cells, line };
      line += 1 + lineBreaks;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw error.code === "CSV_MAX_RECORD_SIZE"
      ? tooLargeAt(path, line, "this row", "Look for a quote that is never closed.")
      : faultAt(path, line, "a quote in this row is not closed where its cell ends", QUOTE_FIX);
  }
}
