// Nothing waits without a cause. This is asked after every action, and so at the end, when no cause is left.
import { isWarmingUp, periodEnd } from "../rules/budgets.ts";
import { campaignOf, canarySpans, canaryWait, heldByCanaryUntil } from "../rules/campaigns.ts";
import { FAILURES_KEPT, KEYS_KEPT } from "../rules/planning.ts";
import { isHeldBack, isHeldOnTheClock, isPromptRepeat, openTo } from "../rules/providers.ts";
import { replacedFrom } from "../rules/replacing.ts";
import { hasFailed, hasReason, isIn, isInDoubt, isPending, mayHaveMissedRaise } from "../rules/states.ts";
import { earliestDeadline, isPastDeadline, quietBetween, quietLeft, readyAt } from "../rules/timing.ts";
import { DAY, ms } from "../time.ts";
import type { Delivery, Send, World } from "../world.ts";

/** When the route had to move on from this channel, if it has to. */
function givesWayAt(delivery: Delivery, now: number): number {
  const { fallbackAfter } = delivery.send.spec;
  if (hasFailed(delivery)) return delivery.row.changedAt;
  if (!fallbackAfter || !(isPending(delivery) || isIn(delivery, "uncertain"))) return Number.POSITIVE_INFINITY;
  const due = Math.max(readyAt(delivery), delivery.send.dueAt);
  const from = Math.max(
    ...[due, delivery.wokenBy ?? due, delivery.restart?.at ?? due].map((at) => at + quietLeft(delivery, at)),
  );
  // A canary holds every channel, so it puts off the fallback too.
  const putOff = canarySpans(delivery).map(([, until]) => Math.max(0, Math.min(until, now) - due));
  const quiet = isPending(delivery) && from < now ? quietBetween(delivery, from, now) : 0;
  return from + ms(fallbackAfter) + quiet + Math.max(0, ...putOff);
}

function isStranded(world: World, standby: Delivery): boolean {
  const { deliveries } = standby.send;
  const isReached = deliveries.some((it) => isIn(it, "accepted", "delivered"));
  const earlier = deliveries.slice(0, deliveries.indexOf(standby)).filter((it) => !it.wasDigested);
  const turnAt = Math.max(...earlier.map((it) => givesWayAt(it, world.now)));
  // Past its deadline it may stay as it is, so long as another channel shows that nobody was reached.
  const isMoot =
    turnAt >= earliestDeadline(standby) &&
    earlier.some((it) => !isIn(it, "skipped", "bounced") || hasReason(it, "discarded"));
  // So it may once its content has gone, which the dead letter before it shows.
  const isErased = earlier.some((it) => hasReason(it, "render_failed"));
  return !isReached && !isMoot && !isErased && turnAt <= world.now;
}

/** A replay, or what was in a call at the time, is stopped only when its turn comes. */
function outlastsItsReplacement(delivery: Delivery, now: number): boolean {
  const from = replacedFrom(delivery.send);
  const mayWait =
    delivery.send.deliveries.some((it) => it.restart?.at >= from - 1) || delivery.calls.at(-1)?.at === from - 1;
  return from <= now + 1 && (isPending(delivery) || hasReason(delivery, "standby")) && !mayWait && !isInDoubt(delivery);
}

export function judgeWait(world: World, delivery: Delivery): string | undefined {
  const { now } = world;
  if (outlastsItsReplacement(delivery, now)) return "still waits after it was replaced";
  if (hasReason(delivery, "standby"))
    return isStranded(world, delivery) ? "still stands by, though every channel before it has failed" : undefined;
  if (!isPending(delivery) || isPromptRepeat(delivery, now)) return undefined;
  // A stop passes over a send that has gone. If that bounces, its fallback is cancelled when its turn comes.
  const isWokenLater = delivery.wokenBy && delivery.send.deliveries.some((it) => it.reported === "bounced");
  if (delivery.cancelled === "yes" && !isWokenLater) return "still waits after its cancel";
  if (isPastDeadline(delivery, now)) return "still waits after its deadline";
  const mayWait = now < readyAt(delivery) || quietLeft(delivery, now) > 0 || isHeldBack(world, delivery, now);
  return mayWait || mayHaveMissedRaise(delivery, now) ? undefined : "still waits, and nothing holds it back";
}

/** Adds the time that has passed since `foreseeStop`, for as far as that was sure. */
export function countStop({ stopped, send }: Delivery, now: number): void {
  const tripsAt = [send, ...(send.items ?? [])].map((it) => campaignOf(it).brake?.at ?? now);
  if (stopped) stopped.ms += Math.max(0, Math.min(now, stopped.until, ...tripsAt) - stopped.from);
}

/** Notes until when its deadline is sure to stand still, if nobody does anything. */
export function foreseeStop(world: World, delivery: Delivery): void {
  const { now } = world;
  const isDue = isPending(delivery) && now >= readyAt(delivery) && quietLeft(delivery, now) === 0;
  const providers = openTo(delivery);
  const isWarming = providers.length === 1 && isWarmingUp(delivery, providers[0], now);
  // While its sample is untried, a canary lasts for one more wait at least.
  const canaryUntil = Math.min(heldByCanaryUntil(delivery), now + canaryWait(delivery.send.spec));
  const until = Math.max(canaryUntil, isWarming ? periodEnd(DAY, now) : 0);
  const isSure = isDue && !isHeldOnTheClock(world, delivery, now);
  delivery.stopped = { ms: delivery.stopped?.ms ?? 0, from: now, until: isSure ? until : now };
}

/** Retention removes nothing unfinished, and nothing before its time. */
export function mayBeRemoved(world: World, { deliveries, digest }: Send): boolean {
  const keptFor = (it: Delivery) => (isIn(it, "dead", "uncertain") ? FAILURES_KEPT : KEYS_KEPT);
  const isOver = (it: Delivery) => it.row && !isPending(it) && world.now >= it.row.changedAt + keptFor(it);
  const awaitsDigest = deliveries.some((it) => hasReason(it, "digested")) && digest.deliveries.some(isPending);
  return deliveries.every(isOver) && !awaitsDigest;
}
