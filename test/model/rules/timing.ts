// When a delivery may go. From docs/guides/timing.md and docs/reference/policy.md.

import type { Spec } from "../features.ts";
import { DAY, ms, OFFSETS, timeOfDay, wrap } from "../time.ts";
import { type Delivery, zoneOf } from "../world.ts";
import { WARMING, warmUpSpans } from "./budgets.ts";
import { canarySpans } from "./campaigns.ts";
import { providersFor } from "./providers.ts";
import { hasReason } from "./states.ts";

const NO_PROMOTIONAL_TEXTS = { start: "21:00", end: "08:00" };

/** The start of a quiet spell that applies to it, which repeats daily, and its length. */
function quietSpell({ send, channel }: Delivery): { start: number; length: number } {
  const own = send.tenant.profiles.get(send.person)?.quietHours;
  const timeZone = zoneOf(send.tenant, send.person);
  const byDefault = timeZone && channel === "sms" && send.spec.kind === "promotional" && NO_PROMOTIONAL_TEXTS;
  const quietHours = own && own.channels?.includes(channel) !== false ? own : byDefault;
  if (!quietHours || send.spec.urgent || channel === "inbox") return { start: 0, length: 0 };
  const [start, end] = [quietHours.start, quietHours.end].map(timeOfDay);
  return { start: start - OFFSETS[timeZone ?? "UTC"], length: wrap(end - start) };
}

/** Zero outside quiet hours. */
export function quietLeft(delivery: Delivery, at: number): number {
  const { start, length } = quietSpell(delivery);
  return Math.max(0, length - wrap(at - start));
}

export function quietBetween(delivery: Delivery, from: number, until: number): number {
  const { start, length } = quietSpell(delivery);
  const upTo = (at: number) => Math.floor((at - start) / DAY) * length + Math.min(length, wrap(at - start));
  return upTo(until) - upTo(from);
}

const delayOf = ({ send, channel }: Delivery): number => ms(send.spec.channels[channel].delay);

/** A delay counts from a `sendAt` even if that has passed, and so does the deadline. */
export function readyAt(delivery: Delivery): number {
  const { items, event, dueAt } = delivery.send;
  return (items ? dueAt : (event.sendAt ?? dueAt)) + delayOf(delivery);
}

const lifetimeOf = ({ deadline, urgent, sensitive }: Spec): number =>
  ms(deadline ?? (urgent && sensitive ? "1h" : "3d"));

const deadlineRunsFrom = (delivery: Delivery): number => Math.max(delivery.restart?.at ?? 0, readyAt(delivery));

export const ownDeadline = (delivery: Delivery): number =>
  deadlineRunsFrom(delivery) + lifetimeOf(delivery.send.spec) + (delivery.stopped?.ms ?? 0);

/** Its deadline is no earlier than this. A fallback has the later of its own and that of the channel that gave way to it. */
export function earliestDeadline(delivery: Delivery): number {
  const { send, wokenBy, restart } = delivery;
  const before = send.deliveries[send.deliveries.indexOf(delivery) - 1];
  const gaveWay = wokenBy && !restart && before && !before.restart && (before.calls[0] || hasReason(before, "expired"));
  return Math.max(ownDeadline(delivery), gaveWay ? ownDeadline(before) : 0);
}

/** The most time in that span for which a warm-up or a canary can have held it. */
export function mayHaveStopped(delivery: Delivery, from: number, until: number): number {
  const spans = [...canarySpans(delivery), ...(providersFor(delivery).includes(WARMING) ? warmUpSpans(delivery) : [])];
  return spans.reduce((sum, [start, end]) => sum + Math.max(0, Math.min(end, until) - Math.max(start, from)), 0);
}

/** Quiet hours do not count against a channel's time, and nor does its delay, a warm-up or a canary. */
export function hasRunOut(delivery: Delivery, at: number): boolean {
  const from = deadlineRunsFrom(delivery);
  const excused = quietBetween(delivery, from, at) + mayHaveStopped(delivery, from, at);
  return at - from - excused > lifetimeOf(delivery.send.spec);
}

/** A fallback lasts as long as the channels before it. */
export function isPastDeadline(delivery: Delivery, at: number): boolean {
  const { deliveries, spec } = delivery.send;
  const route = spec.route ? deliveries.slice(0, deliveries.indexOf(delivery) + 1) : [delivery];
  return route.every((it) => hasRunOut(it, at));
}
