import { check, type RecipientInput, recipientSchema } from "@postrider/core";
import { jsonLinesOf, type LineProblem } from "./json-lines.ts";
import type { JsonValue } from "./json-splitter.ts";
import { jsonValuesOf } from "./json-values.ts";
import { csvRecipientsOf } from "./recipient-csv.ts";
import { peek, readText, type Text } from "./text.ts";

export type RecipientRow = { line: number; recipient: RecipientInput } | { line: number; problem: string };

/** Enough to hold a title and the header. */
const HEAD_LENGTH = 64 * 1024;

/** An array, or an object whose first line stops where only a pretty-printer would stop it. */
const SPANS_LINES = /^\s*(\[|\{[^\n]*\n\s*["}])/;

function candidatesOf(
  path: string,
  head: string,
  text: Text,
  onNotice: (text: string) => void,
): AsyncIterable<JsonValue | LineProblem> {
  const isJson = /\.(json|jsonl|ndjson)$/i.test(path) || /^\s*(\{|\[\s*[{\]])/.test(head);
  if (!isJson) return csvRecipientsOf(path, head, text, onNotice);
  return SPANS_LINES.test(head) || !head.trim() ? jsonValuesOf(path, text) : jsonLinesOf(path, text);
}

function checkRow({ value, line }: JsonValue): RecipientRow {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return { line, problem: 'must be an object such as {"id": "ana", "email": "ana@example.com"}' };
  }
  if ("id" in value && typeof value.id === "number") {
    return { line, problem: "id: is a number, which loses leading zeros and long ids' last digits; put it in quotes" };
  }
  const result = check(recipientSchema, value);
  return result.ok ? { line, recipient: result.value } : { line, problem: result.problem };
}

/**
 * Streams recipients from CSV with a header, JSON Lines or JSON. `path` "-" is standard input. A bad row is yielded as
 * a problem and reading goes on; a fault that leaves the rest of the file in doubt is thrown.
 */
export async function* readRecipientRows(path: string, onNotice: (text: string) => void): AsyncIterable<RecipientRow> {
  const source = readText(path);
  try {
    const { head, text } = await peek(source, HEAD_LENGTH);
    for await (const candidate of candidatesOf(path, head, text, onNotice)) {
      yield "problem" in candidate ? candidate : checkRow(candidate);
    }
  } finally {
    // Closes the file when reading stops within the head.
    await source.return(undefined);
  }
}
