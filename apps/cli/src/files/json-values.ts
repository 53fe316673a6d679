import { createJsonSplitter, type JsonValue } from "./json-splitter.ts";
import { readText, type Text } from "./text.ts";

/**
 * Streams one JSON object, an array of them, JSON Lines, or objects one after another, each with the line where it
 * starts. `path` "-" is standard input. Every value before a fault in the JSON is yielded before the fault is thrown.
 */
export function readJsonValues(path: string): AsyncIterable<{ value: unknown; line: number }> {
  return jsonValuesOf(path, readText(path));
}

export async function* jsonValuesOf(path: string, text: Text): AsyncGenerator<JsonValue> {
  const ready: JsonValue[] = [];
  const splitter = createJsonSplitter(path, (value) => ready.push(value));
  try {
    for await (const piece of text) {
      splitter.write(piece);
      for (const value of ready.splice(0)) yield value;
    }
    splitter.end();
  } catch (error) {
    yield* ready;
    throw error;
  }
  yield* ready;
}
