import type { HeldScope, Hold, HoldKind, HoldWidth, Scope } from "@postrider/core";
import { BUDGET_HOLDS, DAY, endpointHash, NARROWEST_FIRST } from "@postrider/core";
import { and, desc, eq, gt, like, lt, lte, ne, not, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Queryable } from "../../connection/db.ts";
import { delivery, hold, NOW, release } from "../../schema/index.ts";
import {
  anyDelivery,
  countOf,
  exists,
  inStage,
  inState,
  isAny,
  isIn,
  matching,
  orAll,
  probeEach,
  skippingOver,
} from "../../sql/expressions.ts";
import { assign, jsonRows, overwrite, pick, type RowOf, result, statement } from "../../sql/statement.ts";
import { ago, ahead, epochMs, msSince } from "../../sql/time.ts";
import { removeSome } from "../retention/retention.ts";
import { coversTaken, deleteDisproved } from "./failure-runs.ts";

// Every statement that places, changes or releases a hold is here. Those that read fetch the holds that could matter,
// and `checkAgainst` in core says which of them apply to a call.

const SCOPE_FIELDS = ["channel", "provider", "tenant", "notification", "sender", "address"] as const;
const SCOPE = pick(hold, ...SCOPE_FIELDS);
const BLOCKS_UNTIL = sql`greatest(${hold.heldUntil}, ${hold.probingUntil})`;

/** With the empty address, which keeps the holds on endpoints from being read. */
const OF_A_BUDGET = sql`(${hold.address} = '' and ${isIn(hold.kind, BUDGET_HOLDS)})`;
/** A budget's hold is over when its time is up. Any other stands until a probe has released it. */
const STANDS = sql`(not ${OF_A_BUDGET} or ${hold.heldUntil} > ${NOW})`;

/** A channel's holds on its providers, on these tenants and on these addresses. Both lists are SQL arrays. */
export function holdsOn(channel: SQLWrapper, tenants: SQLWrapper, addresses: SQLWrapper): SQL<Hold[] | null> {
  const where = (condition: SQL): SQL => sql`select * from ${hold} where ${hold.channel} = ${channel} and ${condition}`;
  const found = alias(hold, "found");
  const fields = {
    ...pick(found, ...SCOPE_FIELDS, "kind"),
    heldUntil: epochMs(sql`greatest(${found.heldUntil}, ${found.probingUntil})`),
  };
  const onProviders = probeEach([[hold.tenant, sql`${tenants} || ''::text`]], (isOne) =>
    where(sql`${hold.address} = '' and ${isOne} and ${STANDS}`),
  );
  const onAddresses = probeEach([[hold.address, sql`array_remove(${addresses}, '')`]], where);
  const both = jsonRows(fields, sql`(${onProviders} union all ${onAddresses}) ${found}`);
  return sql`case when ${exists(sql`${hold}`)} then ${both} end`;
}

const isScope = (scope: HeldScope): SQL => matching(hold, pick(scope, ...SCOPE_FIELDS));

export interface NewHold extends HeldScope {
  kind: HoldKind;
  causedBy: string;
  code: string;
  forMs: number;
  /** Whether the call that failed was this hold's probe. */
  probed: boolean;
}

/** Never shortens a hold, so a late answer cannot undo a longer Retry-After. */
export async function placeHold(db: Queryable, { forMs, probed, ...row }: NewHold): Promise<void> {
  const latest = overwrite(pick(hold, "kind", "code", "heldUntil", "since"));
  const sameKind = sql`${hold.kind} = ${latest.kind}`;
  const set = {
    ...latest,
    heldUntil: sql`greatest(${hold.heldUntil}, ${latest.heldUntil})`,
    since: sql`case when ${sameKind} then ${hold.since} else ${latest.since} end`,
    failedProbes: sql`case when ${sameKind} then ${hold.failedProbes} + ${Number(probed)} else 0 end`,
    ...(probed && { probingUntil: null }),
  };
  const placed = { ...pick(row, ...SCOPE_FIELDS, "kind", "causedBy", "code"), heldUntil: ahead(forMs) };
  await db
    .insert(hold)
    .values(placed)
    .onConflictDoUpdate({ target: Object.values(SCOPE), set });
}

export type BudgetHold = Pick<
  NewHold,
  "channel" | "provider" | "tenant" | "notification" | "kind" | "causedBy" | "code"
> & {
  heldUntil: number;
};

