import { hash, timingSafeEqual } from "node:crypto";
import { formatDuration, MINUTE, PostriderError, type Report, storable } from "@postrider/core";
import { z } from "zod";
import { cleanDetail } from "../detail.ts";
import { readJson } from "../http/replies.ts";

const CLOCK_SKEW_MS = 5 * MINUTE;

export function unauthorized(message: string): PostriderError {
  return new PostriderError("unauthorized", message);
}

/** With nothing to check a report against, anyone could suppress an address. */
export function required<T>(setting: T | undefined, option: string): T {
  if (setting === undefined) throw unauthorized(`This provider takes no reports until its ${option} option is set.`);
  return setting;
}

/** Hashed first, so that not even the length shows in the time taken. */
export function sameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}

export function requireSigned(valid: boolean, option: string): void {
  if (!valid) throw unauthorized(`The report's signature is missing or wrong. Check the provider's ${option} option.`);
}

/** `redeliveryMs` is how long the provider may keep sending a report under its first timestamp. */
export function requireFresh(signedAtMs: number, redeliveryMs: number): void {
  const age = Date.now() - signedAtMs;
  const limit = redeliveryMs + CLOCK_SKEW_MS;
  if (age >= -CLOCK_SKEW_MS && age <= limit) return;
  throw unauthorized(`The report was not signed within the last ${formatDuration(limit)}. Check this machine's clock.`);
}

export function readBody<S extends z.ZodType>(schema: S, body: Buffer | string): z.output<S> {
  const value = readJson(schema, body.toString());
  if (value === undefined) throw new PostriderError("invalid_input", "The body is not a report from this provider.");
  return value;
}

/** A field that a provider may leave out, send as null, or change the type of, without voiding the whole report. */
export const maybeText = z.string().optional().catch(undefined);

export type News = Pick<Report, "status" | "suppress" | "detail">;

export function suppressing(address: string | undefined, reason: NonNullable<Report["suppress"]>["reason"]): News {
  return address ? { suppress: { address: storable(address), reason } } : {};
}

/** Other programs may share the account, so an echoed id counts only when it could be one of ours. */
export function reportOf(ids: Pick<Report, "reportId" | "deliveryId" | "providerMessageId">, news: News): Report {
  const { reportId, deliveryId, providerMessageId } = ids;
  const { detail, ...rest } = news;
  return {
    reportId: storable(reportId),
    ...(z.regexes.guid.test(deliveryId ?? "") && { deliveryId }),
    ...(providerMessageId && { providerMessageId: storable(providerMessageId) }),
    ...rest,
    ...(detail && { detail: cleanDetail(detail) }),
  };
}
