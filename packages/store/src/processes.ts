import { sql } from "drizzle-orm";
import type { Queryable } from "./db.ts";

export const HEARTBEAT_MS = 5000;
export const LIVE_PROCESS = sql`seen_at > postrider.now() - interval '20 seconds'`;

export interface Presence {
  id: string;
  role: "planner" | "worker";
  channel: string | null;
  slots: number;
  host: string;
}

export async function announce(db: Queryable, { id, role, channel, slots, host }: Presence): Promise<void> {
  await db.query(sql`
    insert into postrider.process (id, role, channel, slots, host, seen_at) values (${id}, ${role}, ${channel}, ${slots}, ${host}, postrider.now())
    on conflict (id) do update set seen_at = excluded.seen_at`);
}

export async function withdraw(db: Queryable, id: string): Promise<void> {
  await db.query(sql`delete from postrider.process where id = ${id}`);
}
