import { setTimeout } from "node:timers/promises";
import type { Member } from "../rig/member.ts";
import type { seeded } from "../rig/random.mjs";
import type { Rig } from "../rig/rig.ts";
import type { RoleName, Stage } from "./stage.ts";

export interface Scene {
  rig: Rig;
  stage: Stage;
  random: ReturnType<typeof seeded>;
  /** Marks the stretch in which these processes are not expected to work. */
  disturb(members: Member[], work: () => Promise<unknown>): Promise<void>;
}

/**
 * Faults of one lane come one after another, and the lanes run side by side. A role has a lane for each process.
 * `needs` names the notifications that bring a fault's moment about. The usual traffic may not: it thins behind a
 * backlog, and a worker that a rolling deploy has not reached knows only some of it.
 */
export type Fault = { name: string; needsRedis?: boolean; needs?: string[] } & (
  | { lane: RoleName; strike(scene: Scene, victim: Member): Promise<unknown> }
  | { lane: "stores" | "providers" | "outside"; strike(scene: Scene): Promise<unknown> }
);

/** Other lanes' faults can keep the fleet down for most of two minutes. A fleet that stays down is reported as stalled. */
export const MOMENT_MS = 300_000;

/** A fault whose moment never comes has proved nothing, and fails the run. */
export async function fired(aimed: Promise<unknown>, withinMs = MOMENT_MS) {
  const timer = new AbortController();
  const never = setTimeout(withinMs, undefined, timer).then(() => {
    throw new Error("its moment never came; if a statement was reworded, update WIRE in rig/proxy.ts");
  });
  await Promise.race([aimed, never]).finally(() => timer.abort());
}

/** Every release knows these. */
export const NEEDS = { batch: ["feature_1"], batches: ["feature_1", "invoice"], digest: ["activity"] };
