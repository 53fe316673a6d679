import type { Envelope, OutboxEvent } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { ago, epochMs, inTurn, jsonb } from "../fragments.ts";
import { recordset } from "../recordset.ts";

export async function appendEvent(db: Queryable, envelope: Envelope): Promise<string> {
  return (await queryOne<{ id: string }>(db, sql`select postrider.publish(${jsonb(envelope)}) as id`)).id;
}

/** Returns the events' ids, in order. */
export async function appendEvents(db: Queryable, envelopes: readonly Envelope[]): Promise<string[]> {
  const rows = await db.query<{ id: string }>(
    sql`select postrider.publish(event) as id from jsonb_array_elements(${jsonb(envelopes)}) event`,
  );
  return rows.map((row) => row.id);
}

/** Planners share this lock and erasure takes it alone, so that nobody is planned for while being erased. */
export function tenantLock(tenant: SQL): SQL {
  return sql`hashtextextended('postrider.tenant/' || ${tenant}, 0)`;
}

export interface LaneSearch {
  notification: string;
  /** The tenant whose turn came last. */
  after: string;
  /** Title windows cross notifications, so those that use them share one more lock. */
  usesTitles: boolean;
}

/** The events of one notification and tenant. */
export interface OutboxLane {
  notification: string;
  tenant: string;
  /** False if another planner has it. */
  locked: boolean;
}

const searches = recordset<LaneSearch>({ notification: "text", after: "text", usesTitles: "boolean" });

/**
 * One planner at a time has a lane, until its transaction ends. So its events are decided in order, and every
 * decision about a recipient sees those before it, with no lock for each recipient.
 */
export function lockNextLanes(
  tx: Queryable,
  wanted: readonly LaneSearch[],
  tenantsEach: number,
): Promise<OutboxLane[]> {
  const tenants = inTurn(
    ["tenant"],
    sql`postrider.outbox where notification = w.notification`,
    sql`w.after`,
    tenantsEach,
  );
  const tryLock = (name: SQL): SQL =>
    sql`pg_try_advisory_xact_lock(hashtextextended('postrider.lane/' || ${name} || '/' || t.tenant, 0))`;
  return tx.query(sql`
    select w.notification, t.tenant,
      pg_try_advisory_xact_lock_shared(${tenantLock(sql`t.tenant`)})
        and (not w.uses_titles or ${tryLock(sql`'#titles'`)}) and ${tryLock(sql`w.notification`)} as locked
    from ${searches(wanted)} w cross join lateral ${tenants} t
    order by w.notification, t.turn`);
}

export interface LaneShare {
  notification: string;
  tenant: string;
  /** In units of weight. A lane always yields at least one event. */
  share: number;
  /** The newest version that this planner knows, or -1. */
  knownVersion: number;
}

export interface TakenEvent extends OutboxEvent {
  seq: number;
  weight: number;
  fannedOutTo: string | null;
}

const shares = recordset<LaneShare>({
  notification: "text",
  tenant: "text",
  share: "integer",
  knownVersion: "integer",
});

/** Takes rows by presence and never by a cursor, because `seq` commits out of order. */
export function readLockedLanes(
  tx: Queryable,
  lanes: readonly LaneShare[],
  maxWeight: number,
  graceMs: number,
): Promise<TakenEvent[]> {
  return tx.query(sql`
    with heads as (
      select o.* from ${shares(lanes)} lane cross join lateral (
        select *, sum(weight) over (order by seq rows unbounded preceding) - weight as ahead from postrider.outbox
        where notification = lane.notification and tenant = lane.tenant
          and (version <= lane.known_version or published_at < ${ago(graceMs)})
        order by seq limit lane.share) o
      where o.ahead < lane.share
    )
    select seq::float8 as seq, id, tenant, notification, weight, fanned_out_to, envelope, ${epochMs("published_at")} as published_at
    from (select *, sum(weight) over (order by ahead, seq rows unbounded preceding) - weight as total from heads) fitted
    where total < ${maxWeight} order by seq`);
}

export interface TopicPage {
  id: string;
  tenant: string;
  topic: string;
  after: string;
  size: number;
}

const pages = recordset<TopicPage>({ id: "uuid", tenant: "text", topic: "text", after: "text", size: "integer" });

/** Each page's subscribers, by the page's id. */
export async function listSubscribers(db: Queryable, wanted: readonly TopicPage[]): Promise<Map<string, string[]>> {
  if (wanted.length === 0) return new Map();
  const rows = await db.query<{ id: string; recipients: string[] }>(sql`
    select p.id, to_json(array(select recipient from postrider.subscription
      where tenant = p.tenant and topic = p.topic and recipient > p.after order by recipient limit p.size)) as recipients
    from ${pages(wanted)} p`);
  return new Map(rows.map((row) => [row.id, row.recipients]));
}

export interface EventProgress {
  notification: string;
  tenant: string;
  seq: number;
  /** How many sends now need its content. */
  holders: number;
  version: number | null;
  /** Set if its fan-out goes on after this subscriber. */
  resumeAfter?: string | undefined;
}

const progress = recordset<EventProgress>({
  notification: "text",
  tenant: "text",
  seq: "bigint",
  holders: "integer",
  version: "integer",
  resumeAfter: "text",
});

/** Keeps the content of planned events and removes them. An unfinished fan-out goes to the back of its lane. */
export async function retireEvents(tx: Queryable, events: readonly EventProgress[], fanOutSize: number): Promise<void> {
  await tx.query(sql`
    with planned as materialized (
      select p.holders, p.version, p.resume_after, o.place, o.id, o.envelope
      from ${progress(events)} p cross join lateral (
        select ctid as place, id, envelope from postrider.outbox
        where notification = p.notification and tenant = p.tenant and seq = p.seq offset 0) o
    ), kept as (
      insert into postrider.event as e (id, holders, version, payload, options)
      select id, holders, version, coalesce(nullif(envelope -> 'payload', 'null'), '{}'),
        nullif(envelope - '{notification,idempotencyKey,tenant,to,payload,version}'::text[], '{}')
      from planned where holders > 0
      on conflict (id) do update set holders = e.holders + excluded.holders
    ), resumed as (
      update postrider.outbox o set seq = default, weight = ${fanOutSize}, fanned_out_to = p.resume_after
      from planned p where o.ctid = p.place and p.resume_after is not null
    )
    delete from postrider.outbox where ctid = any (array(select place from planned where resume_after is null))`);
}
