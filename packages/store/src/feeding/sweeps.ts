import type { Channel, DeliveryRef, State } from "@postrider/core";
import { sql } from "drizzle-orm";
import { type Db, type Queryable, queryByIndex } from "../db.ts";
import { ago, DELIVERY_REF, ending, epochMs, msUntil, WITH_SEND } from "../fragments.ts";
import { ADMISSION, type Admission } from "./admit.ts";
import { DUE, EXPIRED, LAPSED, LEFT_BEHIND } from "./watch.ts";

/** Each priority has its own limit, so that a scheduled campaign cannot keep an urgent retry asleep. */
export async function wakeIfDue(db: Db, limit: number): Promise<number> {
  const woken = await queryByIndex(
    db,
    sql`update postrider.delivery set ready = true,
      reason = case when reason not in ('collecting', 'scheduled', 'quiet_hours') then reason end
    where id = any (array(select due.id from unnest('{0,1,2}'::smallint[]) p cross join lateral (
      select d.id from ${DUE} order by d.next_attempt_at limit ${limit} for update of d skip locked) due))
    returning 1`,
  );
  return woken.length;
}

export type Ended = DeliveryRef & { state: State };

export function expireIfStillPending(db: Db, limit: number): Promise<Ended[]> {
  return queryByIndex(
    db,
    sql`with expired as (
      update postrider.delivery d set ${ending("dead", "expired")}
      where id = any (array(select id from ${EXPIRED}
        order by deadline_at limit ${limit} for update skip locked))
      returning d.*
    ) select ${DELIVERY_REF}, d.state from expired d ${WITH_SEND}`,
  );
}

export type ChannelAdmission = Admission & { channel: Channel };

/** Admitted a while ago and still not claimed: the queue may have lost their jobs. */
export function listUnclaimed(db: Db, olderThanMs: number): Promise<ChannelAdmission[]> {
  return queryByIndex(
    db,
    sql`select ${ADMISSION}, d.channel from postrider.delivery d where state = 'queued' and changed_at < ${ago(olderThanMs)}`,
  );
}

/** Takes admissions back, so that the next one gets a job with a new id. */
export function withdrawIfStillQueued(db: Db, olderThanMs: number): Promise<ChannelAdmission[]> {
  return queryByIndex(
    db,
    sql`update postrider.delivery d set state = 'pending', ready = true, changed_at = postrider.now()
    where id = any (array(select id from postrider.delivery where state = 'queued' and changed_at < ${ago(olderThanMs)} for update skip locked))
    returning ${ADMISSION}, d.channel`,
  );
}

/**
 * Ends the sessions of planners and workers that froze or vanished in the middle of a statement, with a channel or a
 * lane locked. Postgres times out a transaction that is idle, but waits for ever for the rest of a statement.
 */
export async function endAbandonedSessions(db: Queryable): Promise<number> {
  const ended = await db.query(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user
      and application_name in ('postrider planner', 'postrider worker', 'postrider start')
      and state <> 'idle' and wait_event in ('ClientRead', 'ClientWrite')
      and state_change < clock_timestamp() - interval '10 seconds'`);
  return ended.length;
}

export interface LapsedClaim extends DeliveryRef {
  claim: number;
  channel: Channel;
  provider: string;
  /** With the lapsed one. */
  attempts: number;
  reached: boolean;
  msToDeadline: number;
  claimedAt: number;
  doubtAgeMs: number;
}

export function lockLapsedClaims(tx: Queryable, limit: number): Promise<LapsedClaim[]> {
  return tx.query(sql`
    select ${DELIVERY_REF}, claim, attempts, reached, ${epochMs("claimed_at")} as claimed_at, ${msUntil("deadline_at")} as ms_to_deadline,
      -${msUntil("coalesce(doubt_since, claimed_at)")} as doubt_age_ms
    from (select * from ${LAPSED}
      limit ${limit} for update skip locked) d ${WITH_SEND}`);
}

/** Wakes the next channel of each `route: "first"` send whose current one has failed or run out of time. */
export async function fallBackIfDue(db: Db, limit: number): Promise<number> {
  const left = await queryByIndex(
    db,
    sql`with left_behind as (
      update postrider.delivery set fallback_at = null where id = any (array(
        select id from ${LEFT_BEHIND}
        limit ${limit} for update skip locked))
      returning send_id, channel, state, reason
    ), chosen as (
      select d.channel, d.state, line.* from left_behind d ${WITH_SEND} cross join lateral (
        select id, count(*) over () > 1 as has_more from postrider.delivery
        where send_id = d.send_id and reason = 'standby' and deadline_at > postrider.now() order by route_rank limit 1) line
      where not s.erased and coalesce(d.reason not in ('cancelled', 'superseded'), true)
    ), woken as (
      update postrider.delivery d set state = 'pending', ready = true, reason = null, detail = null,
        next_attempt_at = postrider.now(), changed_at = postrider.now(),
        fallback_at = case when c.has_more then coalesce(postrider.now() + d.fallback_after, 'infinity') end
      from chosen c where d.id = c.id and d.id = any (array(select id from chosen)) and d.reason = 'standby'
      returning d.send_id, d.id, c.channel || case when c.state in ('dead', 'bounced', 'skipped')
        then ' was ' || c.state else ' was not accepted in time' end as detail
    ), noted as (
      insert into postrider.note (send_id, delivery_id, kind, detail) select send_id, id, 'fell_back', detail from woken
    ) select from left_behind`,
  );
  return left.length;
}
