import type { Message } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { all, array, iso } from "../fragments.ts";

/** Adds nothing twice, and nothing for a recipient who was erased during the send. */
export async function addInboxItem(
  db: Queryable,
  { id, tenant, notification, to, content }: Message<"inbox">,
): Promise<void> {
  await db.query(sql`
    insert into postrider.inbox_item (id, tenant, recipient, notification, title, text, url)
    select id, ${tenant}, ${to}, ${notification}, ${content.title ?? null}, ${content.text ?? null}, ${content.url ?? null}
    from (select id from postrider.delivery where id = ${id} for key share) still_there
    on conflict do nothing`);
}

export interface InboxOwner {
  tenant: string;
  recipient: string;
}

export interface InboxItem {
  id: string;
  notification: string;
  title: string | null;
  text: string | null;
  url: string | null;
  createdAt: string;
  readAt: string | null;
  archivedAt: string | null;
}

export type InboxShelf = "inbox" | "unread" | "archived";

function onShelf({ tenant, recipient }: InboxOwner, shelf?: InboxShelf): SQL {
  return all(
    sql`tenant = ${tenant} and recipient = ${recipient}`,
    shelf && (shelf === "archived" ? sql`archived_at is not null` : sql`archived_at is null`),
    shelf === "unread" && sql`read_at is null`,
  );
}

/** Newest first. `before` is the last item of a page. */
export function listInbox(
  db: Queryable,
  owner: InboxOwner,
  shelf: InboxShelf,
  limit: number,
  before?: Pick<InboxItem, "createdAt" | "id">,
): Promise<InboxItem[]> {
  return db.query(sql`
    select id, notification, title, text, url, ${iso("created_at")} as created_at, ${iso("read_at")} as read_at, ${iso("archived_at")} as archived_at
    from postrider.inbox_item i
    where ${all(onShelf(owner, shelf), before && sql`(i.created_at, id) < (${before.createdAt}::text::timestamptz, ${before.id}::text::uuid)`)}
    order by i.created_at desc, id desc limit ${limit}`);
}

export async function countUnread(db: Queryable, owner: InboxOwner): Promise<number> {
  return (
    await queryOne<{ count: number }>(
      db,
      sql`select count(*)::integer from postrider.inbox_item where ${onShelf(owner, "unread")}`,
    )
  ).count;
}

/** With no ids, stamps all of the owner's items. Returns how many changed. */
export async function stampInboxItems(
  db: Queryable,
  owner: InboxOwner,
  stamp: "read_at" | "archived_at",
  ids?: readonly string[],
): Promise<number> {
  const column = sql.identifier(stamp);
  const { count } = await queryOne<{ count: number }>(
    db,
    sql`with stamped as (update postrider.inbox_item set ${column} = postrider.now()
      where ${all(onShelf(owner), sql`${column} is null`, ids && sql`id = any (${array(ids, "uuid")})`)} returning 1)
    select count(*)::integer from stamped`,
  );
  return count;
}
