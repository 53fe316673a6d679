import { setTimeout } from "node:timers/promises";
import { until } from "../../support/until.ts";
import type { Heard } from "../rig/heard.ts";
import { TIMEOUT_MS } from "../rig/rig.ts";
import { type Fault, MOMENT_MS, NEEDS, type Scene } from "./fault.ts";

type Shares = Partial<Record<Heard["via"], number>>;

const onProviders = (name: string, strike: (scene: Scene) => Promise<unknown>): Fault => ({
  name,
  lane: "providers",
  needs: NEEDS.batches,
  strike,
});

/** Withholds the replies to so many requests at each receiver: batches, or else single messages. */
async function dropReplies({ rig, random }: Scene, batches: boolean, left: Shares, afterMs = 0) {
  const withheld: Promise<unknown>[] = [];
  const remove = rig.receivers.watch(({ via, place }) => {
    if (place !== (batches ? 0 : undefined) || !left[via] || !(batches || random.chance(0.3))) return;
    left[via] -= 1;
    withheld.push(setTimeout(afterMs, "drop"));
    return withheld.at(-1);
  });
  await until("each has dropped its share", () => Object.values(left).every((count) => count === 0), MOMENT_MS);
  remove();
  await Promise.all(withheld);
}

export const PROVIDER_FAULTS = [
  onProviders("providers drop replies", (scene) => dropReplies(scene, false, { smtp: 3, resend: 10, webhook: 10 })),
  onProviders("providers drop the replies to batches", (scene) => dropReplies(scene, true, { resend: 6, postmark: 1 })),
  // The repeat comes while the first request is still under way, and is told so.
  onProviders("Resend sits on a batch past the timeout", (scene) =>
    dropReplies(scene, true, { resend: 1 }, TIMEOUT_MS + 2000),
  ),
  onProviders("providers throttle", ({ rig: { receivers } }) => {
    const left = Object.assign(receivers.toThrottle, { hooks: 40, emails: 4, email: 1, smtp: 4 });
    return until("each has throttled its share", () => Object.values(left).every((count) => count === 0), MOMENT_MS);
  }),
  onProviders("Resend refuses batches as a whole", ({ rig }) => {
    const { toRefuse } = rig.receivers.resend;
    toRefuse.count = 3;
    return until("it has refused them", () => toRefuse.count === 0, MOMENT_MS);
  }),
];
