import { endpoints } from "@postrider/operations";
import { type Offer, offer, PAGE_LIMIT } from "../offers.ts";
import { reword } from "./refusals.ts";
import * as shown from "./shown.ts";

const SETTINGS = ["url", "description", "events", "headers", "rateLimit"] as const;

/** The application's operations on endpoints, for the one tenant that the token names. */
export const OFFERS: Offer[] = [
  { ...offer(endpoints.list, ["cursor"], PAGE_LIMIT), output: shown.pageOf(shown.endpoint) },
  { ...offer(endpoints.get, ["id"]), output: shown.endpoint },
  { ...offer(endpoints.create, [...SETTINGS, "secret"]), output: shown.endpoint.extend(shown.secret.shape) },
  { ...offer(endpoints.update, ["id", ...SETTINGS]), output: shown.endpoint },
  { ...offer(endpoints.remove, ["id"]), output: shown.nothing, answersEarly: true },
  { ...offer(endpoints.disable, ["id"]), output: shown.nothing, answersEarly: true },
  { ...offer(endpoints.enable, ["id"]), output: shown.nothing },
  { ...offer(endpoints.secret, ["id"]), output: shown.secret },
  { ...offer(endpoints.rotateSecret, ["id", "secret", "overlap"]), output: shown.rotated },
  { ...offer(endpoints.test, ["id", "notification"]), output: shown.tested },
  { ...offer(endpoints.messages, ["id", "state", "cursor"], PAGE_LIMIT), output: shown.pageOf(shown.message) },
  { ...offer(endpoints.attempts, ["id", "messageId", "cursor"], PAGE_LIMIT), output: shown.pageOf(shown.attempt) },
  { ...offer(endpoints.resend, ["id", "messageId"]), output: shown.resent },
  { ...offer(endpoints.recover, ["id", "since", "dryRun"]), output: shown.counted },
  { ...offer(endpoints.eventTypes, []), output: shown.eventTypes },
].map((it) => ({ ...it, reword }));
