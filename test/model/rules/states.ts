// What the calls and the stored row say of a delivery. From docs/internals/guarantees.md and docs/reference/states.md.
import { MINUTE } from "../time.ts";
import type { Call, Delivery } from "../world.ts";

export const isIn = ({ row }: Delivery, ...states: string[]): boolean => states.includes(row?.state);
export const hasReason = ({ row }: Delivery, ...reasons: string[]): boolean => reasons.includes(row?.reason);

/** A frequency cap has the same reason. */
export const isCappedByAddress = (delivery: Delivery): boolean =>
  hasReason(delivery, "capped") && /to one address/.test(delivery.row.detail);

export const isPending = (delivery: Delivery): boolean => isIn(delivery, "pending", "queued", "sending");

/** A fallback and a digest's item are shown as skipped, though they may yet go. */
export const isOpen = (delivery: Delivery): boolean =>
  isPending(delivery) || hasReason(delivery, "standby", "digested");

export const hasFailed = (delivery: Delivery): boolean =>
  isIn(delivery, "dead", "bounced", "skipped") && !isOpen(delivery);

export const callsSinceRestart = ({ calls, restart }: Delivery): Call[] => calls.slice(restart?.calls ?? 0);

/** A provider or an operator has said that it went. */
export const isKnownSent = ({ calls, reported, resolved }: Delivery): boolean =>
  calls.some(({ answer }) => answer === "accepted") || reported !== undefined || resolved === "marked_sent";

/** A resend does not clear the doubt about an earlier call. */
export const isInDoubt = (delivery: Delivery): boolean =>
  !isKnownSent(delivery) && delivery.calls.some(({ answer }) => answer === "lost");

export function restart(delivery: Delivery, at: number): void {
  delivery.restart = { calls: delivery.calls.length, at };
  delivery.judged = undefined;
  delivery.stopped = undefined;
}

/** The feeder cannot tell that doubt has tied a delivery to one provider, so it looks for a raise by itself each minute. */
export const mayHaveMissedRaise = (delivery: Delivery, now: number): boolean =>
  isInDoubt(delivery) && hasReason(delivery, "over_budget", "warming_up") && now <= delivery.row.changedAt + MINUTE;
