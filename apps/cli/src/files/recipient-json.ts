import { invalidInput } from "@postrider/core";
import { type Candidate, CONSENT_FIELDS, findConsent, type MappedConsent, SAMPLE_ROWS } from "./consent-columns.ts";
import { senseOf } from "./consent-headings.ts";
import { type ColumnMap, isSameHeading } from "./contact-columns.ts";
import { fileName, quoted } from "./fault.ts";
import type { LineProblem, LineValue } from "./json.ts";
import { readStanding } from "./marketing-consent.ts";
import type { ContactRow } from "./recipient-csv.ts";
import { peek } from "./text.ts";

type Row = LineValue | LineProblem;

function recordOf(row: Row): Record<string, unknown> | undefined {
  const value = "value" in row ? row.value : undefined;
  return typeof value === "object" && value !== null && !Array.isArray(value) ? { ...value } : undefined;
}

const asCell = (value: unknown): string => (typeof value === "string" ? value.trim() : JSON.stringify(value ?? null));

function findMapped(path: string, candidates: Candidate[], map: ColumnMap): MappedConsent {
  const mapped: MappedConsent = {};
  for (const field of CONSENT_FIELDS) {
    const wanted = map[field];
    if (wanted === undefined) continue;
    mapped[field] = (wanted && candidates.find(({ heading }) => isSameHeading(heading, wanted))) || null;
    if (wanted && !mapped[field])
      throw invalidInput(
        `${fileName(path)}: none of its first ${SAMPLE_ROWS} records has the field ${quoted(wanted)}.`,
        `Give --map ${field}= the name of a field.`,
      );
  }
  return mapped;
}

/** Takes the fields about marketing out of each record. They are read as columns, so one that is left out is empty. */
export async function* readJsonRecipients(
  path: string,
  rows: AsyncGenerator<Row>,
  map: ColumnMap,
  onNotice: (text: string) => void,
): AsyncGenerator<ContactRow | LineProblem> {
  if (Object.keys(map).some((field) => !CONSENT_FIELDS.some((it) => it === field))) {
    const problem = `${fileName(path)} is JSON, and --map names only its ${CONSENT_FIELDS.join(" and ")} fields.`;
    throw invalidInput(problem, "Rename the other fields in the file.");
  }
  const { head, whole } = await peek(rows, SAMPLE_ROWS, () => 1);
  const records = head.map(recordOf).filter((it) => it !== undefined);
  const candidates: Candidate[] = [];
  const isAboutMarketing = (name: string): boolean =>
    senseOf(name) !== undefined || Object.values(map).some((it) => it && isSameHeading(name, it));
  const seen = new Set<string>();

  /** Returns those that are about marketing. */
  function noteNewFields(within: Record<string, unknown>[]): string[] {
    const names = [...new Set(within.flatMap(Object.keys))].filter((name) => !seen.has(name));
    for (const name of names) seen.add(name);
    const found = names.filter(isAboutMarketing);
    for (const heading of found)
      candidates.push({ heading, place: candidates.length, sample: within.map((it) => asCell(it[heading])) });
    return found;
  }

  noteNewFields(records);
  const mapped = findMapped(path, candidates, map);
  let consent = findConsent(path, candidates, mapped, onNotice);
  for await (const row of whole) {
    const record = recordOf(row);
    if (!record) {
      yield row;
      continue;
    }
    const late = noteNewFields([record]);
    if (late.length > 0) consent = findConsent(path, candidates, mapped, onNotice);
    const problems = consent.columns
      .filter(({ sense, heading }) => sense === "consent" && late.includes(heading))
      .map(
        ({ heading }) =>
          `${quoted(heading)}: no earlier record has this field, so nobody above was opted out for lacking it; add it to the first record`,
      );
    const standing = readStanding(consent, ({ heading }) => asCell(record[heading]), Boolean(record.phone));
    for (const { heading } of candidates) delete record[heading];
    yield { line: row.line, value: record, problems, standing };
  }
}
