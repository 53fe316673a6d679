import { type ProviderSettings, SECOND, storable } from "@postrider/core";
import { type Role, startLoop } from "@postrider/runtime";
import { type DueLookup, takeDueLookups } from "@postrider/store";
import { within } from "./call.ts";
import type { Station } from "./station.ts";

const BATCH = 10;

async function lookUp(
  station: Station,
  { adapter }: ProviderSettings,
  { claim, attempts, ...delivery }: DueLookup,
): Promise<void> {
  const id = delivery.deliveryId;
  const found = await within(
    station.channel.timeout,
    async (call) => adapter?.lookup?.(id, call),
    undefined,
    () => undefined,
  );
  if (!found) return;
  const reason = "found_by_lookup";
  const providerMessageId = found.providerMessageId && storable(found.providerMessageId, 256);
  const settled = await station.settle({
    id,
    claim,
    attempts,
    state: "accepted",
    reason,
    doubt: false,
    providerMessageId,
    calls: [],
  });
  if (settled?.was === "uncertain") station.runtime.emit("delivery.accepted", { ...delivery, reason });
}

/** Asks the providers that can be asked about uncertain deliveries. Finding nothing changes nothing. */
export function startLookups(station: Station): Role | undefined {
  const { db, log } = station.runtime;
  const providers = new Map(
    station.channel.providers.filter(({ adapter }) => adapter?.lookup).map((it) => [it.name, it]),
  );
  if (providers.size === 0) return undefined;
  return startLoop("lookups", log, async () => {
    const due = await takeDueLookups(db, station.channel.channel, [...providers.keys()], BATCH);
    await Promise.all(
      due.map((delivery) => lookUp(station, providers.get(delivery.provider) as ProviderSettings, delivery)),
    );
    return SECOND;
  });
}
