import { emailOf, type event } from "../support/events.ts";
import { readKeys } from "../support/redis-keys.ts";
import type { Site } from "../support/site.ts";
import { readRows } from "../support/view.ts";

export async function report(site: Site, route: string, body: object) {
  const { status } = await site.visit(`/v1/reports/${route}`, { method: "POST", body: JSON.stringify(body) });
  if (status !== 204) throw new Error(`A report was answered with ${status}`);
}

export async function reportOn(site: Site, recipient: string, body: object) {
  const [{ id }] = await site.rowsOf(recipient);
  await report(site, "email/mail", { reportId: "first", deliveryId: id, ...body });
}

export async function sent(site: Site, ...events: ReturnType<typeof event>[]) {
  await site.publish(...events);
  for (const { to } of events) await site.reaches(to.id, "accepted");
}

/** The unsubscribe link that is the whole text of an offer. */
export const linkSentTo = (site: Site, name: string): string =>
  JSON.parse(site.providers.heard().find(({ to }) => to === emailOf(name))?.body ?? "").content.text;

/** The planner commits `queued` before it adds the job. */
export async function areJobsAdded({ sql, redisUrl }: Site) {
  const jobs = JSON.stringify(redisUrl ? await readKeys(redisUrl) : await sql`select id from postrider_queue.job`);
  return (await readRows(sql)).every(({ id, state }) => state !== "queued" || jobs.includes(id));
}
