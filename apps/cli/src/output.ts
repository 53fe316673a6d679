import { createInterface } from "node:readline";
import { PostriderError } from "@postrider/core";

/** Keys, addresses and providers' replies are other people's text, and must not be able to steer a terminal. */
export function plain(value: unknown): string {
  return String(value ?? "").replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const joined = (lines: string[]): string => lines.map((line) => `${plain(line)}\n`).join("");

export function print(...lines: string[]): void {
  process.stdout.write(joined(lines));
}

/** For everything that is not the command's data. */
export function tell(...lines: string[]): void {
  process.stderr.write(joined(lines));
}

export function printJson(value: unknown): void {
  print(...JSON.stringify(value, null, 2).split("\n"));
}

/** Prints a result as JSON, or as `describe` words it. */
export function show<T>({ json }: { json?: boolean }, result: T, describe: (result: T) => string[]): void {
  if (json) printJson(result);
  else print(...describe(result));
}

export function table<Row>(rows: readonly Row[], columns: Record<string, (row: Row) => unknown>): string[] {
  const cells = [
    Object.keys(columns),
    ...rows.map((row) => Object.values(columns).map((cell) => plain(cell(row) ?? "-"))),
  ];
  const widths = Object.keys(columns).map((_name, column) =>
    cells.reduce((width, line) => Math.max(width, line[column]?.length ?? 0), 0),
  );
  return cells.map((line) =>
    line
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number} ${number === 1 ? noun : plural}`;
}

/** Reports at most once a second, and never for work that takes less. */
export function progress(): (text: string) => void {
  let shownAt = performance.now();
  return (text) => {
    if (performance.now() - shownAt < 1000) return;
    shownAt = performance.now();
    tell(text);
  };
}

/** Throws unless the answer is yes. */
export async function confirm(question: string): Promise<void> {
  process.stderr.write(`${plain(question)} [y/N] `);
  let answer: string | undefined;
  for await (answer of createInterface({ input: process.stdin })) break;
  if (/^y(es)?$/i.test(answer?.trim() ?? "")) return;
  throw new PostriderError(
    "invalid_input",
    `${answer === undefined ? "\n" : ""}Nothing was changed. Answer y, or pass --yes to skip the question.`,
  );
}
