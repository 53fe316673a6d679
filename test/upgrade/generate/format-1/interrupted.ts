import { until } from "../../../support/until.ts";
import { advanceClock, MINUTE } from "../../support/clock.ts";
import { emailOf, endpointOf, event, keyed, PHONES } from "../../support/events.ts";
import { type Answer, REJECTED } from "../../support/providers.ts";
import type { Site } from "../../support/site.ts";
import { areJobsAdded } from "../steps.ts";

type Role = Awaited<ReturnType<Site["start"]>>;

const SUBSCRIBERS = Array.from({ length: 30 }, (_, index) => ({
  id: `fan-${10 + index}`,
  phone: `+4477009001${10 + index}`,
}));

/** Publishes, and returns once the provider has the call and is still to answer. */
async function leaveCalling(
  site: Site,
  published: ReturnType<typeof event>,
  answer: Answer | Promise<Answer> = "silence",
) {
  const address = emailOf(published.to.id);
  site.providers.answer(address, answer);
  await site.publish(published);
  await until(`${address} is called`, () => site.providers.heard().some(({ to }) => to === address));
}

/** Kills the email worker during two calls, and lets the sweep end their claims. */
export async function writeLapsedClaims(site: Site, emailWorker: Role) {
  await leaveCalling(site, event("letter", "lapsed"));
  await leaveCalling(site, event("receipt", "lapsed-frozen"));
  await emailWorker.stop("SIGKILL");
  await advanceClock(site.sql, 3 * MINUTE);
  await site.reaches("lapsed", "uncertain lease_expired");
  await site.reaches("lapsed-frozen", "pending retrying");
}

/**
 * A fan-out's first page is 25 subscribers. An uncommitted send for the last of the 30 makes the planner wait in the
 * second page, where it is killed. That send is rolled back.
 */
async function killInMidFanOut(site: Site, planner: Role) {
  await site.api("recipients/set-many", { recipients: SUBSCRIBERS });
  await site.api("topics/subscribe", { topic: "fans", recipients: SUBSCRIBERS.map(({ id }) => id) });
  const obstacle = await site.sql.reserve();
  await obstacle`begin`;
  await obstacle`insert into postrider.send (id, published_at, due_at, review_at, sensitive, tenant, notification, idempotency_key, recipient)
    values (gen_random_uuid(), now(), now(), now(), false, 'default', 'text', 'fan-out', 'fan-39')`;
  await site.publish({ notification: "text", topic: "fans", ...keyed("fan-out") });
  await until("the planner waits", async () => (await site.sql`select from pg_locks where not granted`).length);
  await site.reaches("fan-10", "queued");
  await until("every queued delivery has its job", () => areJobsAdded(site));
  await planner.stop("SIGKILL");
  await obstacle`rollback`;
  obstacle.release();
}

/** Stops the fleet with work in hand, and then gives it more. */
export async function writeInterruptedWork(site: Site, fleet: Record<"planner" | "emailWorker" | "otherWorker", Role>) {
  await fleet.otherWorker.stop();
  let answer = (_: Answer) => {};
  const falling = { id: "falling", email: emailOf("falling"), phone: PHONES.other };
  await leaveCalling(site, event("either", falling), new Promise((resolve) => (answer = resolve)));
  await leaveCalling(site, event("letter", "sending"));
  await leaveCalling(site, event("receipt", "sending-frozen"));
  await site.publish(event("hook", { id: "queued", webhook: endpointOf("queued") }));
  await site.reaches("queued", "queued");
  await killInMidFanOut(site, fleet.planner);

  // With no planner left, nothing wakes the channel behind this one.
  answer(REJECTED);
  await site.reaches("falling", "dead rejected", "skipped standby");
  // It keeps coming round to see whether its address is free, and must not be caught in a worker's hands.
  await until(
    "the delivery behind a held address rests",
    async () => (await site.rowsOf("behind-address"))[0].state === "pending",
  );
  await fleet.emailWorker.stop("SIGKILL");

  await site.api("recipients/set", { id: "replanning", email: emailOf("replanning") });
  await site.cli("dlq", "replay", (await site.rowsOf("replanning"))[0].id, "--yes");
  await site.publish(event("letter", "unplanned"), event("letter", "cancelled-unplanned"));
  await site.cli("cancel", "cancelled-unplanned", "--notification", "letter");
}
