import { endpointOf, toEndpoints } from "../../support/events.ts";
import type { ObservedInFormat2 } from "../../support/observed.ts";
import type { Site } from "../../support/site.ts";

const tenant = "acme";

/** Three endpoints that all took `task-1`, and then went their own ways. */
export async function writeEndpoints(site: Site): Promise<ObservedInFormat2["endpoints"]> {
  const create = (name: string, more = {}) =>
    site.app("endpoints/create", { tenant, url: endpointOf(name).url, events: ["task.*"], ...more });
  const healthy = await create("healthy", {
    description: "Production",
    headers: { Authorization: "Bearer the-customers-token", "X-Team": "billing" },
    rateLimit: { max: 10, per: "1s" },
  });
  const [disabled, removed] = [await create("disabled"), await create("removed")];
  await site.publish(toEndpoints("task-1"));
  for (const { id } of [healthy, disabled, removed]) await site.reaches(id, "accepted");

  site.providers.answer(endpointOf("disabled").url, 410);
  site.providers.answer(endpointOf("removed").url, 503);
  await site.publish(toEndpoints("task-2"));
  await site.reaches(healthy.id, "accepted", "accepted");
  await site.reaches(disabled.id, "accepted", "dead invalid_recipient");
  await site.reaches(removed.id, "accepted", "pending retrying");
  await site.app("endpoints/remove", { tenant, id: removed.id });

  const rotated = await site.app("endpoints/rotate-secret", { tenant, id: healthy.id, overlap: "1d" });
  site.providers.answer(endpointOf("healthy").url, 503);
  await site.publish(toEndpoints("task-3"));
  await site.reaches(healthy.id, "accepted", "accepted", "pending retrying");
  await site.reaches(disabled.id, "accepted", "dead invalid_recipient", "dead invalid_recipient");
  return {
    healthy: { id: healthy.id, secrets: [rotated.secret, healthy.secret] },
    disabled: { id: disabled.id, secrets: [disabled.secret] },
    removed: { id: removed.id, secrets: [removed.secret] },
  };
}
