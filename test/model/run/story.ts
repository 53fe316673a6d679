import { clockFace } from "../time.ts";

/** The product did what the manual rules out. */
export class Violation extends Error {}

export type Story = ReturnType<typeof createStory>;

/** What happened in one case, in words for a failure's report and in labels for the coverage. */
export function createStory(startedAt: number) {
  const lines: string[] = [];
  const labels: string[] = [];
  const count = (...more: string[]): void => void labels.push(...more);
  return {
    lines,
    labels,
    count,
    did(at: number, text: string): void {
      lines.push(`${clockFace(startedAt, at)}  ${text}`);
    },
    heard(at: number, text: string, ...more: string[]): void {
      lines.push(`${clockFace(startedAt, at)}      ${text}`);
      count(...more);
    },
  };
}
