import { WEBHOOK_SECRET } from "../../support/receivers.ts";

export const emailOf = (name: string) => `${name}@example.com`;
export const endpointOf = (name: string) => ({ url: `https://hooks.example.com/${name}`, secret: WEBHOOK_SECRET });
export const devices = (...tokens: string[]) => tokens.map((token) => ({ service: "custom", token }));

export const PHONES = {
  stopped: "+447700900001",
  other: "+447700900002",
  hurried: "+447700900003",
};

/**
 * Each case has a recipient of its own, named for it, and that name is its key too. A name alone gets an inline
 * email address, and `{ id }` leaves everything to the stored profile.
 */
export function event(notification: string, to: string | { id: string; [field: string]: unknown }, more = {}) {
  const recipient = typeof to === "string" ? { id: to, email: emailOf(to) } : to;
  return { notification, idempotencyKey: recipient.id, to: recipient, payload: { v: recipient.id }, ...more };
}

/** Another event for a recipient who has had one. */
export const keyed = (key: string) => ({ idempotencyKey: key, payload: { v: key } });

/** An event for each endpoint of the tenant `acme`. */
export const toEndpoints = (key: string) => ({
  notification: "task.done",
  tenant: "acme",
  endpoints: true,
  ...keyed(key),
});
