import { commitMany, type Load, probe, waitsOf, warmUp } from "../load.ts";
import { type Rig, withInstallation } from "../rig.ts";
import type { Measure } from "./measure.ts";
import { timeOurs } from "./throughput.ts";

const CAMPAIGN = 300_000;
const SINGLES = 20;
const CROWD = 1000;

/** Small tenants publish the same notification as the campaign, while it is being planned and sent. */
function runCampaign(rig: Rig, campaign: Omit<Load, "count">) {
  return withInstallation(rig, async (installation) => {
    await installation.start();
    const before = await warmUp(rig, installation);
    const committedAt = await commitMany(rig, installation, { ...campaign, count: CAMPAIGN });
    const singles = await probe(rig, installation, SINGLES, { tenant: "small" }, 500);
    const crowd = { count: CROWD, tenant: "crowd", tenants: CROWD, endpoints: CROWD, path: "/probe/crowd-#" };
    const crowdAt = await commitMany(rig, installation, crowd);
    const crowdWaits = await waitsOf(rig, new Map(Array.from({ length: CROWD }, (_, n) => [`crowd-${n}`, crowdAt])));
    const { last } = await rig.receiver.heard(before + CAMPAIGN + SINGLES + CROWD);
    await installation.reconcile();
    const durationMs = last - committedAt;
    const percent = (waits: number[]) => (100 * Math.max(...waits)) / durationMs;
    return {
      rate: CAMPAIGN / (durationMs / 1000),
      single: percent(singles),
      singleMs: Math.max(...singles),
      crowd: percent(crowdWaits),
    };
  });
}

export const tenants: Measure = {
  async run(rig) {
    const { rate: small } = await timeOurs(rig);
    const one = await runCampaign(rig, {});
    const many = await runCampaign(rig, { tenants: 1000 });
    return {
      "30,000 events, per second": small,
      "300,000 events, per second": one.rate,
      "300,000 against 30,000": one.rate / small,
      "300,000 events of 1,000 tenants, per second": many.rate,
      "a small tenant's longest wait, ms": one.singleMs,
      "a small tenant's longest wait, % of the campaign": one.single,
      "the last of 1,000 small tenants, % of the campaign": one.crowd,
      "a small tenant behind 1,000 busy ones, % of the campaign": many.single,
    };
  },
  targets: {
    "300,000 against 30,000": { atLeast: 0.85 },
    "a small tenant's longest wait, % of the campaign": { atMost: 2 },
    "the last of 1,000 small tenants, % of the campaign": { atMost: 2 },
    "a small tenant behind 1,000 busy ones, % of the campaign": { atMost: 2 },
  },
};
