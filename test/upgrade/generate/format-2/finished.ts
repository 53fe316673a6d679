import { emailOf, event, keyed } from "../../support/events.ts";
import { REJECTED } from "../../support/providers.ts";
import type { Site } from "../../support/site.ts";

async function inbox(site: Site) {
  await site.publish(...["read", "archived", "unread"].map((key) => event("notice", { id: "reader" }, keyed(key))));
  await site.reaches("reader", "accepted", "accepted", "accepted");
  const idOf = async (key: string) => (await site.rowsOf("reader")).find((it) => it.idempotency_key === key)?.id;
  await site.app("inbox/mark-read", { recipient: "reader", ids: [await idOf("read")] });
  await site.app("inbox/archive", { recipient: "reader", ids: [await idOf("archived")] });
  await site.publish(
    event("payslip", { id: "reader" }, { idempotencyKey: "payslip", payload: { v: "secret-salary" } }),
  );
  await site.reaches("reader", "accepted", "accepted", "accepted", "accepted");
}

async function failures(site: Site) {
  for (const name of ["dead", "dead-reset"]) site.providers.answer(emailOf(name), REJECTED);
  site.providers.answer(emailOf("uncertain"), { kind: "unknown", code: "timeout", isolated: true });
  await site.publish(
    event("letter", "dead"),
    event("reset", "dead-reset", { payload: { v: "secret-of-the-dead-letter" } }),
    event("letter", "uncertain"),
    event("letter", "invalid", { payload: { v: 7 } }),
  );
  for (const name of ["dead", "dead-reset"]) await site.reaches(name, "dead rejected");
  await site.reaches("uncertain", "uncertain unknown_outcome");
  await site.reaches("invalid", "dead invalid_payload");
}

/** Work that has ended in one way or another. */
export async function writeFinishedWork(site: Site) {
  for (const write of [inbox, failures]) await write(site);
}
