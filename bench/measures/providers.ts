import { commitMany, probe, warmUp } from "../load.ts";
import { quantile, type Rig, withInstallation } from "../rig.ts";
import type { Figures, Measure } from "./measure.ts";

const DEFAULT_CONCURRENCY = 50;
const EMAILS = 2500;
const URGENT = 20;

/** From a cold start, through a stand-in for Resend that takes 300 ms and refuses a third request in any second. */
function sendCampaign(rig: Rig, workers: number, concurrency: number, perSecond?: number) {
  return withInstallation(rig, async (installation) => {
    const resend = { channel: "email", emailApi: true, apiPath: "/slow/limited", perSecond };
    await installation.start({ ...resend, workers, concurrency });
    const count = (EMAILS * concurrency) / DEFAULT_CONCURRENCY;
    await commitMany(rig, installation, { count, notification: "letter" });
    const waits = await probe(rig, installation, URGENT, { notification: "letter_code" }, 1000);
    const { first, last, requests, refused } = await rig.receiver.heard(count + URGENT);
    await installation.reconcile();
    return {
      "emails a request": (count + URGENT) / requests,
      "emails a second": (count + URGENT) / ((last - first) / 1000),
      "requests refused": refused,
      "urgent median, ms": quantile(waits, 0.5),
      "urgent slowest, ms": Math.max(...waits),
    };
  });
}

export const batches: Measure = {
  async run(rig) {
    const figures: Figures = {};
    for (const [workers, concurrency, perSecond] of [
      [1, DEFAULT_CONCURRENCY, 2],
      [4, DEFAULT_CONCURRENCY, 2],
      [1, 125, 2],
      [1, DEFAULT_CONCURRENCY],
    ]) {
      for (const [name, value] of Object.entries(await sendCampaign(rig, workers, concurrency, perSecond)))
        figures[`${workers} × ${concurrency} slots${perSecond ? "" : ", no rateLimit"}: ${name}`] = value;
    }
    return figures;
  },
  targets: { "1 × 50 slots: emails a request": { atLeast: 40 } },
};

const SLOTS = 500;
const CALL_SECONDS = 0.3;
const SLOW_CALLS = 60_000;

/** One tenant's webhooks, to 100 endpoints that each take 300 ms. */
export const slow: Measure = {
  run: (rig) =>
    withInstallation(rig, async (installation) => {
      await installation.start({ concurrency: SLOTS });
      const before = await warmUp(rig, installation);
      const committedAt = await commitMany(rig, installation, { count: SLOW_CALLS, endpoints: 100, path: "/slow/#" });
      const { last } = await rig.receiver.heard(before + SLOW_CALLS);
      await installation.reconcile();
      const rate = SLOW_CALLS / ((last - committedAt) / 1000);
      return { "per second": rate, "share of what the slots allow": rate / (SLOTS / CALL_SECONDS) };
    }),
  targets: { "share of what the slots allow": { atLeast: 0.9 } },
};
