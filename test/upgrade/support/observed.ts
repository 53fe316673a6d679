import type { Heard } from "./providers.ts";
import type { Row } from "./view.ts";

export interface Answered {
  path: string;
  answer: object;
}

/** What the release showed and did, up to the moment of the dump. */
export interface Observed {
  commit: string;
  /** The database's clock. */
  moment: string;
  /** It was sent to the recipient `leaving`, who has not used it. */
  unsubscribeLink: string;
  columns: string[];
  rows: Row[];
  heard: Heard[];
  /** The admin API's answers. */
  answers: Answered[];
}

export interface ObservedInFormat2 extends Observed {
  /** Ingest's answers to the application, which hold what is encrypted. */
  applicationAnswers: Answered[];
  /** The choices of those who were imported or unsubscribed, and the audit log. A migration may restate these. */
  consentAnswers: Answered[];
  /** The link with which `left` unsubscribed. */
  usedUnsubscribeLink: string;
  /** Of the tenant `acme`. The newest secret is first. */
  endpoints: Record<"healthy" | "disabled" | "removed", { id: string; secrets: string[] }>;
  /** For `reader`, for 30 days. */
  recipientToken: { token: string; expiresAt: string };
  /** For `acme`, for a day. */
  portalLink: { url: string; token: string; expiresAt: string };
}

export interface ObservedIn {
  "format-1": Observed;
  "format-2": ObservedInFormat2;
}
