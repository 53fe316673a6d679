// Nothing waits without a cause. This is asked after every action, and so at the end, when no cause is left.
import { FAILURES_KEPT, KEYS_KEPT } from "../rules/planning.ts";
import { isHeldBack } from "../rules/providers.ts";
import { hasFailed, hasReason, isIn, isPending } from "../rules/states.ts";
import { earliestDeadline, isPastDeadline, quietLeft, readyAt } from "../rules/timing.ts";
import { ms } from "../time.ts";
import type { Delivery, Send, World } from "../world.ts";

/** When the route had to move on from this channel, if it has to. */
function givesWayAt(delivery: Delivery): number {
  const { fallbackAfter } = delivery.send.spec;
  if (hasFailed(delivery)) return delivery.row.changedAt;
  if (!fallbackAfter || !(isPending(delivery) || isIn(delivery, "uncertain"))) return Number.POSITIVE_INFINITY;
  const due = Math.max(readyAt(delivery), delivery.send.dueAt);
  return Math.max(due + quietLeft(delivery, due), delivery.wokenBy ?? 0, delivery.restart?.at ?? 0) + ms(fallbackAfter);
}

function isStranded(world: World, standby: Delivery): boolean {
  const { deliveries } = standby.send;
  const isReached = deliveries.some((it) => isIn(it, "accepted", "delivered"));
  const earlier = deliveries.slice(0, deliveries.indexOf(standby)).filter((it) => !it.wasDigested);
  const turnAt = Math.max(...earlier.map(givesWayAt));
  // Past its deadline it may stay as it is, so long as another channel shows that nobody was reached.
  const isMoot =
    turnAt >= earliestDeadline(standby) &&
    earlier.some((it) => !isIn(it, "skipped", "bounced") || hasReason(it, "discarded"));
  return !isReached && !isMoot && turnAt <= world.now;
}

export function judgeWait(world: World, delivery: Delivery): string | undefined {
  const { now } = world;
  if (hasReason(delivery, "standby"))
    return isStranded(world, delivery) ? "still stands by, though every channel before it has failed" : undefined;
  if (!isPending(delivery)) return undefined;
  if (delivery.cancelled === "yes") return "still waits after its cancel";
  if (isPastDeadline(delivery, now)) return "still waits after its deadline";
  const mayWait = now < readyAt(delivery) || quietLeft(delivery, now) > 0 || isHeldBack(world, delivery, now);
  return mayWait ? undefined : "still waits, and nothing holds it back";
}

/** Retention removes nothing unfinished, and nothing before its time. */
export function mayBeRemoved(world: World, { deliveries, digest }: Send): boolean {
  const keptFor = (it: Delivery) => (isIn(it, "dead", "uncertain") ? FAILURES_KEPT : KEYS_KEPT);
  const isOver = (it: Delivery) => it.row && !isPending(it) && world.now >= it.row.changedAt + keptFor(it);
  const awaitsDigest = deliveries.some((it) => hasReason(it, "digested")) && digest.deliveries.some(isPending);
  return deliveries.every(isOver) && !awaitsDigest;
}
