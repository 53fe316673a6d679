// Whatever the product stores about a delivery's end must be true. From the view's table in docs/reference/states.md.
import { countForAddress, isOverBudget, isWarmingUp, SMS_LIMITS, WARMING } from "../rules/budgets.ts";
import { canarySpans } from "../rules/campaigns.ts";
import {
  addressOf,
  isAbroad,
  isSandboxed,
  isStoppedByCondition,
  isStoppedByRead,
  isSuppressed,
  mayBeOptedOut,
} from "../rules/consent.ts";
import { itemsOn } from "../rules/planning.ts";
import {
  failureTimes,
  isHeldBack,
  isHeldByDoubt,
  mayBeForgotten,
  providersFor,
  RECOVERY,
  RETRY,
} from "../rules/providers.ts";
import { isTakenOut, wasReplaced } from "../rules/replacing.ts";
import {
  callsSinceRestart,
  hasReason,
  isCappedByAddress,
  isInDoubt,
  isKnownSent,
  mayHaveMissedRaise,
} from "../rules/states.ts";
import { earliestDeadline, ownDeadline, readyAt } from "../rules/timing.ts";
import { HOUR } from "../time.ts";
import type { Delivery, World } from "../world.ts";

type Test = (delivery: Delivery, world: World) => unknown;

const lastAnswer = (delivery: Delivery) => callsSinceRestart(delivery).at(-1)?.answer;
const hasNoAddress = (delivery: Delivery) => delivery.channel !== "inbox" && addressOf(delivery) === undefined;
const hasSpentAttempts: Test = (delivery, world) => failureTimes(world, delivery).length >= RETRY.attempts;

/** A digest is skipped if no unread item is left. */
const hasNoUnreadItem = (delivery: Delivery) =>
  delivery.send.items &&
  itemsOn(delivery).some((item) => hasReason(item, "read")) &&
  itemsOn(delivery).every((item) => hasReason(item, "read") || isTakenOut(item));

const isJustWoken = (delivery: Delivery): boolean =>
  delivery.wokenBy !== undefined &&
  delivery.send.deliveries.some((it) => it !== delivery && it.lastFailedAt === delivery.row.changedAt);

/** Content is kept for a fallback up to the deadline. A text that was delivered does not bounce, so it keeps none. */
function outlivedItsContent(delivery: Delivery): boolean {
  const { send, row, restart } = delivery;
  const wasSettled = send.spec.sensitive && send.deliveries.some((it) => it.channel === "sms" && it.wasDelivered);
  if (restart || !delivery.wokenBy) return false;
  return wasSettled || (isJustWoken(delivery) && row.changedAt >= ownDeadline(delivery));
}

function hasExpired(delivery: Delivery, world: World): boolean {
  const { row, send } = delivery;
  const deadline = earliestDeadline(delivery);
  // A retry that could only come after the deadline is not waited for.
  if (failureTimes(world, delivery).includes(row.changedAt)) return row.changedAt + RECOVERY >= deadline;
  // A period can end in the same instant as the deadline.
  const wasHeld = [row.changedAt, row.changedAt - 1].some((at) => isHeldBack(world, delivery, at));
  const wasStale = deadline <= send.event.publishedAt || isJustWoken(delivery);
  return row.changedAt >= deadline && (wasStale || (row.changedAt >= readyAt(delivery) && wasHeld));
}

/** A call of the same instant has its place until it is refused. */
function hasFullAddress(delivery: Delivery, { calls }: World): boolean {
  const [address, at] = [addressOf(delivery), delivery.row.changedAt];
  const refused = calls.filter((it) => it.address === address && it.at === at && !/accepted|lost/.test(it.answer));
  return countForAddress(delivery, address, at) + refused.length >= SMS_LIMITS.perAddress.max;
}

/** When each reason is true. `planning.ts` checks `duplicate` and a frequency cap, and `waiting.ts` checks `standby`. */
const REASONS: Record<string, Test> = {
  duplicate: () => true,
  capped: (delivery, world) => !isCappedByAddress(delivery) || hasFullAddress(delivery, world),
  country_blocked: isAbroad,
  standby: ({ send }) => send.spec.route,
  digested: ({ send, channel }) => send.spec.digest && send.spec.digest.channels?.includes(channel) !== false,
  opted_out: mayBeOptedOut,
  suppressed: (delivery, world) => isSuppressed(world, delivery),
  sandboxed: isSandboxed,
  no_address: hasNoAddress,
  unroutable: (delivery) =>
    hasNoAddress(delivery) && delivery.send.deliveries.every((it) => hasNoAddress(it) || mayBeOptedOut(it)),
  no_provider: (delivery) => providersFor(delivery).length === 0,
  superseded: (delivery) =>
    delivery.send.spec.route &&
    delivery.send.deliveries.some((it) => it !== delivery && isKnownSent(it) && it.reported !== "bounced"),
  read: (delivery) => isStoppedByRead(delivery) || hasNoUnreadItem(delivery),
  condition: isStoppedByCondition,
  cancelled: (delivery) =>
    delivery.cancelled ||
    (delivery.send.items && itemsOn(delivery).every((item) => isTakenOut(item) || hasReason(item, "read"))),
  replaced: ({ send }) => wasReplaced(send),
  discarded: ({ resolved }) => resolved === "discarded",
  invalid_recipient: (delivery) => lastAnswer(delivery) === "invalid" || hasNoAddress(delivery),
  rejected: (delivery) => lastAnswer(delivery) === "rejected",
  render_failed: outlivedItsContent,
  attempts_exhausted: hasSpentAttempts,
  expired: hasExpired,
  // A repeat is not begun close to the time at which the provider forgets its key.
  unknown_outcome: (delivery) =>
    [isHeldByDoubt, mayBeForgotten].some((isSo) => isSo(delivery, delivery.row.changedAt + HOUR)),
};

const hasTrueReason: Test = (delivery, world) => REASONS[delivery.row.reason]?.(delivery, world);
const neverWent: Test = (delivery, world) =>
  !isKnownSent(delivery) && !isInDoubt(delivery) && hasTrueReason(delivery, world);

/** A guardrail is named as the reason for a wait only while it holds. */
const GUARDRAILS: Record<string, Test> = {
  over_budget: (delivery, { now }) => isOverBudget(delivery, now),
  warming_up: (delivery, { now }) => providersFor(delivery).includes(WARMING) && isWarmingUp(delivery, WARMING, now),
  canary: (delivery, { now }) => canarySpans(delivery).some(([, until]) => now < until),
};

const isOwed: Test = (delivery, world) =>
  !isKnownSent(delivery) &&
  (mayHaveMissedRaise(delivery, world.now) || (GUARDRAILS[delivery.row.reason]?.(delivery, world) ?? true));

const STATES: Record<string, Test> = {
  pending: isOwed,
  queued: isOwed,
  accepted: (delivery) => isKnownSent(delivery) && !delivery.reported,
  delivered: ({ reported }) => reported === "delivered",
  bounced: ({ reported }) => reported === "bounced",
  uncertain: (delivery, world) => isInDoubt(delivery) && hasTrueReason(delivery, world),
  dead: neverWent,
  skipped: neverWent,
};

/** A state or a reason that the model does not know is false. */
export const isTrue: Test = (delivery, world) => STATES[delivery.row.state]?.(delivery, world);
