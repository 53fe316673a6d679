// Which account carries a message, and what holds it back. From docs/guides/tenants.md and docs/reference/holds.md.

import { DAY, MINUTE, ms } from "../time.ts";
import type { Call, Delivery, World } from "../world.ts";
import { isOverBudget, isWarmingUp } from "./budgets.ts";
import { campaignOf, canarySpans, sendsIn } from "./campaigns.ts";
import { isTakenOut } from "./replacing.ts";
import { callsSinceRestart, isInDoubt } from "./states.ts";

/** The application's. Only tenants bring one for Slack. */
export const PROVIDERS = { email: ["primary", "backup"], sms: ["carrier"], slack: [], inbox: ["inbox"] };

export const RETRY = { attempts: 3, baseDelay: "1m", maxDelay: "5m" } as const;
export const RETRY_AFTER = 2 * MINUTE;

/** The longest wait after a failure: for a retry, a throttle or a circuit's next probe. */
export const RECOVERY = Math.max(ms(RETRY.maxDelay), RETRY_AFTER);

export const isTenants = (provider: string): boolean => provider.startsWith("tenant:");

/** In failover order. */
export function providersFor({ send: { spec, tenant }, channel }: Delivery): string[] {
  const ours = spec.channels[channel].providers ?? PROVIDERS[channel];
  const own = tenant.providers.get(channel);
  if (!own || (spec.sensitive && !spec.tenantProvider && ours.length > 0)) return ours;
  return own.fallback ? [own.name, ...ours] : [own.name];
}

export function isPaused(delivery: Delivery, provider: string | undefined): boolean {
  const { send, channel } = delivery;
  return send.tenant.pauses.some(
    (pause) =>
      (!pause.key || sendsIn(delivery).some(({ key }) => key === pause.key)) &&
      (pause.channel ?? channel) === channel &&
      (pause.notification ?? send.spec.id) === send.spec.id &&
      (pause.provider ?? provider) === provider,
  );
}

/** A failure that stands alone holds nobody, and a tenant's account holds no other tenant. */
export const mayBeHeld = (world: World, { send, channel }: Delivery, provider: string, at: number): boolean =>
  world.calls.some(
    (call) =>
      call.provider === provider &&
      call.channel === channel &&
      (call.tenant === send.tenant.id || !isTenants(provider)) &&
      !["accepted", "busy", "invalid"].includes(call.answer) &&
      call.at <= at &&
      at - call.at <= RECOVERY,
  );

/** A delivery that a provider may have taken never goes to another, for as long as that account is in use. */
export function tiedTo(delivery: Delivery): string | undefined {
  const lost = callsSinceRestart(delivery).findLast(({ answer }) => answer === "lost");
  return isInDoubt(delivery) && providersFor(delivery).includes(lost?.provider) ? lost.provider : undefined;
}

/** The call in doubt that its provider would know a repeat of at that time. Resend remembers a key for 24 hours. */
export function rememberedCall(delivery: Delivery, at: number): Call | undefined {
  const lost = callsSinceRestart(delivery).find(({ answer }) => answer === "lost");
  const isSameAccount =
    lost?.account !== undefined && lost.account === delivery.send.tenant.providers.get(delivery.channel);
  return isSameAccount && lost.provider === "tenant:resend" && at - lost.at < DAY ? lost : undefined;
}

/** Whether a call in doubt keeps it from being tried again at that time. */
export const isHeldByDoubt = (delivery: Delivery, at: number): boolean =>
  delivery.send.spec.onUncertain !== "resend" &&
  callsSinceRestart(delivery).some(({ answer }) => answer === "lost") &&
  !rememberedCall(delivery, at);

/** When an attempt failed, in a call or in the application's own function, since its last restart. */
export function failureTimes(world: World, delivery: Delivery): number[] {
  const { send, channel, restart } = delivery;
  const thrown = world.thrown.filter(
    (it) =>
      it.tenant === send.tenant.id &&
      it.notification === send.spec.id &&
      it.recipient === send.person &&
      it.channel === channel &&
      it.at >= (restart?.at ?? send.dueAt),
  );
  return [...thrown, ...callsSinceRestart(delivery).filter(({ answer }) => answer !== "accepted")].map(({ at }) => at);
}

/** The least time between a tenant's calls on a channel. */
export function spacingOf({ send, channel }: Delivery): number {
  const limit = send.tenant.limits.get(channel);
  return limit ? ms(limit.per) / limit.max : 0;
}

/** Those that its next call may go to. */
export function openTo(delivery: Delivery): string[] {
  const tied = tiedTo(delivery);
  return tied ? [tied] : providersFor(delivery);
}

/** A digest looks once a minute for whether the item that held it has left. */
const hasJustLostAnItem = ({ send, channel }: Delivery, at: number): boolean =>
  send.items?.some((item) =>
    item.deliveries.some((it) => it.channel === channel && isTakenOut(it) && at - it.row.changedAt <= MINUTE),
  );

/** Whether a pause, a failure, a limit or a guardrail can explain why it had not gone by then. */
export const isHeldBack = (world: World, delivery: Delivery, at: number): boolean =>
  isHeldOnTheClock(world, delivery, at, (provider) => isWarmingUp(delivery, provider, at)) ||
  canarySpans(delivery).some(([from, until]) => from <= at && at < until);

/** The same, less the waits that use up no deadline. */
export function isHeldOnTheClock(world: World, delivery: Delivery, at: number, isFull = (_: string) => false): boolean {
  const providers = openTo(delivery);
  const isShut = (it: string) => isPaused(delivery, it) || mayBeHeld(world, delivery, it, at) || isFull(it);
  return (
    isOverBudget(delivery, at) ||
    sendsIn(delivery)
      .map(campaignOf)
      .some(({ brake }) => brake?.at <= at && !brake.isResumed) ||
    hasJustLostAnItem(delivery, at) ||
    isPaused(delivery, undefined) ||
    (isInDoubt(delivery) && at - delivery.send.tenant.resumedAt <= MINUTE) ||
    (providers.length > 0 && providers.every(isShut)) ||
    failureTimes(world, delivery).some((failedAt) => at - failedAt <= RECOVERY) ||
    spacingOf(delivery) >= MINUTE
  );
}

/** A repeat within a minute, under a key that its provider knows, counts as the original call. */
export const isPromptRepeat = (delivery: Delivery, at: number): boolean =>
  at - rememberedCall(delivery, at)?.at <= MINUTE;

/** The 24 hours may run from the key's first use, though that call was refused and a replay has come since. */
export function mayBeForgotten(delivery: Delivery, at: number): boolean {
  const { account } = rememberedCall(delivery, at) ?? {};
  return account !== undefined && at - delivery.calls.find((it) => it.account === account).at >= DAY;
}
