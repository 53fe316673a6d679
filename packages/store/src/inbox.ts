import type { Message } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "./db.ts";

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
