import {
  addressHash,
  addressTexts,
  type Channel,
  type Contents,
  end,
  type Message,
  mayResend,
  nextStep,
  type ProviderSettings,
  providersFor,
  SECOND,
  storable,
  wait,
} from "@postrider/core";
import type { Frozen } from "@postrider/store";
import { within } from "./call.ts";
import { addressOf } from "./compose.ts";
import type { Blocked } from "./gatekeeper.ts";
import { historyOf, type Result } from "./recheck.ts";
import type { Turn } from "./traffic.ts";
import { type Attempt, type Called, describeCall, messageFor, transmit } from "./transmit.ts";

/** How long ago the provider can first have seen this delivery's key. */
function keyAgeMs({ claimed }: Attempt, frozen: Frozen | null): number {
  const firstUsed = Math.min(frozen?.at ?? claimed.now, claimed.doubtSince ?? claimed.now);
  return claimed.now - firstUsed + performance.now() - claimed.askedAt;
}

export function resultOf(
  attempt: Attempt,
  provider: ProviderSettings,
  { outcome, record, closure }: Called,
  frozen = attempt.claimed.frozen,
): Result {
  const { station, definition, claimed } = attempt;
  const history = historyOf(claimed);
  history.msToDeadline -= performance.now() - claimed.askedAt;
  // `nextStep` counts this call if it failed, and an excused one is not to count.
  if (closure?.excused && closure.kind === "circuit_open") history.attempts -= 1;
  const step = closure?.fallsOver
    ? wait(historyOf(claimed), closure.kind, 0)
    : nextStep(outcome, history, station.channel.retry, (delayMs) =>
        mayResend(station.channel, definition, provider, keyAgeMs(attempt, frozen) + delayMs),
      );
  const providerMessageId =
    outcome.kind === "accepted" && outcome.providerMessageId
      ? storable(String(outcome.providerMessageId), 256)
      : undefined;
  return { detail: describeCall(record), providerMessageId, calls: [record], ...step };
}

/**
 * The feeder passes over a closed provider or endpoint, so most deliveries keep their place in line. It cannot tell
 * that one is tied to a provider, or what its addresses are, so those sleep.
 */
export function sleepFor({ reason, forMs = 0 }: Partial<Blocked>, feederKnows: boolean): number {
  return reason && feederKnows ? 0 : forMs;
}

/** Settles an earlier unknown outcome without a call, if it can or must be. */
export async function resolveDoubt(attempt: Attempt, provider: ProviderSettings): Promise<Result | undefined> {
  const { station, definition, claimed } = attempt;
  if (claimed.doubtSince === null) return undefined;
  const history = historyOf(claimed);
  const { adapter } = provider;
  const lookup = adapter?.lookup?.bind(adapter);
  const found =
    lookup &&
    (await within(
      2 * SECOND,
      (call) => lookup(claimed.id, call),
      undefined,
      () => undefined,
    ));
  if (found)
    return { ...found, state: "accepted", reason: "found_by_lookup", attempts: history.attempts, doubt: false };
  if (mayResend(station.channel, definition, provider, keyAgeMs(attempt, claimed.frozen))) return undefined;
  return {
    ...end(history, "uncertain", "unknown_outcome"),
    detail: "the provider no longer remembers its key, so a resend could repeat it",
  };
}

/** A provider that deduplicates must get the same bytes under the same key, so they are stored before the call. */
async function freeze({ station, claimed }: Attempt, provider: string, fresh: Message): Promise<Frozen | undefined> {
  const { frozen } = claimed;
  const words = ({ to, content }: Message): string => JSON.stringify([to, content]);
  if (frozen?.provider === provider && (claimed.doubtSince !== null || words(frozen.message) === words(fresh)))
    return frozen;
  // The provider may remember the old key even of a call that failed, and would refuse other bytes under it.
  const message = frozen ? { ...fresh, idempotencyKey: `${claimed.id}-${claimed.claim}` } : fresh;
  const next = { provider, at: claimed.now, message };
  return (await station.freeze({ id: claimed.id, claim: claimed.claim, json: JSON.stringify(next) })) && next;
}

/** Sends to the one address of any channel but push. */
export async function sendOnce(
  attempt: Attempt,
  channel: Exclude<Channel, "push">,
  provider: ProviderSettings,
  turn: Turn,
  content: Contents[Channel],
): Promise<Result> {
  const { claimed, profile, ticket, hashes } = attempt;
  const history = historyOf(claimed);
  const fresh = messageFor(attempt, provider, addressOf(channel, attempt), content);
  const frozen = provider.deduplicatesFor ? await freeze(attempt, provider.name, fresh) : null;
  if (frozen === undefined) return wait(history, null, 0);
  const message = frozen?.message ?? fresh;
  const address = frozen && typeof message.to === "string" ? message.to : (addressTexts(profile, channel)[0] ?? "");
  const hash = frozen && address ? addressHash(channel, address) : (hashes[0] ?? "");
  const hasSpare = providersFor(attempt.station.channel, attempt.definition).at(-1) !== provider;
  const sent = await transmit(attempt, { provider, message, address, hash, turn, hasSpare });
  if ("outcome" in sent) return resultOf(attempt, provider, sent, frozen);
  const ownGate = ticket.target === "" && claimed.gates?.some((gate) => gate.key.endsWith(`/${hashes[0]}`));
  return wait(history, sent.reason ?? null, sleepFor(sent, ticket.pinned === null && !ownGate));
}
