// Duplicates and caps, both ways: what is over must be stopped, and what is stopped must be over.
import { isDuplicate, isOverCap, plansBefore } from "../rules/planning.ts";
import { hasReason, isCappedByAddress, isIn, isKnownSent } from "../rules/states.ts";
import type { Plan, World } from "../world.ts";

/** These come before the cap in the policy's order, and so use up none of it. */
const BEFORE_THE_CAP = [
  "cancelled",
  "replaced",
  "opted_out",
  "suppressed",
  "sandboxed",
  "country_blocked",
  "no_address",
  "unroutable",
  "no_provider",
  "discarded",
];

function verdictOf({ send: { deliveries } }: Plan): Plan["verdict"] {
  if (deliveries.some((it) => hasReason(it, "duplicate"))) return "duplicate";
  if (deliveries.some((it) => hasReason(it, "capped") && !isCappedByAddress(it))) return "capped";
  return deliveries.every((it) => hasReason(it, ...BEFORE_THE_CAP) && it.calls.length === 0) ? "stopped" : "counted";
}

/** A cancel that stops a send before anything went gives back its place in the cap. */
const mayBeFreed = ({ send: { deliveries } }: Plan): boolean =>
  deliveries.some((it) => hasReason(it, "cancelled") || it.cancelled === "yes") && !deliveries.some(isKnownSent);

const isFreed = (plan: Plan): boolean =>
  mayBeFreed(plan) && plan.send.deliveries.every((it) => isIn(it, "skipped") && !hasReason(it, "digested"));

/** Notes what the planner decided, and says what is wrong with that. */
export function judgePlan(world: World, plan: Plan): string | undefined {
  plan.verdict = verdictOf(plan);
  if (plan.send.deliveries.some((it) => hasReason(it, "cancelled", "replaced"))) return undefined;
  const earlier = plansBefore(world, plan);
  const byKeyAlone = { ...plan, event: { ...plan.event, group: undefined } };
  plan.holdsKey = !isDuplicate(byKeyAlone, earlier) && !plan.send.deliveries.some((it) => hasReason(it, "unroutable"));
  // The manual does not say whether a revived send keeps its first window as well.
  const latest = earlier.filter((it) => it === world.plans.findLast(({ send }) => send === it.send));
  if (plan.verdict === "duplicate") return isDuplicate(plan, earlier) ? undefined : "is no duplicate";
  if (isDuplicate(plan, latest)) return "is a duplicate, and was let through";
  if (plan.verdict === "capped")
    return isOverCap(
      plan,
      earlier.filter((it) => !isFreed(it)),
    )
      ? undefined
      : "is within its cap, and was capped";
  return plan.verdict === "counted" &&
    isOverCap(
      plan,
      latest.filter((it) => !mayBeFreed(it)),
    )
    ? "is over its cap, and was let through"
    : undefined;
}
