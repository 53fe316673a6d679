import { sql } from "drizzle-orm";
import type { Queryable } from "./db.ts";
import { recordset } from "./recordset.ts";

export type NoteKind =
  "repeated" | "revived" | "fell_back" | "reported" | "replayed" | "discarded" | "resent" | "marked_sent";

export interface Note {
  sendId: string;
  deliveryId?: string;
  kind: NoteKind;
  at: number;
  detail?: string | undefined;
}

const notes = recordset<Note>({ sendId: "uuid", deliveryId: "uuid", kind: "text", at: "time", detail: "text" });

export async function addNotes(db: Queryable, added: readonly Note[]): Promise<void> {
  if (added.length === 0) return;
  // The lock keeps a note from outliving a send that retention is removing, since nothing would ever find it again.
  await db.query(sql`insert into postrider.note (send_id, delivery_id, kind, at, detail) select n.* from ${notes(added)} n
    cross join lateral (select from postrider.send where id = n.send_id for key share) still_there`);
}
