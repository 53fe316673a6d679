import Papa from "papaparse";
import { faultAt, quoted } from "./fault.ts";
import { COLUMN_FIELDS, fieldOf } from "./recipient-columns.ts";

export interface Header {
  line: number;
  delimiter: string;
  /** The lines above it that held text, apart from Excel's `sep=` line. */
  titleLines: number[];
}

const LINES_SEARCHED = 50;
const ADDRESS = /\w@\w|\+\d[\d ]{6}/;
const DELIMITERS = [",", ";", "\t", "|"];

/**
 * The header is the line with an id column. The delimiter is taken from that line alone, where no title or cell can
 * outvote it. csv-parse's `delimiter_auto` is not used, because it throws on quoted cells and on non-ASCII text.
 */
export function findHeader(path: string, head: string): Header {
  const lines = head.split("\n", LINES_SEARCHED).map((text, index) => {
    const { data, meta } = Papa.parse<string[]>(text, { delimitersToGuess: DELIMITERS });
    const cells = data[0] ?? [];
    // A line with an address in it is a row, even if a cell reads "id", which is the locale of Indonesian.
    const fields = new Set(ADDRESS.test(text) ? [] : cells.map(fieldOf).filter(Boolean));
    return { text, line: index + 1, delimiter: meta.delimiter, cells, fields };
  });
  const written = lines.filter(({ text, cells }) => cells.some((cell) => cell.trim()) && !/^"?sep=/i.test(text));
  // A line that names two fields is the header even without an id, or a later cell that reads "id" would be taken for it.
  const header = written.find(({ fields }) => fields.size > 1) ?? written.find(({ fields }) => fields.size > 0);
  if (header?.fields.has("id")) {
    const titleLines = written.map(({ line }) => line).filter((line) => line < header.line);
    return { line: header.line, delimiter: header.delimiter, titleLines };
  }

  const nearest = header ?? written[0];
  const fix = `start with a header such as "${COLUMN_FIELDS.join(",")}", separated by commas, semicolons or tabs`;
  if (!nearest) throw faultAt(path, 1, `is empty; ${fix}`);
  throw faultAt(path, nearest.line, `there is no "id" column in ${quoted(nearest.text)}; ${fix}`);
}
