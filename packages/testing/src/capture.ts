import {
  type Card,
  type Channel,
  type EmailContent,
  type Message,
  type Outcome,
  type Provider,
  type Settings,
  withEveryChannel,
} from "@postrider/core";
import { addInboxItem, findDelivery, type Queryable } from "@postrider/store";

/** A message as its provider would have got it. Which content fields it has depends on its channel. */
export interface SentMessage extends Partial<EmailContent>, Card {
  /** The delivery's id. */
  id: string;
  channel: Channel;
  provider: string;
  tenant: string;
  notification: string;
  idempotencyKey: string;
  recipient: string;
  locale: string | null;
  /** An email address, a phone number, a URL or a device. A webhook's secret is left out. */
  to: unknown;
  /** A webhook's JSON, parsed. */
  body?: unknown;
}

/** Stands in for a provider's answer. Returning nothing accepts the message. */
export type Respond = (message: SentMessage) => Outcome | undefined;

async function describe(
  db: Queryable,
  channel: Channel,
  provider: string,
  { id, tenant, notification, to, content }: Message,
): Promise<SentMessage> {
  const { idempotencyKey = "", recipient = "", locale = null } = (await findDelivery(db, id)) ?? {};
  const sent = { id, channel, provider, tenant, notification, idempotencyKey, recipient, locale };
  if ("body" in content) return { ...sent, to: (to as { url: string }).url, body: JSON.parse(content.body) };
  return { ...sent, to, ...content };
}

/** The same settings with every provider replaced, so that nothing leaves the machine. The inbox is still written. */
export function capturing(settings: Settings, db: Queryable, respond: Respond): Settings {
  const channels = Object.values(withEveryChannel(settings).channels).map((options) => {
    const { channel } = options;
    const providers = options.providers.map((real) => {
      const adapter: Provider = {
        name: real.name,
        channel,
        serves: (address) => real.adapter?.serves?.(address) ?? true,
        async send(message) {
          const outcome = respond(await describe(db, channel, real.name, message)) ?? { kind: "accepted" };
          if (channel === "inbox" && outcome.kind === "accepted") await addInboxItem(db, message as Message<"inbox">);
          return outcome;
        },
      };
      return { ...real, adapter, rateLimit: undefined };
    });
    return [channel, { ...options, providers, tenantRateLimit: undefined }] as const;
  });
  return { ...settings, channels: Object.fromEntries(channels) };
}
