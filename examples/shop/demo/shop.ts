import { setTimeout } from "node:timers/promises";
import { PostriderError, readConfig, type Settings } from "@postrider/core";
import { serve } from "@postrider/fleet/wiring";
import type { Context } from "@postrider/operations";
import { type Db, type DeliveryView, listDeliveries, only } from "@postrider/store";
import { openEmbeddedStores } from "@postrider/testing";
import { sql } from "drizzle-orm";
import { pino } from "pino";
import { type Provider, smtp, webhook } from "postrider";
import config, { from } from "../postrider.config.ts";
import type { Receivers } from "./receivers.ts";

export type Delivery = DeliveryView;

export interface Shop extends Context {
  db: Db;
  /** Waits until nothing is left but what is held for later, and returns every delivery. */
  settle(): Promise<Delivery[]>;
}

/** The shop's notifications on the real adapters. Whatever addresses an event names, only the receivers are called. */
export function settingsFor({ smtpUrl, httpUrl }: Receivers): Settings {
  const real = webhook({ allowPrivateAddresses: true });
  const rerouted: Provider<"webhook"> = {
    ...real,
    send: (message, call) => real.send({ ...message, to: { ...message.to, url: httpUrl } }, call),
  };
  const retry = { baseDelay: "200ms" } as const;
  return readConfig({
    ...config,
    channels: {
      email: { providers: [smtp({ url: smtpUrl, from })], retry },
      webhook: { providers: [rerouted], retry },
    },
  });
}

const STALL_MS = 30_000;

const WORK_LEFT = sql`select ((select count(*) from postrider.outbox) * 1e6 + count(*))::float8 as left
  from postrider.deliveries where state in ('queued', 'sending')
    or state = 'pending' and coalesce(reason, '') not in ('scheduled', 'quiet_hours', 'collecting')`;

/** A planner and the workers, on the embedded store. */
export async function openShop(settings: Settings): Promise<Shop> {
  const log = pino({ level: "silent" });
  const stores = await openEmbeddedStores(log);
  await serve(settings, stores, { planner: true, workers: Object.values(settings.channels) }, log);
  const { db } = stores;

  async function settle(): Promise<Delivery[]> {
    for (let before = -1, movedAt = 0; before !== 0; await setTimeout(50)) {
      const { left } = await only(db.run<{ left: number }>(WORK_LEFT));
      if (left !== before) [before, movedAt] = [left, performance.now()];
      if (performance.now() - movedAt > STALL_MS) throw new PostriderError("not_ready", "The pipeline has stalled.");
    }
    return (await listDeliveries(db)).map(({ view }) => view);
  }
  return { db, settings, actor: "the demo", caller: "operator", emit() {}, settle };
}
