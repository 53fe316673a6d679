import { faultAt, quoted } from "./fault.ts";

export const COLUMN_FIELDS = ["id", "email", "phone", "locale", "timeZone", "name"] as const;

export type ColumnField = (typeof COLUMN_FIELDS)[number];

export interface Columns {
  /** By position, up to the last column with a heading. Undefined for a column that is ignored. */
  fields: (ColumnField | undefined)[];
  ignored: string[];
}

const FIELD_BY_HEADING: ReadonlyMap<string, ColumnField> = new Map([
  ...COLUMN_FIELDS.map((field): [string, ColumnField] => [field.toLowerCase(), field]),
  // Only longer ways to write the same word. "User ID" or "Mobile" could be one of several such columns.
  ["emailaddress", "email"],
  ["phonenumber", "phone"],
]);

/** Case, spaces and punctuation do not count: "Time Zone", "time_zone" and "E-mail" are all known. */
export function fieldOf(heading: string): ColumnField | undefined {
  return FIELD_BY_HEADING.get(heading.toLowerCase().replace(/[^\p{L}\p{N}]/gu, ""));
}

export function readColumns(path: string, line: number, cells: readonly string[]): Columns {
  const headings = cells.slice(0, cells.findLastIndex(Boolean) + 1);
  const fields = headings.map(fieldOf);
  for (const field of COLUMN_FIELDS) {
    const same = headings.filter((_, index) => fields[index] === field);
    if (same.length < 2) continue;
    throw faultAt(
      path,
      line,
      `the columns ${same.map(quoted).join(" and ")} each give ${field}; keep one, and remove or rename the rest`,
    );
  }
  const ignored = headings.flatMap((heading, index) =>
    fields[index] ? [] : [heading ? quoted(heading) : `column ${index + 1} (no heading)`],
  );
  return { fields, ignored };
}
