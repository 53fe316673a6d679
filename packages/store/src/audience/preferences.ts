import type { Preference } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";

export interface PreferenceKey {
  tenant: string;
  /** Empty for the tenant's default. */
  recipient: string;
  scope: string;
  channel: string;
}

export async function setPreference(
  db: Queryable,
  { tenant, recipient, scope, channel }: PreferenceKey,
  enabled: boolean,
): Promise<void> {
  await db.query(sql`
    insert into postrider.preference (tenant, recipient, scope, channel, enabled) values (${tenant}, ${recipient}, ${scope}, ${channel}, ${enabled})
    on conflict (tenant, recipient, scope, channel) do update set enabled = excluded.enabled, changed_at = excluded.changed_at`);
}

export async function clearPreference(
  db: Queryable,
  { tenant, recipient, scope, channel }: PreferenceKey,
): Promise<void> {
  await db.query(
    sql`delete from postrider.preference where (tenant, recipient, scope, channel) = (${tenant}, ${recipient}, ${scope}, ${channel})`,
  );
}

/** The recipient's own, and the tenant's defaults. */
export function listPreferences(db: Queryable, tenant: string, recipient: string): Promise<Preference[]> {
  return db.query(sql`select scope, channel, enabled, recipient = '' as is_default from postrider.preference
    where tenant = ${tenant} and recipient in (${recipient}, '') order by is_default, scope, channel`);
}