/** Call it under the lock on each one's counter, which whoever makes room there takes too. Scopes must be distinct. */
export async function placeBudgetHolds(tx: Queryable, holds: readonly BudgetHold[]): Promise<void> {
  const rows = holds.map((it) => ({ ...it, sender: "", address: "", heldUntil: new Date(it.heldUntil).toISOString() }));
  const set = overwrite(pick(hold, "causedBy", "code", "heldUntil", "since"));
  await tx
    .insert(hold)
    .values(rows)
    .onConflictDoUpdate({ target: Object.values(SCOPE), set });
}

/** Those of these counters, of this tenant, or with neither, all. */
export async function releaseBudgetHolds(db: Queryable, of?: readonly string[] | { tenant: string }): Promise<void> {
  const theirs = of && ("tenant" in of ? eq(hold.tenant, of.tenant) : isAny(hold.causedBy, of));
  await db.delete(hold).where(and(skippingOver(hold.channel), OF_A_BUDGET, theirs));
}

export async function listBudgetHolds(db: Queryable): Promise<StoredHold[]> {
  return db
    .select()
    .from(hold)
    .where(and(skippingOver(hold.channel), OF_A_BUDGET, STANDS));
}

const anyCovered = (condition: SQL): SQL =>
  anyDelivery(sql`${delivery.channel} = ${hold.channel} and ${condition}
  and ${hold.tenant} in ('', ${delivery.tenant}) and ${hold.notification} in ('', ${delivery.notification})`);

const OTHERS_WAIT = sql<boolean>`${hold.address} = '' and (${anyCovered(inStage("ready"))}
  or ${anyCovered(sql`${inStage("in_flight")} and ${inState("queued")}`)}
  or ${anyCovered(sql`${inStage("later")} and ${isIn(delivery.reason, ["retrying", "circuit_open"])}`)})`;

const PROBE = {
  ...pick(hold, ...SCOPE_FIELDS, "kind", "failedProbes"),
  heldForMs: msSince(hold.since),
  /** The hold is on more than an address, and other deliveries that it covers are waiting too. */
  othersWait: OTHERS_WAIT,
};

export type Probe = RowOf<typeof PROBE>;

/** Of all the workers that ask once a hold's time is up, one gets to make a call. */
export async function takeProbeIfDue(db: Queryable, scope: HeldScope, leaseMs: number): Promise<Probe | undefined> {
  const [probe] = await db.run(statement`update ${hold} set ${assign(hold, { probingUntil: ahead(leaseMs) })}
    where ${isScope(scope)} and ${BLOCKS_UNTIL} <= ${NOW} returning ${result(PROBE)}`);
  return probe;
}

/** Ends a probe. The hold goes if the probe `passed`, unless another call has renewed it meanwhile. */
export async function endProbe(db: Queryable, scope: HeldScope, passed: boolean): Promise<void> {
  const notRenewed = and(isScope(scope), lte(hold.heldUntil, NOW));
  const released = passed ? await db.delete(hold).where(notRenewed).returning(SCOPE) : [];
  if (released.length === 0) await db.update(hold).set({ probingUntil: null }).where(isScope(scope));
}

/** After an operator has fixed the cause, the next probe need not wait. A provider's own Retry-After stands. */
export async function probeNow(db: Queryable, { channel, provider }: Scope): Promise<number> {
  const named = matching(hold, { channel: channel ?? undefined, causedBy: provider ?? undefined });
  const waiting = and(named, ne(hold.kind, "throttled"), not(OF_A_BUDGET), gt(hold.heldUntil, NOW));
  return (await db.update(hold).set({ heldUntil: NOW }).where(waiting).returning(SCOPE)).length;
}

const onEndpoint = (id: string): SQL => matching(hold, { channel: "webhook", address: endpointHash(id) });
const IS_CIRCUIT = eq(hold.kind, "circuit_open");

/** Its owner has asked for a call, so an open circuit's next probe need not wait. A Retry-After stands. */
export async function probeEndpointNow(tx: Queryable, { id }: { id: string }): Promise<void> {
  await tx
    .update(hold)
    .set({ heldUntil: NOW })
    .where(and(onEndpoint(id), IS_CIRCUIT, gt(hold.heldUntil, NOW)));
}

/** For the statement that stores acceptances: the circuits that they passed through, and a sender that now works. */
export function releaseHoldsDisprovedBy(accepted: SQL): SQL {
  const isCircuit = sql`${hold.kind} = 'circuit_open' and ${hold.provider} <> ''`;
  // A lane that waited for a sender and now passes has had that sender corrected.
  const isDisproved = sql`(
    (${isCircuit} and (${coversTaken(hold)} or ${hold.address} <> ''))
    or (${coversTaken(hold)} and ${hold.sender} <> '' and ${hold.sender} = taken.endpoint and ${hold.heldUntil} <= ${NOW}))`;
  return deleteDisproved(hold, accepted, isDisproved, [[hold.address, orAll(sql`taken.endpoint`)]]);
}

