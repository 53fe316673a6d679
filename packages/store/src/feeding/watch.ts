import { type SQL, sql } from "drizzle-orm";
import { type Db, queryByIndex } from "../db.ts";
import { array, inTurn } from "../fragments.ts";

// These two statements are all that an idle planner runs.

export interface Work {
  /** Notifications with events in the outbox. */
  notifications: string[];
  /** The highest priority that is ready on each channel that has any. */
  ready: Record<string, number> | null;
  timersDue: boolean;
}

/** Whether some pending delivery of priority `p` has come due. A digest waits for events that belong in it. */
export const DUE = sql`postrider.delivery d
  where d.state = 'pending' and not d.ready and d.priority = p and d.next_attempt_at <= postrider.now()
    and (d.reason is distinct from 'collecting' or coalesce(d.next_attempt_at <= (
      select published_at from postrider.outbox o
      where o.notification = d.notification and o.tenant = d.tenant order by seq limit 1), true))`;

/** Returns the poll. Its statement is built once, since building it would cost more than running it. */
export function watchForWork(db: Db, channels: readonly string[]): () => Promise<Work> {
  const statement = sql`select
    to_json(array(select notification from ${inTurn(["notification"], sql`postrider.outbox where true`, sql`''`, 10_000)} n)) as notifications,
    (select json_object_agg(c, top.priority) from unnest(${array(channels, "text")}) c cross join lateral (
      select min(p) as priority from unnest('{0,1,2}'::smallint[]) p cross join lateral (select from postrider.delivery
        where state = 'pending' and ready and channel = c and priority = p order by tenant desc limit 1) newest) top
      where top.priority is not null) as ready,
    exists (select from unnest('{0,1,2}'::smallint[]) p cross join lateral (select from ${DUE} order by d.next_attempt_at limit 1) due) as timers_due`;
  return async () => (await queryByIndex<Work>(db, statement))[0] as Work;
}

export const LAPSED = sql`postrider.delivery where state = 'sending' and lease_until < postrider.now()`;
export const EXPIRED = sql`postrider.delivery where state = 'pending' and deadline_at <= postrider.now()`;
export const LEFT_BEHIND = sql`postrider.delivery where fallback_at is not null and state not in ('accepted', 'delivered')
  and (case when state in ('dead', 'bounced', 'skipped') then '-infinity' else fallback_at end) <= postrider.now()`;
export const UNDER_REVIEW = sql`postrider.send where review_at <= postrider.now()`;

export interface Chores {
  /** A lease, a deadline or a fallback's time has run out. */
  timers: boolean;
  reviews: boolean;
}

const any = (rows: SQL): SQL => sql`exists (select from ${rows})`;
const CHORES = sql`select ${any(LAPSED)} or ${any(EXPIRED)} or ${any(LEFT_BEHIND)} as timers, ${any(UNDER_REVIEW)} as reviews`;

export async function findChores(db: Db): Promise<Chores> {
  return (await queryByIndex<Chores>(db, CHORES))[0] as Chores;
}
