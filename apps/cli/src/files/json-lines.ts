import { LIMITS, messageOf } from "@postrider/core";
import { tooLargeAt } from "./fault.ts";
import type { JsonValue } from "./json-splitter.ts";
import type { Text } from "./text.ts";

export interface LineProblem {
  line: number;
  problem: string;
}

function parseLine(text: string, line: number): JsonValue | LineProblem {
  try {
    return { line, value: JSON.parse(text) };
  } catch (error) {
    return { line, problem: `is not valid JSON (${messageOf(error)}); write one whole object on each line` };
  }
}

/** Parses each line alone, so that a malformed one costs only itself. */
export async function* jsonLinesOf(path: string, text: Text): AsyncGenerator<JsonValue | LineProblem> {
  let line = 1;
  let current = "";
  let bytes = 0;
  for await (const piece of text) {
    for (const [index, part] of piece.split("\n").entries()) {
      if (index > 0) {
        if (current.trim()) yield parseLine(current, line);
        [line, current, bytes] = [line + 1, "", 0];
      }
      current += part;
      bytes += Buffer.byteLength(part);
      if (bytes > LIMITS.requestBytes) throw tooLargeAt(path, line, "this line", "write one object on each line");
    }
  }
  if (current.trim()) yield parseLine(current, line);
}
