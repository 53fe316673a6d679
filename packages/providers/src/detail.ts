import { type Outcome, storable } from "@postrider/core";
import type { Secret } from "./options.ts";

const MAX_DETAIL_LENGTH = 500;

/** Fit to store. Secrets go first, because a cut could leave half of one that no longer matches. */
export function cleanDetail(text: string, secrets: readonly Secret[] = []): string {
  const hidden = secrets.reduce<string>((rest, it) => (it ? rest.replaceAll(it, "[secret]") : rest), text);
  return storable(hidden.trim(), MAX_DETAIL_LENGTH);
}

/** Servers quote what they were sent, credentials included. */
export function withCleanDetail(outcome: Outcome, secrets: readonly Secret[]): Outcome {
  if (outcome.kind === "accepted" || outcome.detail === undefined) return outcome;
  return { ...outcome, detail: cleanDetail(outcome.detail, secrets) };
}
