// The releases that wrote the fixtures ran on these too, so they may use only what the first release exported.
import { defineNotification, defineProvider, z } from "postrider";

export const { RECEIVER_URL, CONCURRENCY = 5 } = process.env;

/** Passes the whole message to the receiver, which answers with the outcome. So no stored address holds a port. */
export const relay = (channel, name = channel) =>
  defineProvider({
    name,
    channel,
    async send(message, { signal }) {
      const request = { method: "POST", headers: { "idempotency-key": message.idempotencyKey }, signal };
      return (await fetch(`${RECEIVER_URL}/${name}`, { ...request, body: JSON.stringify(message) })).json();
    },
    readReports: async ({ body }) => [JSON.parse(body.toString())],
  });

export const notification = (id, channels, more = {}) =>
  defineNotification({ id, payload: z.object({ v: z.string() }), channels, ...more });

// The clock is moved by hand. These are long enough that nothing comes due while a slow machine is still working.
export const patient = {
  concurrency: Number(CONCURRENCY),
  timeout: "2m",
  retry: { attempts: 3, baseDelay: "40m", maxDelay: "40m" },
} as const;
