import type { Job } from "@postrider/queue";
import type { Runtime } from "@postrider/runtime";
import { findRequests, type Gathered, gatherIfAdmitted } from "@postrider/store";
import pLimit from "p-limit";
import { batchWrites, retryUntilStored } from "../write-batcher.ts";

/** Finds the stored request of a delivery in doubt, and takes over all of that request's members. */
export type Gather = (job: Job) => Promise<Gathered | { kind: "nothing_stored" }>;

/**
 * Each member of a batch has a job, and they come together. One of them gathers for all, since a transaction for each
 * would wait on the same lock, and a few batches would take every connection that the worker has.
 */
export function createGather({ db, log }: Runtime): Gather {
  const findRequest = batchWrites(log, (jobs: Job[]) => findRequests(db.byIndex, jobs));
  // A line of its own. Failures that are being stored have leases that run out, and must not wait behind these.
  const twoAtOnce = pLimit(2);
  const underWay = new Map<string, Promise<Gathered>>();

  return async function gather(job): ReturnType<Gather> {
    const request = await findRequest(job);
    if (!request?.isStored) return { kind: request ? "nothing_stored" : "stale" };
    const { batchKey, isPrompt } = request;
    if (!batchKey) return { kind: "gathered", members: [job], batchKey, isPrompt };

    const another = underWay.get(batchKey);
    // That job may itself have been stale, so this one looks again.
    if (another) return (await another).kind === "busy" ? another : gather(job);
    const own = twoAtOnce(() => retryUntilStored(log, () => gatherIfAdmitted(db, job, batchKey)));
    underWay.set(batchKey, own);
    return own.finally(() => underWay.delete(batchKey));
  };
}
