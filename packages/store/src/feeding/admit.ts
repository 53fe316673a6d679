import type { Channel, Gate, Pause, Priority, TenantSettings } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { ago, array, epochMs, inTurn, jsonb } from "../fragments.ts";
import { LIVE_PROCESS } from "../processes.ts";
import { recordset } from "../recordset.ts";
import { GATE_JSON, PAUSES_JSON } from "../sending/gates.ts";

/** The deliveries of a channel that share every reason to wait. */
export interface Lane {
  priority: Priority;
  tenant: string;
  notification: string;
  target: string;
}

export interface InFlight extends Lane {
  queued: number;
  sending: number;
  /** Those of `sending` that have been for a while. */
  slow: number;
}

export interface ChannelLoad<Memory> {
  now: number;
  memory: Partial<Memory>;
  /** The sum of the live workers' concurrency. */
  slots: number;
  inFlight: InFlight[];
  pauses: Pause[];
  /** The priorities that have ready deliveries. */
  ready: Priority[];
}

const SLOW_MS = 500;

function readyIn(channel: Channel, priority: SQL): SQL {
  return sql`postrider.delivery where state = 'pending' and ready and channel = ${channel} and priority = ${priority}`;
}

/** One planner at a time feeds a channel, or each would fill the same window. Undefined if another has it. */
export async function lockChannel<Memory>(tx: Queryable, channel: Channel): Promise<ChannelLoad<Memory> | undefined> {
  const { locked } = await queryOne<{ locked: boolean }>(
    tx,
    sql`select pg_try_advisory_xact_lock(hashtextextended(${`postrider.feed/${channel}`}, 0)) as locked`,
  );
  if (!locked) return undefined;
  return queryOne(
    tx,
    sql`select ${epochMs("postrider.now()")} as now, coalesce(${PAUSES_JSON}, '[]') as pauses,
      coalesce((select memory from postrider.feeder where channel = ${channel}), '{}') as memory,
      (select coalesce(sum(slots), 0)::integer from postrider.process where channel = ${channel} and ${LIVE_PROCESS}) as slots,
      to_json(array(select p from unnest('{0,1,2}'::smallint[]) p
        cross join lateral (select from ${readyIn(channel, sql`p`)} order by tenant desc limit 1) some_row)) as ready,
      (select coalesce(json_agg(lane), '[]') from (
        select priority, tenant, notification, target, count(*) filter (where state = 'queued') as queued,
          count(*) filter (where state = 'sending') as sending,
          count(*) filter (where state = 'sending' and changed_at < ${ago(SLOW_MS)}) as slow
        from postrider.delivery where state in ('queued', 'sending') and channel = ${channel} group by 1, 2, 3, 4) lane) as in_flight`,
  );
}

export async function listReadyTenants(
  tx: Queryable,
  channel: Channel,
  priority: Priority,
  after: string,
  limit: number,
): Promise<string[]> {
  const tenants = inTurn(["tenant"], readyIn(channel, sql`${priority}`), sql`${after}`, limit);
  return (await tx.query<{ tenant: string }>(sql`select tenant from ${tenants} t order by turn`)).map(
    (row) => row.tenant,
  );
}

export interface TenantTurn {
  place: number;
  tenant: string;
  afterNotification: string;
  afterTarget: string;
}

export interface ReadyLane extends Lane {
  /** Null if it has many. Knowing the small ones keeps them from being given room that they cannot use. */
  size: number | null;
}

const SMALL_LANE = 16;
const turns = recordset<TenantTurn>({
  place: "integer",
  tenant: "text",
  afterNotification: "text",
  afterTarget: "text",
});

export function listReadyLanes(
  tx: Queryable,
  channel: Channel,
  priority: Priority,
  tenants: readonly TenantTurn[],
  lanesEach: number,
): Promise<ReadyLane[]> {
  const ofTenant = sql`${readyIn(channel, sql`${priority}`)} and tenant = t.tenant`;
  return tx.query(sql`
    select ${priority}::integer as priority, t.tenant, l.notification, l.target,
      (select nullif(count(*), ${SMALL_LANE})::integer from (select from ${ofTenant} and notification = l.notification
        and target = l.target order by next_attempt_at desc limit ${SMALL_LANE}) few) as size
    from ${turns(tenants)} t
    cross join lateral ${inTurn(["notification", "target"], ofTenant, sql`t.after_notification, t.after_target`, lanesEach)} l
    order by t.place, l.turn`);
}

export interface Brakes {
  gates: Gate[];
  /** How far ahead each rate limit is booked, by key. */
  booked: [key: string, ms: number][];
  tenantLimits: [tenant: string, limit: NonNullable<TenantSettings["rateLimits"]>[Channel]][];
}

export function readBrakes(
  tx: Queryable,
  channel: Channel,
  keys: readonly string[],
  tenants: readonly string[],
): Promise<Brakes> {
  return queryOne(
    tx,
    sql`with wanted as (select ${array(keys, "text")} as keys) select
      (select coalesce(json_agg(${GATE_JSON}), '[]') from postrider.gate g where key = any (keys)) as gates,
      (select coalesce(json_agg(json_build_array(key, next_slot - ${epochMs("postrider.now()")})), '[]')
        from postrider.rate where key = any (keys)) as booked,
      (select coalesce(json_agg(json_build_array(id, settings -> 'rateLimits' -> ${channel}::text)), '[]')
        from postrider.tenant where id = any (${array(tenants, "text")})) as tenant_limits
      from wanted`,
  );
}

export interface Grant extends Lane {
  count: number;
}

/** What a job carries: ids, and nothing that a person wrote. */
export interface Admission extends Lane {
  id: string;
  admission: number;
  /** The provider that doubt ties it to. */
  pinned: string | null;
}

export const ADMISSION = sql.raw(
  "d.id, d.admission, d.priority, d.tenant, d.notification, d.target, case when d.doubt_since is not null then d.provider end as pinned",
);

const grants = recordset<Grant>({
  priority: "smallint",
  tenant: "text",
  notification: "text",
  target: "text",
  count: "integer",
});

/** Returns the lanes interleaved, so that a long one does not stand in front of a short one in the queue. */
export function admitIfReady(
  tx: Queryable,
  channel: Channel,
  granted: readonly Grant[],
  memory: object,
): Promise<Admission[]> {
  return tx.query(sql`
    with remembered as (
      insert into postrider.feeder values (${channel}, ${jsonb(memory)}) on conflict (channel) do update set memory = excluded.memory
    ), admitted as (
      update postrider.delivery d set state = 'queued', admission = admission + 1, reason = null, changed_at = postrider.now()
      where id = any (array(
        select next.id from ${grants(granted)} g cross join lateral (
          select id from ${readyIn(channel, sql`g.priority`)} and tenant = g.tenant and notification = g.notification and target = g.target
          order by next_attempt_at limit g.count for update skip locked) next))
      returning ${ADMISSION}, d.next_attempt_at
    )
    select id, admission, priority, tenant, notification, target, pinned from admitted
    order by priority, row_number() over (partition by priority, tenant order by next_attempt_at, id), id`);
}
