import { until } from "../../../support/until.ts";
import { event, toEndpoints } from "../../support/events.ts";
import type { Site } from "../../support/site.ts";
import { areJobsAdded } from "../steps.ts";
import { writeConsent } from "./consent.ts";
import { writeEndpoints } from "./endpoints.ts";
import { writeFinishedWork } from "./finished.ts";
import { askEveryone } from "./observe.ts";
import { writeWaitingWork } from "./waiting.ts";

/** Both are tried, so that a test which finds one refused knows that the release took it. */
async function makeTokens(site: Site) {
  const recipientToken = await site.app("tokens/create", { recipient: "reader", expiresIn: "30d" });
  const portalLink = await site.app("tokens/create", { tenant: "acme", portal: true, expiresIn: "1d" });
  await site.withToken(recipientToken.token, "me/inbox/list");
  await site.withToken(portalLink.token, "portal/endpoints/list");
  return { recipientToken, portalLink };
}

/** With no worker, these stay in the queue. */
async function writeQueuedWork(site: Site, endpointId: string) {
  await site.app("recipients/set", { id: "chatting", slack: "https://slack.example.com/secret-path" });
  await site.publish(event("letter", "queued"), event("chat", { id: "chatting" }), toEndpoints("task-4"));
  for (const name of ["queued", "chatting"]) await site.reaches(name, "queued");
  await site.reaches(endpointId, "accepted", "accepted", "pending retrying", "queued");
  await until("every queued delivery has its job", () => areJobsAdded(site));
}

/** With no planner, these stay in the outbox, and only a marker of each kind stops the last three. */
async function writeUnplannedWork(site: Site) {
  await site.publish(
    ...["unplanned", "cancelled-by-key", "cancelled-by-recipient"].map((name) => event("letter", name)),
    event("letter", "cancelled-by-tenant", { tenant: "mistaken" }),
  );
  await site.app("cancel", { notification: "letter", idempotencyKey: "cancelled-by-key" });
  await site.cli("cancel", "--recipient", "cancelled-by-recipient", "--yes");
  await site.cli("cancel", "--tenant", "mistaken", "--waiting", "--yes");
}

export async function writeFormat2(site: Site) {
  const [planner, worker] = await Promise.all([site.start("planner"), site.start("worker"), site.start("ingest")]);
  const links = await writeConsent(site);
  const endpoints = await writeEndpoints(site);
  await writeFinishedWork(site);
  await writeWaitingWork(site);
  const tokens = await makeTokens(site);
  await worker.stop();
  await writeQueuedWork(site, endpoints.healthy.id);
  await planner.stop();
  await writeUnplannedWork(site);
  return { ...links, ...tokens, endpoints, ...(await askEveryone(site, endpoints)) };
}
