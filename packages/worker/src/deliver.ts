import type { Job } from "@postrider/queue";
import { type Failed, failedBeforeCall, type Stop } from "./attempt.ts";
import type { WorkerContext } from "./context.ts";
import { repeatBatch } from "./repeat-batch.ts";
import { call } from "./steps/call.ts";
import { check } from "./steps/check.ts";
import { choose } from "./steps/choose.ts";
import { claim } from "./steps/claim.ts";
import { conclude } from "./steps/conclude.ts";
import { type Opened, openAccount } from "./steps/open-account.ts";
import { pace } from "./steps/pace.ts";
import { render } from "./steps/render.ts";
import { settle } from "./steps/settle.ts";

/** One job, from the queue to the stored outcome. Until the claim nothing is at stake, and the job can be handed back. */
export async function deliver(worker: WorkerContext, job: Job): Promise<void> {
  const tenant = await worker.tenants.get(job.tenant);
  const chosen = choose(worker, job, tenant?.own);
  if (chosen.kind === "wait") return worker.handBack(job, chosen);
  const mayBeInBatch = job.pinned === chosen.provider.name && chosen.provider.deduplicatesFor;
  if (mayBeInBatch && (await repeatBatch(worker, job, chosen)) === "handled") return;

  const paced = await pace(worker, job, chosen);
  if (paced.kind === "wait") return worker.handBack(job, paced);

  const finish: typeof settle = (...outcome) => {
    // Its batch must not wait while this is stored.
    paced.permit?.member?.leave();
    return settle(...outcome);
  };
  let account: Opened | Stop | undefined;
  try {
    const attempt = await claim(worker, job, chosen, paced.room.mayBeLarge);
    if (attempt.kind !== "claimed") return;
    account = await openAccount(attempt, tenant);
    if (account.kind === "stop") return await finish(attempt, account.result);
    const failed = (error: unknown): Failed => ({ kind: "failed", failure: failedBeforeCall(attempt, error) });

    const wanted = await check(attempt);
    const rendered = wanted.kind === "loaded" ? await render(attempt, wanted, paced.room).catch(failed) : wanted;
    if (rendered.kind === "stop") return await finish(attempt, rendered.result);

    const calls = rendered.kind === "failed" ? [rendered.failure] : await call(attempt, rendered.content, paced.permit);
    await finish(attempt, conclude(attempt, calls), rendered.kind === "rendered" ? rendered.inputsMark : undefined);
  } finally {
    if (account?.kind === "opened") account.release();
    paced.release();
  }
}
