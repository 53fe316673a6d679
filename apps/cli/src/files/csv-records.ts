import { finished } from "node:stream/promises";
import { LIMITS } from "@postrider/core";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseWhole } from "csv-parse/sync";
import { faultAt, tooLargeAt } from "./fault.ts";
import { countLineBreaks, type Text } from "./text.ts";

export interface CsvRecord {
  cells: string[];
  /** Where the record starts. A quoted cell may carry it over several lines. */
  line: number;
}

const QUOTE_FIX = 'close the quote at the end of its cell, and write a quote inside a cell as ""';

function explain(path: string, line: number, error: unknown): unknown {
  if (!(error instanceof CsvError)) return error;
  if (error.code === "CSV_MAX_RECORD_SIZE")
    return tooLargeAt(path, line, "this row", "look for a quote that is never closed");
  return faultAt(path, line, `a quote in this row is not closed where its cell ends; ${QUOTE_FIX}`);
}

/** Streams the records from `firstLine` on, with trimmed cells, leaving out those in which every cell is empty. */
export async function* csvRecordsOf(
  path: string,
  text: Text,
  delimiter: string,
  firstLine: number,
): AsyncGenerator<CsvRecord> {
  const strict: Options = { delimiter, record_delimiter: "\n", trim: true, relax_column_count: true };
  const ready: CsvRecord[] = [];
  let line = firstLine;

  // Records are collected here, because a stream that fails drops those it has buffered.
  function collect(record: string[], raw: string): null {
    const lineBreaks = record.reduce((sum, cell) => sum + countLineBreaks(cell), 0);
    // A stray quote within one line is harmless. Across lines, it may have swallowed the rows between.
    if (lineBreaks > 0) parseWhole(raw, strict);
    const cells = record.map((cell) => cell.trim());
    if (cells.some(Boolean)) ready.push({ cells, line });
    line += 1 + lineBreaks;
    return null;
  }

  const parser = parse({
    ...strict,
    relax_quotes: true,
    max_record_size: LIMITS.requestBytes,
    raw: true,
    // The library's types leave out the wrapping that `raw` adds.
    on_record: (wrapped: unknown): null => {
      const { record, raw } = wrapped as { record: string[]; raw: string };
      return collect(record, raw);
    },
  }).resume();
  const outcome: Promise<unknown> = finished(parser).catch((error: unknown) => error);

  let linesAbove = firstLine - 1;
  for await (let piece of text) {
    // The lines above are not CSV, so a quote in them must not reach the parser.
    for (; linesAbove > 0 && piece.includes("\n"); linesAbove--) piece = piece.slice(piece.indexOf("\n") + 1);
    if (linesAbove > 0) continue;
    const failed = await new Promise<unknown>((resolve) => parser.write(piece, resolve));
    if (failed) break;
    for (const record of ready.splice(0)) yield record;
  }
  parser.end();
  const error = await outcome;
  yield* ready;
  if (error) throw explain(path, line, error);
}
