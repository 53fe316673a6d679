import {
  DEFAULT_TENANT,
  invalidInput,
  keySchema,
  nameSchema,
  recipientIdSchema,
  SECOND,
  tenantIdSchema,
} from "@postrider/core";
import * as store from "@postrider/store";
import { z } from "zod";
import { BATCH, endPage, refuseUnclearTenant } from "./cancel-steps.ts";
import { pauseCount } from "./fleet.ts";
import { type Context, flag, operation } from "./operation.ts";

/** A call takes no new page after this long, so that no request outlasts a proxy's patience. */
const STEP_MS = SECOND;
const TENANTS_LISTED = 100;

const wanted = z.strictObject({
  notification: nameSchema.optional(),
  idempotencyKey: keySchema.optional(),
  recipient: recipientIdSchema.optional(),
  tenant: tenantIdSchema.optional(),
  allTenants: flag,
  /** Says that no key is meant. */
  waiting: flag,
  withdrawInbox: flag,
});
type Wanted = z.output<typeof wanted>;

const amount = z.number().int().min(0);

/** All that a cancel has done so far, and what is left. The caller keeps it, so any process can take the next step. */
const progress = z.strictObject({
  auditId: amount,
  done: z.strictObject({ stopped: amount, unplanned: amount, alreadySent: amount, inDoubt: amount, withdrawn: amount }),
  sends: z
    .strictObject({ after: z.array(z.string()).optional(), span: z.tuple([z.guid(), z.guid()]).optional() })
    .optional(),
  inbox: z.strictObject({ after: z.guid().optional() }).optional(),
});
type Progress = z.output<typeof progress>;

function selectionOf({
  notification,
  idempotencyKey,
  recipient,
  tenant,
  allTenants,
  waiting,
}: Wanted): store.Selection {
  if (tenant && allTenants) throw invalidInput("Give --tenant or --all-tenants, and not both");
  if (idempotencyKey && waiting) throw invalidInput("Give a key or --waiting, and not both");
  if (!idempotencyKey && !recipient && !(waiting && (notification || tenant)))
    throw invalidInput("Say what to cancel: a key, --recipient, or --waiting with --notification or --tenant");
  return { notification, idempotencyKey, recipient, tenant: allTenants ? undefined : (tenant ?? DEFAULT_TENANT) };
}

async function countTenants(context: Context, input: Wanted): Promise<store.TenantCount[]> {
  const { tenant, allTenants, withdrawInbox } = input;
  const found = await store.countByTenant(context.db, { ...selectionOf(input), tenant }, withdrawInbox);
  if (tenant || allTenants) return found;
  await refuseUnclearTenant(context, found);
  return found.filter((it) => it.tenant === DEFAULT_TENANT);
}

const sum = (counts: store.TenantCount[], field: Exclude<keyof store.TenantCount, "tenant">): number =>
  counts.reduce((total, it) => total + it[field], 0);

/** From this commit on, nothing that is covered goes out, whether or not the steps after it are ever taken. */
async function begin(context: Context, input: Wanted): Promise<Progress> {
  const { db, actor } = context;
  const selection = selectionOf(input);
  const counts = await countTenants(context, input);
  // An id is a person only within a tenant, and their erasure there must be able to take the marker along.
  const tenants = input.allTenants && input.recipient ? counts.map((it) => it.tenant) : [selection.tenant];
  const auditId = await db.transaction(async (tx) => {
    for (const tenant of tenants) await store.markCancelled(tx, { ...selection, tenant }, actor);
    const action = input.withdrawInbox ? "cancelled and withdrew" : "cancelled";
    return store.addAudit(tx, {
      actor,
      action,
      selection: { ...selection, allTenants: input.allTenants || undefined },
      affected: 0,
    });
  });
  await store.waitForPlanners(db, selection);
  const done = { stopped: 0, unplanned: sum(counts, "unplanned"), alreadySent: 0, inDoubt: 0, withdrawn: 0 };
  return { auditId, done, sends: await store.findStart(db, selection), inbox: input.withdrawInbox ? {} : undefined };
}

async function advance(context: Context, selection: store.Selection, state: Progress): Promise<void> {
  if (state.sends) {
    state.sends = await endPage(context, selection, state.sends, state.done, state.auditId);
    return;
  }
  const ids = await context.db.transaction(async (tx) => {
    const removed = await store.withdrawInboxItems(tx, selection, state.inbox?.after, BATCH);
    await store.addToAudit(tx, state.auditId, removed.length);
    return removed;
  });
  state.done.withdrawn += ids.length;
  state.inbox = ids.length === BATCH ? { after: ids.at(-1) } : undefined;
}

export const stopping = {
  count: operation({
    name: "cancel/count",
    summary: "Counts what a cancel would stop, in all and for the tenants with the most",
    method: "GET",
    audience: "operator",
    input: wanted,
    async run(context, input) {
      const counts = await countTenants(context, input);
      return {
        waiting: sum(counts, "waiting"),
        unplanned: sum(counts, "unplanned"),
        alreadySent: sum(counts, "alreadySent"),
        inDoubt: sum(counts, "inDoubt"),
        inboxItems: sum(counts, "inboxItems"),
        tenantCount: counts.length,
        tenants: counts.slice(0, TENANTS_LISTED),
      };
    },
  }),
  run: operation({
    name: "cancel/run",
    summary: "Cancels by key, notification, recipient or tenant. Call again with its `cursor` until that is null",
    method: "POST",
    audience: "operator",
    audit: "by_itself",
    input: wanted.extend({ cursor: progress.optional() }),
    async run(context, { cursor, ...input }) {
      const selection = selectionOf(input);
      const state = cursor ?? (await begin(context, input));
      const stopAt = performance.now() + STEP_MS;
      while ((state.sends || state.inbox) && performance.now() < stopAt) await advance(context, selection, state);
      return { ...state.done, cursor: state.sends || state.inbox ? state : null };
    },
  }),
  pauseCount,
  tenantsOf: operation({
    name: "recipients/tenants",
    summary: "Lists the tenants that hold anything about a recipient",
    method: "GET",
    audience: "operator",
    input: z.strictObject({ id: recipientIdSchema }),
    run: async ({ db }, { id }) => ({ tenants: await store.listTenantsHolding(db, id, TENANTS_LISTED) }),
  }),
};
