import { randomUUID } from "node:crypto";
import { type ChannelSettings, messageOf, SECOND } from "@postrider/core";
import type { Job } from "@postrider/queue";
import type { Runtime } from "@postrider/runtime";
import * as store from "@postrider/store";
import { LRUCache } from "lru-cache";
import { batchBySize, batchWrites, retryUntilStored } from "./write-batcher.ts";

/** The lease outlasts the channel's timeout by this much, so that no setting can make it too short. */
export const LEASE_MARGIN_MS = 10 * SECOND;

export interface Claim extends store.Claimed {
  /** By this process's monotonic clock, and no later than the lease's start. */
  askedAt: number;
  /** Its call has begun and lost its reply, so nothing that has happened since can stop it. */
  isPromptRepeat: boolean;
}

/** The worker's statements. Jobs that ask at about the same time share one. */
export interface Writes {
  handBack(job: Job, wait: Pick<store.HandBack, "reason" | "delayMs">): Promise<void>;
  claim(request: store.ClaimRequest): Promise<Claim | undefined>;
  /** A claim reads the payload and any stored message, so those that may be large are batched apart. */
  claimLarge(request: store.ClaimRequest): Promise<Claim | undefined>;
  /** By a send's id, when its inbox item was read. */
  findRead(send: { id: string }): Promise<{ readAt: string | null } | undefined>;
  storeMessage(message: store.MessageToStore): Promise<{ id: string } | undefined>;
  leaveBatch(delivery: { id: string }): Promise<unknown>;
  dropMessage(delivery: { id: string }): Promise<unknown>;
  awaitReceipts(row: store.AwaitedReceipts & { id: string }): Promise<unknown>;
  spend(spending: store.Spending): Promise<store.Spent>;
  /** It is tried once, since a second refund would let the budget be exceeded, and a lost one only leaves some unused. */
  refund(charges: store.Charge[]): Promise<unknown>;
  /** For a plain acceptance. If it resolves with nothing, that has to be settled in full. */
  accept(settlement: store.Settlement): Promise<Omit<store.Settled, "was"> | undefined>;
  settle(settlement: store.Settlement, bytes?: number): Promise<store.Settled | undefined>;
  /** Records that the provider has a delivery on which this worker holds no claim. */
  confirm(id: string, proof: store.Confirmation & { state: "accepted" }): Promise<void>;
}

export function createWrites({ db, log, emit }: Runtime, channel: ChannelSettings): Writes {
  const handBack = batchWrites(log, (all: store.HandBack[]) => store.handBackIfStillQueued(db, all).then(() => []));

  const byIds = (write: (db: store.Queryable, ids: string[]) => Promise<void>): Writes["leaveBatch"] =>
    batchWrites(log, async (all: { id: string }[]) => {
      await write(
        db,
        all.map(({ id }) => id),
      );
      return [];
    });

  async function claimAll(requests: store.ClaimRequest[]): Promise<Claim[]> {
    const askedAt = performance.now();
    const claimed = await store.claimIfAdmitted(db, requests, channel.timeout + LEASE_MARGIN_MS);
    return claimed.map((row) => Object.assign(row, { askedAt, isPromptRepeat: false }));
  }

  // Expecting room in these again would end in a refund, which releases all that waits for them.
  const short = new LRUCache<string, number>({ max: 10_000 });
  async function spendAll(all: store.Spending[]): Promise<store.Spent[]> {
    const expectRoom = all.every(({ budgets, now }) => budgets.every(({ key }) => (short.get(key) ?? 0) <= now));
    const { spent, reached } = await store.spend(db.byIndex, all, expectRoom);
    for (const it of spent) if (it.short) short.set(it.short.key, it.endsAt);
    for (const event of reached) emit("budget.reached", event);
    return spent;
  }
  const spend = batchWrites(log, spendAll, { linger: false });
  const refund = batchWrites(log, async (all: { id: string; charges: store.Charge[] }[]) => {
    const charges = all.flatMap((it) => it.charges);
    await db.byIndex
      .transaction((tx) => store.refund(tx, charges))
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, "unused budget could not be given back"));
    return [];
  });

  return {
    spend: (spending) => spend(spending) as Promise<store.Spent>,
    refund: (charges) => refund({ id: randomUUID(), charges }),
    handBack: async ({ id, admission }, { reason, delayMs }) =>
      void (await handBack({ id, admission, reason, delayMs })),
    awaitReceipts: batchWrites(log, (rows: (store.AwaitedReceipts & { id: string })[]) =>
      store.addReceipts(db, rows).then(() => []),
    ),
    claim: batchWrites(log, claimAll),
    claimLarge: batchWrites(log, claimAll),
    findRead: batchWrites(log, (sends: { id: string }[]) => store.findReads(db, sends)),
    storeMessage: batchBySize(log, (all: store.MessageToStore[]) => store.storeMessagesIfStillSending(db, all)),
    leaveBatch: byIds(store.leaveBatch),
    dropMessage: byIds(store.dropStoredMessages),
    accept: batchWrites(log, (settlements: store.Settlement[]) => store.acceptIfStillSending(db.byIndex, settlements)),
    settle: batchWrites(log, (settlements: store.Settlement[]) => store.settleIfStillOwned(db.byIndex, settlements)),
    async confirm(id, proof) {
      const moved = await retryUntilStored(log, () =>
        db.byIndex.transaction(async (tx) => {
          const found = await store.lockAttempted(tx, channel.channel, id);
          return found && (await store.confirmLocked(tx, found, proof)) ? found.ref : undefined;
        }),
      );
      if (moved) emit("delivery.accepted", { ...moved, reason: proof.reason, provider: proof.provider });
    },
  };
}
