// What must never reach a provider. Each entry says whether a call did the thing that it names.
import { countForAddress, isOverBudget, isWarmingUp, SMS_LIMITS } from "../rules/budgets.ts";
import { heldByCanaryUntil, isBraked } from "../rules/campaigns.ts";
import {
  addressOf,
  isAbroad,
  isOptedOut,
  isSandboxed,
  isStoppedByCondition,
  isStoppedByRead,
  isSuppressed,
} from "../rules/consent.ts";
import { itemsOn } from "../rules/planning.ts";
import {
  isHeldByDoubt,
  isPaused,
  isPromptRepeat,
  providersFor,
  rememberedCall,
  spacingOf,
  tiedTo,
} from "../rules/providers.ts";
import { replacedFrom, wasReplaced } from "../rules/replacing.ts";
import { callsSinceRestart, hasReason, isKnownSent } from "../rules/states.ts";
import { isPastDeadline, quietLeft, readyAt } from "../rules/timing.ts";
import { MINUTE, ms } from "../time.ts";
import type { Call, Delivery, World } from "../world.ts";

/** An exact repeat is as it was. Otherwise a digest may leave out an item that was cancelled or replaced while it was in doubt. */
function hasItsContent(delivery: Delivery, { tags, at }: Call): boolean {
  const remembered = rememberedCall(delivery, at);
  if (remembered || !delivery.send.items) return `${tags}` === `${remembered?.tags ?? delivery.send.event.tag}`;
  const items = itemsOn(delivery).filter((item) => item.row.reason === "digested");
  const mayBeLeftOut = (item: Delivery) =>
    item.cancelled || (wasReplaced(item.send) && delivery.calls.some(({ answer }) => answer === "lost"));
  const owed = items.filter((item) => !mayBeLeftOut(item) || tags.includes(item.send.event.tag));
  return `${tags.toSorted()}` === `${owed.map(({ send }) => send.event.tag).sort()}`;
}

/** Whether the route may move on from this channel. */
function letsPass(earlier: Delivery, at: number): boolean {
  const { fallbackAfter } = earlier.send.spec;
  // A fallback whose deadline has come is passed over for one that a delay lets last longer.
  if (hasReason(earlier, "standby") && isPastDeadline(earlier, at + 1)) return true;
  return earlier.failedAt <= at || (fallbackAfter !== undefined && at >= earlier.send.dueAt + ms(fallbackAfter));
}

type Test = (delivery: Delivery, call: Call, world: World) => unknown;

/** A prompt repeat finishes a call that had already begun. */
const unlessPrompt =
  (test: Test): Test =>
  (delivery, call, world) =>
    !isPromptRepeat(delivery, call.at) && test(delivery, call, world);

/** A repeat under its key is the same message, which has been counted. */
const unlessCounted =
  (test: Test): Test =>
  (delivery, call, world) =>
    !rememberedCall(delivery, call.at) && test(delivery, call, world);

/** `delivery.calls` holds only the calls before this one. */
export const FORBIDDEN_CALLS: Record<string, Test> = {
  "a second time": (delivery) => isKnownSent(delivery),
  "again, though an earlier call may have been taken": (delivery, { at }) => isHeldByDoubt(delivery, at),
  "again, after a final refusal": (delivery) => callsSinceRestart(delivery).at(-1)?.answer === "invalid",
  "after it had ended": ({ judged }) => judged && !/^(pending|queued|sending|skipped standby)/.test(judged),
  "on a second channel, though the first had reached them": unlessPrompt(
    (delivery, { at }) =>
      delivery.send.spec.route &&
      delivery.send.deliveries.some(
        (other) => other.reported !== "bounced" && other.calls.some((it) => it.answer === "accepted" && it.at < at),
      ),
  ),
  "out of its turn in the route": (delivery, { at }) => {
    const { spec, deliveries } = delivery.send;
    const earlier = deliveries.slice(0, deliveries.indexOf(delivery)).filter((it) => !it.wasDigested);
    return spec.route && !delivery.restart && !earlier.every((it) => letsPass(it, at));
  },

  "against an opt-out": unlessPrompt(isOptedOut),
  "to a suppressed address": unlessPrompt((delivery, { at }, world) => isSuppressed(world, delivery, at)),
  "outside the sandbox": isSandboxed,
  "to a country that is not allowed": isAbroad,
  "to an address that is not theirs": (delivery, { address, at }) =>
    address !== (rememberedCall(delivery, at)?.address ?? addressOf(delivery)),
  "after its cancel": unlessPrompt((delivery) => delivery.cancelled === "yes"),
  "after it was replaced": unlessPrompt(({ send }, { at }) => at >= replacedFrom(send)),
  "though it had been read": unlessPrompt(isStoppedByRead),
  "against its condition": unlessPrompt(isStoppedByCondition),
  "with other content than was published": (delivery, call) => !hasItsContent(delivery, call),
  "with an item that was cancelled, replaced or read": (delivery, { tags, at }) =>
    delivery.send.items &&
    !delivery.calls.some(({ answer }) => answer === "lost") &&
    itemsOn(delivery).some(
      (it) =>
        tags.includes(it.send.event.tag) &&
        (it.cancelled === "yes" || at >= replacedFrom(it.send) || isStoppedByRead(it)),
    ),

  "before its time": (delivery, { at }) => at < readyAt(delivery),
  "in quiet hours": unlessPrompt((delivery, { at }) => quietLeft(delivery, at) > 0),
  "after its deadline": (delivery, { at }) => isPastDeadline(delivery, at),
  "during a pause": unlessPrompt((delivery, { provider }) => isPaused(delivery, provider)),
  "faster than its tenant's limit": unlessCounted(
    (delivery, { at }) =>
      // A worker sleeps through the last moments before its slot, in real time, which the harness's clock does not show.
      at - delivery.send.tenant.limits.get(delivery.channel)?.calledAt < spacingOf(delivery) - MINUTE,
  ),

  "over a budget": unlessCounted((delivery, { at }) => isOverBudget(delivery, at)),
  "over its provider's warm-up": (delivery, { provider, at }) => isWarmingUp(delivery, provider, at),
  "over its address's cap": (delivery, { address, at }) =>
    countForAddress(delivery, address, at) >= SMS_LIMITS.perAddress.max,
  "after the brake had tripped": unlessPrompt((delivery, { at }) => isBraked(delivery, at)),
  "before its canary was over": (delivery, { at }) => at < heldByCanaryUntil(delivery),

  "through an account that may not carry it": (delivery, { provider }) => !providersFor(delivery).includes(provider),
  "to another provider than the one that may have it": (delivery, { provider }) =>
    (tiedTo(delivery) ?? provider) !== provider,
};
