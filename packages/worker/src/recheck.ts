import {
  type Channel,
  describeQuietHours,
  end,
  findObstacle,
  type History,
  type KnownNotification,
  type ReadProfile,
  SECOND,
  type Step,
  wait,
  whenAllowed,
} from "@postrider/core";
import type { Claimed, Settlement } from "@postrider/store";

export const AWAIT_DEPLOY_MS = 2 * SECOND;

/** What an attempt has to store. */
export type Result = Step & Partial<Omit<Settlement, keyof Step | "id" | "claim">>;

export function historyOf({ attempts, doubtSince, reached, deadlineAt, now }: Claimed): History {
  return { attempts, doubt: doubtSince !== null, reached, msToDeadline: deadlineAt - now };
}

/** Asks again, of the facts as they stood at the claim, everything that may have changed since planning. */
export function recheck(
  definition: KnownNotification,
  channel: Channel,
  claimed: Claimed,
  person: ReadProfile,
  hashes: readonly string[],
): Result | undefined {
  const history = historyOf(claimed);
  if (claimed.cancelled) return end(history, "skipped", "cancelled");
  if (claimed.superseded) return end(history, "skipped", "superseded");
  const obstacle = findObstacle(
    definition,
    channel,
    { preferences: claimed.preferences ?? [], ...person },
    hashes,
    claimed.suppressions ?? [],
  );
  if (obstacle?.reason === "no_address") {
    return {
      ...end(history, "dead", "invalid_recipient"),
      detail: "the address is gone; store one for this recipient, then replay",
    };
  }
  if (obstacle) return { ...end(history, obstacle.state, obstacle.reason), detail: obstacle.detail };
  if (history.msToDeadline <= 0) return end(history, "dead", "expired");
  if ((claimed.version ?? 0) > definition.version) return wait(history, "awaiting_deploy", AWAIT_DEPLOY_MS);
  const quietMs = whenAllowed(definition, channel, person.profile, claimed.now) - claimed.now;
  if (quietMs === 0) return undefined;
  return {
    ...wait(history, "quiet_hours", quietMs),
    detail: describeQuietHours(person.profile),
    extendsDeadline: true,
  };
}
