import { setTimeout } from "node:timers/promises";

/** BullMQ's `close` waits for its server, which may be the reason that we are closing. */
export async function briefly(closing: Promise<unknown> | undefined): Promise<void> {
  const done = new AbortController();
  await Promise.race([closing, setTimeout(2000, undefined, done)]).catch(() => {});
  done.abort();
}
