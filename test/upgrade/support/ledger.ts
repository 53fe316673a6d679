import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { until } from "../../support/until.ts";
import { event } from "./events.ts";
import type { ObservedInFormat2 } from "./observed.ts";
import type { Site } from "./site.ts";

const fans = (from: number, count: number) => Array.from({ length: count }, (_, index) => `fan-${from + index} by sms`);

/** What format 1 has in its queue. */
export const QUEUED = ["queued by webhook", ...fans(10, 10)];
/** What is due but needs a planner: 15 that are ready, the last 5 of the fan-out, and one of each other kind. */
export const AWAITING_A_PLANNER = [...fans(20, 20), "unplanned by mail", "replanning by mail", "falling by sms"];

/** What format 2 has in its queue and its outbox. */
export const dueInFormat2 = ({ endpoints }: ObservedInFormat2) => [
  "queued by mail",
  "chatting by slack",
  `${endpoints.healthy.id} by webhook`,
  "unplanned by mail",
];

const MARKER = "marker";

/** Accounts for every call that the providers hear after the upgrade, each as "RECIPIENT by PROVIDER". */
export function openLedger(site: Site) {
  let accounted = 0;

  async function calls() {
    const heard = site.providers.heard();
    const rows = await site.sql`select id, recipient from postrider.deliveries`;
    const recipients = new Map(rows.map(({ id, recipient }) => [id, recipient]));
    return heard
      .map((call) => ({ ...call, recipient: recipients.get(call.deliveryId) }))
      .filter(({ to }) => !to.startsWith(MARKER));
  }

  /** Sends one more message the whole way, so that whatever was wrongly due before it has had its turn. */
  async function flush() {
    const marker = `${MARKER}-${randomUUID()}`;
    await site.publish(event("letter", marker));
    await site.reaches(marker, "accepted");
  }

  return {
    /** Expects exactly these calls since the last time, in any order, and returns them by recipient. */
    async expectCalls(wanted: string[], { planner = true } = {}) {
      // The comparison below says what is missing, which a timeout would not.
      await until("the calls are made", async () => (await calls()).length >= accounted + wanted.length).catch(
        () => {},
      );
      if (planner) await flush();
      const fresh = (await calls()).slice(accounted);
      accounted += fresh.length;
      expect(fresh.map(({ recipient, provider }) => `${recipient} by ${provider}`).sort()).toEqual(wanted.toSorted());
      // A claim that is still open would lapse when the clock is next moved.
      await until("their outcomes are stored", async () =>
        (await site.sql`select id from postrider.deliveries where state = 'sending'`).every(
          ({ id }) => !fresh.some((it) => it.deliveryId === id),
        ),
      );
      return Object.fromEntries(fresh.map((call) => [call.recipient, call]));
    },
  };
}

export type Ledger = ReturnType<typeof openLedger>;
