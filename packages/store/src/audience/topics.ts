import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { array, ofRecipient } from "../fragments.ts";

/** Returns how many were not subscribed before. */
export async function subscribe(
  db: Queryable,
  tenant: string,
  topic: string,
  recipients: readonly string[],
): Promise<number> {
  const added = await db.query(sql`
    insert into postrider.subscription select ${tenant}::text, ${topic}::text, id from unnest(${array(recipients, "text")}) id order by id
    on conflict do nothing returning 1`);
  return added.length;
}

export async function unsubscribe(
  db: Queryable,
  tenant: string,
  topic: string,
  recipients: readonly string[],
): Promise<number> {
  const removed = await db.query(sql`delete from postrider.subscription
    where tenant = ${tenant} and topic = ${topic} and recipient = any (${array(recipients, "text")}) returning 1`);
  return removed.length;
}

export async function listTopicMembers(
  db: Queryable,
  tenant: string,
  topic: string,
  limit: number,
  after = "",
): Promise<string[]> {
  const rows = await db.query<{ recipient: string }>(sql`select recipient from postrider.subscription
    where tenant = ${tenant} and topic = ${topic} and recipient > ${after} order by recipient limit ${limit}`);
  return rows.map((row) => row.recipient);
}

export async function listTopicsOf(db: Queryable, tenant: string, recipient: string): Promise<string[]> {
  const rows = await db.query<{ topic: string }>(
    sql`select topic from postrider.subscription where ${ofRecipient(recipient)} and tenant = ${tenant} order by topic`,
  );
  return rows.map((row) => row.topic);
}
