import type { GateKind, Pause, PauseScope } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { all, iso, jsonb, msUntil } from "../fragments.ts";
import { LIVE_PROCESS, type Presence } from "../processes.ts";

export interface Backlog {
  channel: string;
  /** Pending and due. */
  due: number;
  /** Pending until later: scheduled, in quiet hours, between retries, or behind its own endpoint's circuit. */
  waiting: number;
  queued: number;
  sending: number;
  dead: number;
  uncertain: number;
  oldestDueMs: number | null;
  oldestFailureMs: number | null;
}

/** Among many endpoints some are always down. Counted as due, they would keep the age high and the workers scaled up. */
export const ENDPOINT_IS_HELD = "'address/' || target in (select key from postrider.gate)";

/** Reads only unfinished and failed deliveries, each through its partial index. */
export function listBacklogs(db: Queryable): Promise<Backlog[]> {
  const part = (condition: string, bucket: string, since: string): SQL =>
    sql.raw(
      `select channel, ${bucket} as bucket, count(*) as n, min(${since}) as since from postrider.delivery where ${condition} group by 1, 2`,
    );
  const count = (bucket: string): SQL =>
    sql.raw(`coalesce(sum(n) filter (where bucket = '${bucket}'), 0)::integer as ${bucket}`);
  return db.query(sql`
    select channel, ${sql.join(["due", "waiting", "queued", "sending", "dead", "uncertain"].map(count), sql`, `)},
      round(-${msUntil("min(since) filter (where bucket in ('due', 'queued'))")}) as oldest_due_ms,
      round(-${msUntil("min(since) filter (where bucket in ('dead', 'uncertain'))")}) as oldest_failure_ms
    from (${part("state = 'pending' and ready", `case when ${ENDPOINT_IS_HELD} then 'waiting' else 'due' end`, "next_attempt_at")}
      union all ${part("state = 'pending' and not ready", "case when next_attempt_at <= postrider.now() then 'due' else 'waiting' end", "next_attempt_at")}
      union all ${part("state in ('queued', 'sending')", "state::text", "next_attempt_at")}
      union all ${part("state in ('dead', 'uncertain')", "state::text", "changed_at")}) parts
    group by channel order by channel`);
}

export interface OutboxDepth {
  events: number;
  oldestMs: number | null;
}

export function readOutboxDepth(db: Queryable): Promise<OutboxDepth> {
  return queryOne(
    db,
    sql`select count(*)::integer as events, round(-${msUntil("min(published_at)")}) as oldest_ms from postrider.outbox`,
  );
}

export interface GateView {
  key: string;
  kind: GateKind;
  channel: string;
  provider: string;
  code: string;
  since: string;
  nextProbeAt: string;
}

/** Whole accounts come first, since there can be very many closed endpoints. */
export function listGates(db: Queryable): Promise<GateView[]> {
  return db.query(sql`select key, kind, channel, provider, code, ${iso("since")} as since, ${iso("closed_until")} as next_probe_at
    from postrider.gate order by key like 'address/%', closed_until desc limit 100`);
}

export interface GateCount extends Pick<GateView, "channel" | "provider" | "kind"> {
  scope: PauseScope;
  count: number;
}

export function countGates(db: Queryable): Promise<GateCount[]> {
  return db.query(sql`select channel, provider, kind, split_part(key, '/', 1) as scope, count(*)::integer
    from postrider.gate group by 1, 2, 3, 4`);
}

export function listLiveProcesses(db: Queryable): Promise<(Presence & { startedAt: string })[]> {
  return db.query(sql`select id, role, channel, slots, host, ${iso("started_at")} as started_at from postrider.process
    where ${LIVE_PROCESS} order by role, channel, host`);
}

export type PauseView = Pause & { actor: string; at: string };

const PAUSE_VIEW = sql`channel, provider, tenant, notification, actor, ${iso("at")} as at`;

export function listPauses(db: Queryable): Promise<PauseView[]> {
  return db.query(sql`select ${PAUSE_VIEW} from postrider.pause order by at`);
}

export async function addPause(
  db: Queryable,
  { channel, provider, tenant, notification }: Pause,
  actor: string,
): Promise<void> {
  await db.query(sql`insert into postrider.pause (channel, provider, tenant, notification, actor)
    values (${channel}, ${provider}, ${tenant}, ${notification}, ${actor}) on conflict do nothing`);
}

/** Removes the pause with exactly this scope, or with none given, every pause. */
export function removePauses(db: Queryable, scope: Pause | undefined): Promise<PauseView[]> {
  const same = Object.entries(scope ?? {}).map(
    ([column, value]) => sql`${sql.identifier(column)} is not distinct from ${value}::text`,
  );
  return db.query(sql`delete from postrider.pause where ${all(...same)} returning ${PAUSE_VIEW}`);
}

/** After an operator has fixed the cause, the next probe need not wait. A provider's own Retry-After stands. */
export async function probeNow(
  db: Queryable,
  { channel, provider }: Pick<Pause, "channel" | "provider">,
): Promise<number> {
  const hurried = await db.query(sql`update postrider.gate set closed_until = postrider.now()
    where kind <> 'throttled' and closed_until > postrider.now()
      and channel = coalesce(${channel}::text, channel) and provider = coalesce(${provider}::text, provider) returning 1`);
  return hurried.length;
}

export interface AuditEntry {
  id: string;
  at: string;
  actor: string;
  action: string;
  selection: object;
  affected: number;
}

export async function addAudit(
  db: Queryable,
  { actor, action, selection, affected }: Omit<AuditEntry, "id" | "at">,
): Promise<string> {
  const { id } = await queryOne<{ id: string }>(
    db,
    sql`insert into postrider.audit (actor, action, selection, affected) values (${actor}, ${action}, ${jsonb(selection)}, ${affected}) returning id::text`,
  );
  return id;
}

export async function addToAudit(db: Queryable, id: string, affected: number): Promise<void> {
  await db.query(sql`update postrider.audit set affected = affected + ${affected} where id = ${id}::text::bigint`);
}

export function listAudit(db: Queryable, before: string | undefined, limit: number): Promise<AuditEntry[]> {
  return db.query(sql`select a.id::text, ${iso("at")} as at, actor, action, selection, affected from postrider.audit a
    where ${all(before && sql`a.id < ${before}::text::bigint`)} order by a.id desc limit ${limit}`);
}
