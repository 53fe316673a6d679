import type { Unaccepted } from "@postrider/core";

export interface HttpRequest {
  url: URL;
  /** Default: POST. */
  method?: "GET" | "POST";
  headers: Record<string, string>;
  body?: string | Buffer;
  /** Reading stops here. Default: `MAX_REPLY_BYTES`. */
  maxReplyBytes?: number;
}

export interface Reply {
  kind: "reply";
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** As much as arrived, up to `maxReplyBytes`. The status stands even when the body broke off. */
  body: string;
}

/** An outcome stands in for the reply that never came. */
export type Exchanged = Reply | Unaccepted;

export interface HttpClient {
  /** Writes the request at most once, follows no redirect, and never rejects. */
  request(request: HttpRequest, signal: AbortSignal): Promise<Exchanged>;
  /** Loads the libraries that the first request would otherwise wait for. */
  open?(): Promise<unknown>;
  close(): Promise<void>;
}

export const MAX_REPLY_BYTES = 64 * 1024;
export const USER_AGENT = "Postrider";

export function bodyText(chunks: Buffer[], maxBytes: number): string {
  return chunks.length === 0 ? "" : Buffer.concat(chunks).toString("utf8", 0, maxBytes);
}
