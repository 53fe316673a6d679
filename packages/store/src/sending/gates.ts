import type { Channel, GateKind } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { ahead, msUntil } from "../fragments.ts";

/** A `Gate`, given gate `g`. */
export const GATE_JSON = sql`json_build_object('key', g.key, 'kind', g.kind, 'closedForMs', ${msUntil("greatest(g.closed_until, g.probing_until)")})`;

export const PAUSES_JSON = sql`(select json_agg(p) from (select channel, provider, tenant, notification from postrider.pause) p)`;

export interface Closing {
  key: string;
  kind: GateKind;
  channel: Channel;
  provider: string;
  code: string;
  forMs: number;
  /** Whether the call that failed was this gate's probe. */
  probed: boolean;
}

/** Never shortens a closure, so a late answer cannot undo a longer Retry-After. */
export async function closeGate(
  db: Queryable,
  { key, kind, channel, provider, code, forMs, probed }: Closing,
): Promise<void> {
  await db.query(sql`
    insert into postrider.gate as g (key, kind, channel, provider, code, closed_until)
    values (${key}, ${kind}, ${channel}, ${provider}, ${code}, ${ahead(forMs)})
    on conflict (key) do update set kind = excluded.kind, code = excluded.code,
      closed_until = greatest(g.closed_until, excluded.closed_until),
      since = case when g.kind = excluded.kind then g.since else excluded.since end,
      probing_until = case when not ${probed}::boolean then g.probing_until end,
      failed_probes = case when g.kind = excluded.kind then g.failed_probes + ${probed}::boolean::integer else 0 end`);
}

export interface Probe {
  key: string;
  failedProbes: number;
  closedSinceMs: number;
  /** The gate is a whole provider's, and other deliveries of its channel are waiting too. */
  othersWait: boolean;
}

const OTHERS_WAIT = sql`g.key like 'account/%' and (
  exists (select from postrider.delivery where state = 'pending' and ready and channel = g.channel)
  or exists (select from postrider.delivery where state = 'queued' and channel = g.channel)
  or exists (select from postrider.delivery where state = 'pending' and not ready and channel = g.channel
    and reason in ('retrying', 'circuit_open')))`;

/** Of all the workers that ask once a gate is due, one gets to make a call. */
export async function takeProbeIfDue(db: Queryable, key: string, leaseMs: number): Promise<Probe | undefined> {
  const [probe] = await db.query<Probe>(sql`
    update postrider.gate g set probing_until = ${ahead(leaseMs)}
    where key = ${key} and greatest(closed_until, probing_until) <= postrider.now()
    returning key, failed_probes, -${msUntil("since")} as closed_since_ms, ${OTHERS_WAIT} as others_wait`);
  return probe;
}

/** Ends a probe. The gate goes if the probe `passed`, unless another call has closed it again meanwhile. */
export async function endProbe(db: Queryable, key: string, passed: boolean): Promise<void> {
  await db.query(sql`
    with opened as (delete from postrider.gate where key = ${key} and ${passed}::boolean and closed_until <= postrider.now() returning key)
    update postrider.gate set probing_until = null where key = ${key} and not exists (select from opened)`);
}
