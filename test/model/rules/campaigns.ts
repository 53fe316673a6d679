// What the brake and a canary hold.
import type { Spec } from "../features.ts";
import { HOUR, MINUTE } from "../time.ts";
import type { Campaign, Delivery, Send, Tenant } from "../world.ts";
import { callsSinceRestart, hasReason, isPending } from "./states.ts";

export const BRAKE = { after: 2, bounces: 0.2, complaints: 0.2 };

export const SAMPLE_SIZE = 1;

/** Longer than the shorter deadlines. A digest that is held looks again each minute, so hours of that would be slow. */
export const canaryWait = ({ digest }: Spec): number => (digest ? 10 * MINUTE : 3 * HOUR);

const NEVER = Number.POSITIVE_INFINITY;

export function campaignOf({ tenant, spec, key }: { tenant: Tenant; spec: Spec; key: string }): Campaign {
  const name = `${spec.id} ${key}`;
  if (!tenant.campaigns.has(name)) tenant.campaigns.set(name, { tenant, spec, key, sent: 0, harms: [] });
  return tenant.campaigns.get(name);
}

export const isWatched = ({ send, channel }: Delivery): boolean =>
  send.spec.kind === "promotional" && channel === "email";

/** A canary's sample is judged however small it is. */
export const mayTrip = ({ sent, harms, canary }: Campaign): boolean =>
  harms.length > 0 && (Math.max(sent, harms.length) >= BRAKE.after || canary !== undefined);

export function mustTrip({ sent, harms, canary }: Campaign): boolean {
  const isOver = (before: number) =>
    (["bounces", "complaints"] as const).some(
      (kind) => harms.filter((it) => it.kind === kind && it.isCertain && it.at < before).length > BRAKE[kind] * sent,
    );
  const ranItsCourse = canary && !canary.isOpen && canary.liftedAt === undefined;
  return (sent >= BRAKE.after && isOver(NEVER)) || (ranItsCourse && isOver(canary.earliestEnd));
}

/** The sends whose keys hold it: its own, and for a digest those of the items that it has on this channel. */
export function sendsIn({ send, channel }: Delivery, evenIfGone = false): Send[] {
  const isInside = (it: Delivery) => it.channel === channel && (evenIfGone || hasReason(it, "digested"));
  return [send, ...(send.items ?? []).filter((item) => item.deliveries.some(isInside))];
}

/** The canaries whose samples it is not in. */
export const canariesOver = (sends: Send[]): Campaign[] =>
  sends.flatMap((send) => {
    const campaign = campaignOf(send);
    return campaign.canary && !campaign.canary.sample.includes(send) ? campaign : [];
  });

/** These may not count as an attempt. */
const EXCUSED = ["down", "throttled", "misconfigured"];

/** One that woke in the action that planned it was never seen standing by. */
function isFallback(delivery: Delivery): boolean {
  const { spec, deliveries } = delivery.send;
  const earlier = spec.route ? deliveries.slice(0, deliveries.indexOf(delivery)) : [];
  return delivery.wokenBy !== undefined || earlier.some((it) => !it.wasDigested && it.calls.length > 0);
}

/** When its wait is over, at the earliest and at the latest. `thrownAt` gives the first failure that made no call. */
export function canaryEnds(
  { canary, spec }: Campaign,
  sends: Send[],
  thrownAt: (delivery: Delivery) => number | undefined,
): [number, number] {
  const sample = canary.sample.filter((send) => sends.includes(send));
  const all = sample.flatMap((send) => [...send.deliveries, ...(send.digest?.deliveries ?? [])]);
  const endedAt = (it: Delivery) => (isPending(it) ? NEVER : it.row.changedAt);
  // Neither a fallback nor a digest that another canary holds has to be waited for.
  const isAwaited = (it: Delivery) =>
    !isFallback(it) &&
    !it.restart &&
    !hasReason(it, "standby", "digested") &&
    canariesOver(sendsIn(it, true)).length === 0 &&
    sendsIn(it).some((send) => sample.includes(send));
  const first = all.filter(isAwaited).map((it) => Math.min(it.calls[0]?.at ?? endedAt(it), thrownAt(it) ?? NEVER));
  const last = all.map(
    (it) => callsSinceRestart(it).find(({ answer }) => !EXCUSED.includes(answer))?.at ?? endedAt(it),
  );
  return [
    Math.min(canary.earliestEnd, Math.max(canary.openedAt, ...first) + canaryWait(spec)),
    // Once the wait has begun, erasing the sample does not shorten it.
    canary.latestEnd === NEVER ? Math.max(canary.untriedAt, ...last) + canaryWait(spec) : canary.latestEnd,
  ];
}

export const canarySpans = (delivery: Delivery): [number, number][] =>
  canariesOver(sendsIn(delivery, true)).map(({ canary }) => [
    canary.openedAt,
    Math.min(canary.latestEnd, canary.liftedAt ?? NEVER),
  ]);

/** Until when a canary is sure to hold it, unless an operator steps in. */
export const heldByCanaryUntil = (delivery: Delivery): number =>
  Math.max(
    0,
    ...canariesOver(sendsIn(delivery)).map(({ canary }) => Math.min(canary.earliestEnd, canary.liftedAt ?? NEVER)),
  );

/** Calls of the instant in which it tripped may have been under way, but none that a canary still held. */
export const isBraked = (delivery: Delivery, at: number): boolean =>
  sendsIn(delivery).some((send) => {
    const { brake, canary } = campaignOf(send);
    if (!brake || brake.isResumed) return false;
    const wasHeld = canariesOver([send]).length > 0 && !canary.liftedAt && brake.at <= canary.earliestEnd;
    return at > brake.at || (at === brake.at && (!brake.isNew || wasHeld));
  });
