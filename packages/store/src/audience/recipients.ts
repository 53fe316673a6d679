import { ADDRESS_FIELD, hashesByChannel, type Profile, type RawProfile, type TenantSettings } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { array, jsonb } from "../fragments.ts";
import { recordset } from "../recordset.ts";

/** A null field is cleared, and a missing one is kept. */
export type ProfilePatch = { id: string } & { [Field in keyof Profile]?: Profile[Field] | null };

const rows = recordset<{ id: string; profile: object; hashes: object }>({
  id: "text",
  profile: "jsonb",
  hashes: "jsonb",
});

function split(patch: object): { kept: RawProfile; touched: string[] } {
  const given = Object.entries(patch).filter(([, value]) => value !== undefined);
  return {
    kept: Object.fromEntries(given.filter(([, value]) => value !== null)),
    touched: given.map(([name]) => name),
  };
}

/** Merges in the statement, so that concurrent changes to different fields both persist. */
export async function upsertRecipients(db: Queryable, tenant: string, patches: readonly ProfilePatch[]): Promise<void> {
  const merged = new Map<string, object>();
  for (const { id, ...patch } of patches) merged.set(id, { ...merged.get(id), ...patch });
  const changes = [...merged].map(([id, patch]) => ({ id, ...split(patch) }));
  const channelsOf = (touched: string[]): string[] =>
    Object.entries(ADDRESS_FIELD).flatMap(([channel, field]) => (touched.includes(field) ? [channel] : []));
  // A channel and its field have the same name but for SMS, so one list serves for both columns.
  const replaced = Object.fromEntries(changes.map(({ id, touched }) => [id, [...touched, ...channelsOf(touched)]]));
  const stored = changes.map(({ id, kept }) => ({ id, profile: kept, hashes: hashesByChannel(kept) }));
  // A reinstalled app can be given its old token, so storing a device says that it is alive.
  const devices = stored.flatMap(({ hashes }) => hashes.push ?? []);
  await db.query(sql`
    with replaced as (select ${jsonb(replaced)} as names), revived as (
      delete from postrider.suppression where hash = any (${array(devices, "text")}) and reason = 'invalid'
    )
    insert into postrider.recipient as r (tenant, id, profile, hashes)
    select ${tenant}::text, * from ${rows(stored)} given order by id
    on conflict (tenant, id) do update set (profile, hashes) = (
      select (r.profile - names) || excluded.profile, (r.hashes - names) || excluded.hashes
      from (select array(select jsonb_array_elements_text(names -> excluded.id)) as names from replaced) own)`);
}

export interface StoredRecipient {
  profile: RawProfile;
  hashes: Record<string, string[]>;
}

export async function findRecipient(
  db: Queryable,
  tenant: string,
  id: string,
  { lock = false } = {},
): Promise<StoredRecipient | undefined> {
  const [found] = await db.query<{ json: string }>(sql`
    select json_build_object('profile', profile, 'hashes', hashes)::text as json
    from postrider.recipient where tenant = ${tenant} and id = ${id} ${sql.raw(lock ? "for update" : "")}`);
  return found && JSON.parse(found.json);
}

export async function upsertTenant(
  db: Queryable,
  id: string,
  patch: { [Field in keyof TenantSettings]?: TenantSettings[Field] | null },
): Promise<void> {
  const { kept, touched } = split(patch);
  await db.query(sql`
    insert into postrider.tenant as t (id, settings) values (${id}, ${jsonb(kept)})
    on conflict (id) do update set settings = (t.settings - array(select jsonb_array_elements_text(${jsonb(touched)}))) || excluded.settings`);
}

export async function findTenant(db: Queryable, id: string): Promise<TenantSettings | undefined> {
  const [found] = await db.query<{ json: string }>(
    sql`select settings::text as json from postrider.tenant where id = ${id}`,
  );
  return found && JSON.parse(found.json);
}
