import { nameSchema, recipientIdSchema } from "@postrider/core";
import { countUnread, listInbox, stampInboxItems, withoutSensitiveContent } from "@postrider/store";
import { z } from "zod";
import { seesSecrets } from "./callers.ts";
import { BAD_CURSOR, limit, operation, page, tenant } from "./operation.ts";

const selection = z.strictObject({
  tenant,
  recipient: recipientIdSchema,
  notification: nameSchema.optional(),
  category: nameSchema.optional(),
});
const itemIds = z.union([z.literal("all"), z.array(z.guid()).max(1000)], 'must be a list of ids, or "all"');
const shelf = z.enum(["inbox", "unread", "archived"]).default("inbox");

const cursor = z
  .string()
  .transform((text) => text.split("_"))
  .pipe(z.tuple([z.iso.datetime(BAD_CURSOR), z.guid(BAD_CURSOR)], BAD_CURSOR))
  .transform(([createdAt, id]) => ({ createdAt, id }));

function stamping<Name extends string>(name: Name, summary: string, action: string, column: "readAt" | "archivedAt") {
  return operation({
    name,
    summary,
    method: "POST",
    audience: "application",
    audit: { action },
    input: selection.extend({ ids: itemIds }),
    run: async ({ db }, { ids, ...whose }) => ({
      changed: await stampInboxItems(db, whose, column, ids === "all" ? undefined : ids),
    }),
  });
}

export const inbox = {
  list: operation({
    name: "inbox/list",
    summary: "Lists a recipient's inbox, newest first",
    method: "GET",
    audience: "application",
    input: selection.extend({ show: shelf, limit, cursor: cursor.optional() }),
    async run(context, { show, limit, cursor, ...whose }) {
      const { db } = context;
      const items = await listInbox(db, whose, show, limit + 1, cursor);
      const shown = seesSecrets(context) ? items : await withoutSensitiveContent(db, items);
      return page(shown, limit, (last) => `${last.createdAt}_${last.id}`);
    },
  }),
  unreadCount: operation({
    name: "inbox/unread-count",
    summary: "Counts the items that are neither read nor archived",
    method: "GET",
    audience: "application",
    input: selection,
    run: async ({ db }, whose) => ({ unread: await countUnread(db, whose) }),
  }),
  markRead: stamping("inbox/mark-read", "Marks items as read", "marked inbox items read", "readAt"),
  archive: stamping("inbox/archive", "Moves items out of the inbox", "archived inbox items", "archivedAt"),
};