export async function releaseEndpointHolds(tx: Queryable, { id }: { id: string }): Promise<void> {
  await tx.delete(hold).where(onEndpoint(id));
}

/** A Retry-After stands. */
export async function releaseEndpointCircuit(tx: Queryable, { id }: { id: string }): Promise<void> {
  await tx.delete(hold).where(and(onEndpoint(id), IS_CIRCUIT));
}

/** In every tenant. */
export async function releaseAddressCircuits(tx: Queryable, hashes: readonly string[]): Promise<void> {
  await tx.delete(hold).where(and(skippingOver(hold.channel), isAny(hold.address, hashes), IS_CIRCUIT));
}

/** An empty `tenant` means the circuit that holds in every tenant. */
export async function releaseAddressCircuitIn(tx: Queryable, address: string, tenant: string): Promise<void> {
  await tx.delete(hold).where(and(skippingOver(hold.channel), matching(hold, { address, tenant }), IS_CIRCUIT));
}

/** Also brings back all that the tenant has parked on the channel, since a change of provider may give it a way out. */
export async function releaseTenantProviderHolds(
  tx: Queryable,
  channel: Hold["channel"],
  tenant: string,
): Promise<void> {
  await tx.delete(hold).where(and(matching(hold, { channel, tenant }), like(hold.provider, "tenant:%")));
  await tx.run(sql`insert into ${release} (channel, tenant, notification, endpoint, was_until)
    values (${channel}, ${tenant}, '', '', 'infinity')`);
}

export async function releaseHoldsOfEndpoints(tx: Queryable, hashes: readonly string[]): Promise<void> {
  await tx.delete(hold).where(and(eq(hold.channel, "webhook"), isAny(hold.address, hashes)));
}

/** Up to `limit` of the holds that name a tenant. */
export function releaseHoldsOfTenant(tx: Queryable, tenant: string, limit: number): Promise<object[]> {
  const some = sql`select ctid from ${hold} where ${hold.tenant} = ${tenant} limit ${limit} for update`;
  return tx.run(sql`delete from ${hold} where ctid = any (array(${some})) returning 1`);
}

/** Up to `limit` of the holds that no delivery has come to probe. Says whether there may be more. */
export function releaseStaleHolds(db: Queryable, limit: number): Promise<boolean> {
  return removeSome(db, hold, lt(hold.heldUntil, ago(2 * DAY)), limit);
}

export type StoredHold = typeof hold.$inferSelect;

/** Whole providers and senders come first, since there can be very many held addresses. Budgets are listed apart. */
export async function listHolds(db: Queryable): Promise<StoredHold[]> {
  return db
    .select()
    .from(hold)
    .where(not(OF_A_BUDGET))
    .orderBy(sql`${hold.address} <> ''`, desc(hold.heldUntil))
    .limit(100);
}

/** Those that could apply to deliveries of these tenants and endpoints. */
export async function listHoldsOn(db: Queryable, tenants: string[], endpoints: string[]): Promise<StoredHold[]> {
  // One probe for each address. Given them as a list, Postgres may read every hold of the channel and filter.
  const theirs = sql`select found.ctid from unnest(${sql.param([...new Set(["", ...endpoints])])}::text[]) wanted (address)
    cross join lateral (select ctid from ${hold} where ${skippingOver(hold.channel)} and ${hold.address} = wanted.address
      and ${isAny(hold.tenant, ["", ...tenants])} offset 0) found`;
  return db
    .select()
    .from(hold)
    .where(and(sql`ctid = any (array(${theirs}))`, STANDS));
}

export type HoldCount = Pick<Hold, "channel" | "provider" | "kind"> & { scope: HoldWidth; count: number };

export async function countHolds(db: Queryable): Promise<HoldCount[]> {
  const widths = NARROWEST_FIRST.map((field) => sql`when ${hold[field]} <> '' then ${sql.raw(`'${field}'`)}`);
  const scope = sql<HoldWidth>`case ${sql.join(widths, sql` `)} else 'account' end`;
  const fields = { channel: hold.channel, provider: hold.causedBy, kind: hold.kind, scope, count: countOf() };
  return db.run(statement`select ${result(fields)} from ${hold} where not ${OF_A_BUDGET} group by 1, 2, 3, 4`);
}
