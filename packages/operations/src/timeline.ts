import { keySchema, nameSchema, recipientIdSchema, type SendRef, tenantIdSchema } from "@postrider/core";
import {
  findDelivery,
  listAttempts,
  listGates,
  listIdleCancellations,
  listLiveProcesses,
  listNotes,
  listPauses,
  listSends,
  listUnplanned,
  type Queryable,
  type SendView,
  type TracedDelivery,
} from "@postrider/store";
import { z } from "zod";
import { BAD_CURSOR, deliveryId, limit, operation, page } from "./operation.ts";
import { type Entry, type Holds, tellState, tellStory } from "./story.ts";

const narrowing = {
  tenant: tenantIdSchema.optional(),
  notification: nameSchema.optional(),
  recipient: recipientIdSchema.optional(),
  limit,
  cursor: z.guid(BAD_CURSOR).optional(),
};

export interface SendSummary extends SendRef {
  id: string;
  publishedAt: string;
  deliveries: (Omit<TracedDelivery, "digestId" | "target" | "heldFor"> & { summary: string })[];
}

async function readHolds(db: Queryable): Promise<Holds> {
  const [pauses, gates, processes] = await Promise.all([listPauses(db), listGates(db), listLiveProcesses(db)]);
  return { pauses, gates, channelsWithWorkers: new Set(processes.map((process) => process.channel)) };
}

function summarise(send: SendView, holds: Holds): SendSummary {
  const { id, tenant, notification, idempotencyKey, recipient, publishedAt } = send;
  const deliveries = send.deliveries.map((traced) => {
    const { digestId: _digestId, target: _target, heldFor: _heldFor, ...delivery } = traced;
    return { ...delivery, summary: tellState(traced, holds) };
  });
  return { id, tenant, notification, idempotencyKey, recipient, publishedAt, deliveries };
}

export const search = operation({
  name: "search",
  summary: "Lists the sends of one recipient, newest first, or of one idempotency key",
  method: "GET",
  audience: "operator",
  input: z
    .strictObject({ ...narrowing, idempotencyKey: keySchema.optional() })
    .refine((input) => input.recipient ?? input.idempotencyKey, "give a recipient or an idempotencyKey"),
  async run({ db }, { limit, cursor, ...wanted }) {
    const [sends, holds] = await Promise.all([listSends(db, wanted, limit + 1, cursor), readHolds(db)]);
    return page(
      sends.map((send) => summarise(send, holds)),
      limit,
      (last) => last.id,
    );
  },
});

export const timeline = operation({
  name: "timeline",
  summary: "Tells the whole story of an idempotency key, or of the send that a delivery's id belongs to",
  method: "GET",
  audience: "operator",
  input: z.strictObject({ ...narrowing, key: keySchema }),
  async run({ db }, { key, limit, cursor, ...wanted }) {
    const byKey = await listSends(db, { ...wanted, idempotencyKey: key }, limit + 1, cursor);
    const delivery = byKey.length === 0 && deliveryId.safeParse(key).success ? await findDelivery(db, key) : undefined;
    const found = page(delivery ? await listSends(db, { ids: [delivery.sendId] }, 1) : byKey, limit, (last) => last.id);
    const digestIdOf = (send: SendView): string[] => send.deliveries.flatMap((it) => it.digestId ?? []).slice(0, 1);
    const digests = await listSends(db, { ids: found.items.flatMap(digestIdOf) }, limit);
    const involved = [...found.items, ...digests];
    const [attempts, notes, holds, unplanned, cancellations] = await Promise.all([
      listAttempts(
        db,
        involved.flatMap((send) => send.deliveries.map((it) => it.id)),
      ),
      listNotes(
        db,
        involved.map((send) => send.id),
      ),
      readHolds(db),
      listUnplanned(db, key, wanted),
      listIdleCancellations(db, key, wanted),
    ]);
    const sends = found.items.map((send): SendSummary & { entries: Entry[] } => {
      const digest = digests.find(({ id }) => digestIdOf(send).includes(id));
      return { ...summarise(send, holds), entries: tellStory(send, digest, attempts, notes, holds) };
    });
    return { sends, unplanned, cancellations, cursor: found.cursor };
  },
});
