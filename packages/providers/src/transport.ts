import { MINUTE, messageOf, type Outcome } from "@postrider/core";

/**
 * For library timeouts that cannot be switched off. It lies beyond any channel's timeout, so it only ever
 * clears away a socket that no call waits for.
 */
export const NEVER_MS = 60 * MINUTE;

export const TIMED_OUT = Object.assign(new Error("No answer within the channel's timeout"), { code: "ETIMEDOUT" });

export function errorCode(error: unknown): string {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === "string" ? code : "EPROTOCOL";
}

/** No answer came. All that matters then is whether the provider could have heard the message. */
export function unanswered(error: unknown, written: boolean): Outcome {
  return { kind: written ? "unknown" : "retry", code: errorCode(error), detail: messageOf(error) };
}
