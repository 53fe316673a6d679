import type { Failure, Outcome } from "@postrider/core";
import { errorCode } from "../transport.ts";

export interface SmtpError extends Error {
  code?: string;
  /** The socket's code, where nodemailer has put its own in `code`. */
  originalCode?: string;
  command?: string;
  response?: string;
}

// Enhanced status codes, from RFC 3463 and RFC 7505. 5.7.60 and 5.2.252 are Exchange's "send as" refusals.
const BAD_DESTINATION = new Set(["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"]);
const BAD_SENDER = new Set(["5.1.7", "5.1.8", "5.7.27", "5.7.60", "5.2.252"]);

const REFUSAL = /^([45]\d\d)(?:[ -]+#?([45]\.\d{1,3}\.\d{1,3})\b|\b)/;

/** A server at its limit of connections says so in place of its greeting. */
export function isTurnedAway({ code, command, response }: SmtpError): boolean {
  return code === "EPROTOCOL" && command === "CONN" && /^421\b/.test(response ?? "");
}

export function classify(error: SmtpError, bodyStarted: boolean, sender: string): Outcome {
  const [, status, enhanced = ""] = REFUSAL.exec(error.response ?? "") ?? [];
  // Once the body is on its way, only the reply to the message itself proves that it was refused.
  if (!status || (bodyStarted && error.code !== "EMESSAGE")) return withoutReply(error, bodyStarted);

  const failure = { code: `SMTP ${status} ${enhanced}`.trim(), detail: error.response ?? "" };
  const aboutMessage = error.command === "RCPT TO" || error.command === "DATA";
  if (status < "500") {
    const isolated = status !== "421" && (error.command === "RCPT TO" || bodyStarted);
    return { kind: "retry", ...failure, ...(isolated && { isolated }) };
  }
  if (status === "530" || !(aboutMessage || error.command === "MAIL FROM")) {
    return { kind: "misconfigured", scope: "account", ...failure };
  }
  if (status === "552" || enhanced === "5.3.4") return { kind: "rejected", ...failure };
  if (!aboutMessage || BAD_SENDER.has(enhanced) || blamesSender(failure, sender)) {
    return { kind: "misconfigured", scope: "sender", ...failure };
  }
  const badDestination = error.command === "RCPT TO" && BAD_DESTINATION.has(enhanced);
  return { kind: badDestination ? "invalid_recipient" : "rejected", ...failure };
}

/** Postfix refuses a sender only at RCPT, SES and SendGrid only after the dot, and none has a code for it. */
function blamesSender({ detail = "" }: Failure, sender: string): boolean {
  if (/sender address rejected|verified sender identity/i.test(detail)) return true;
  return /not verified/i.test(detail) && detail.includes(sender);
}

function withoutReply(error: SmtpError, bodyStarted: boolean): Outcome {
  const failure = { code: error.originalCode ?? errorCode(error), detail: error.message };
  if (bodyStarted) return { kind: "unknown", ...failure };
  // nodemailer's own checks: a malformed address, or more than the size that the server announced.
  const refusedHere = error.code === "EMESSAGE" || (error.code === "EENVELOPE" && error.command === "API");
  if (refusedHere) return { kind: "rejected", ...failure };
  if (/CERT|^UNABLE_TO_VERIFY|^ERR_SSL_WRONG_VERSION/.test(failure.code)) {
    return { kind: "misconfigured", scope: "account", ...failure };
  }
  return { kind: "retry", ...failure };
}
