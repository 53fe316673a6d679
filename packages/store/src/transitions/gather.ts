import { eq, sql } from "drizzle-orm";
import type { Db, Queryable } from "../connection/db.ts";
import { pinnedProvider } from "../queries/records/deliveries.ts";
import { type Admission, admissionOf } from "../queries/sending/lanes.ts";
import { AWAITS_PROMPT_REPEAT } from "../queries/sending/messages.ts";
import { delivery, NOW, storedMessage } from "../schema/index.ts";
import { exists, inState, isAmong, isAny, isDelivery, lockId } from "../sql/expressions.ts";
import { recordset } from "../sql/recordset.ts";
import { input, lookUp, pick, type RowOf, result, statement } from "../sql/statement.ts";
import type { Transition } from "./transition.ts";

export const GATHER: Transition = { name: "gather", from: ["waiting", "ready", "queued"], to: ["queued"] };

type Gatherer = Omit<Admission, "priority" | "batchLimit">;

export interface StoredRequest {
  /** Null for a message that is to go alone. */
  batchKey: string | null;
  isPrompt: boolean;
}

export type Gathered =
  | { kind: "stale" }
  /** A member is still under a claim, whose outcome or lapse has to come first. */
  | { kind: "busy" }
  | ({ kind: "gathered"; members: Gatherer[] } & StoredRequest);

const LOCK_BATCH = statement`select from pg_advisory_xact_lock(${lockId(sql`'postrider.batch/' || ${input("key", "text")}`)})`;

const jobs = recordset("jobs", pick(delivery, "id", "admission"));
const itsOwn = eq(storedMessage.deliveryId, delivery.id);
const REQUEST = {
  id: delivery.id,
  isStored: exists(sql`${storedMessage} where ${itsOwn}`),
  batchKey: lookUp(storedMessage.batchKey, itsOwn),
  isPrompt: AWAITS_PROMPT_REPEAT,
};
const FIND_REQUESTS = statement`select ${result(REQUEST)} from ${jobs} join ${delivery} on ${isDelivery(jobs.id)}
  where ${eq(delivery.admission, jobs.admission)} and ${inState("queued")}`;

/** For those of the jobs that are their deliveries' current ones. */
export function findRequests(db: Queryable, given: readonly Gatherer[]): Promise<RowOf<typeof REQUEST>[]> {
  return db.run(FIND_REQUESTS, jobs.bind(given));
}

/**
 * Admits anew every member of this job's batch that is still in doubt at its provider, for the caller to claim together.
 * That makes their own jobs stale, so of all the jobs of a batch only the first gets this far.
 */
export function gatherIfAdmitted(db: Db, job: Gatherer, batchKey: string): Promise<Gathered> {
  return db.byIndex.transaction(async (tx): Promise<Gathered> => {
    // A stale job must lock no row, since the claims pass over a row that is locked.
    await tx.run(LOCK_BATCH, { key: batchKey });
    const [request] = await findRequests(tx, [job]);
    if (!request) return { kind: "stale" };

    const ids = sql`select ${storedMessage.deliveryId} from ${storedMessage} where ${eq(storedMessage.batchKey, batchKey)}`;
    const members = await tx
      .select({ ...pick(delivery, "id", "state"), pinned: pinnedProvider(delivery) })
      .from(delivery)
      .where(isAmong(ids))
      .orderBy(delivery.id)
      .for("update");
    if (members.some(({ state }) => state === "sending")) return { kind: "busy" };
    const owed = members.filter(({ state, pinned }) => GATHER.from.includes(state) && pinned === job.pinned);
    const owedIds = owed.map(({ id }) => id);
    const admitted = await tx
      .update(delivery)
      .set({ state: "queued", reason: null, admission: sql`${delivery.admission} + 1`, changedAt: NOW })
      .where(isAny(delivery.id, owedIds))
      .returning(admissionOf(delivery));
    return { kind: "gathered", members: admitted, batchKey, isPrompt: request.isPrompt };
  });
}
