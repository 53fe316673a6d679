import { defineConfig, defineNotification, smtp, webhook, z } from "postrider";

const payload = z.object({ v: z.string().default("hello") });
const email = { subject: "About {{ v }}", text: "It is {{ v }}", html: "<p>{{ v }}</p>" };

export const mailed = defineNotification({ id: "mailed", payload, channels: { email } });
export const hooked = defineNotification({ id: "hooked", payload, channels: { webhook: {} } });
export const both = defineNotification({ id: "both", payload, channels: { email, webhook: {} } });

const quick = { timeout: "10s", retry: { attempts: 3, baseDelay: "20ms", maxDelay: "50ms" } } as const;

/**
 * The fleet's default config. A config module exports one function of the receivers' URLs and the test's `options`.
 * Here, `options` may change a channel (`email`, `webhook`), its provider (`smtp`, `hook`), add `notifications` (plain
 * settings over those of `mailed`), or set anything else on the config.
 */
export default function config({ smtpUrl, httpUrl: _httpUrl, notifications = [], ...options }) {
  const { email: emailChannel, webhook: webhookChannel, smtp: smtpOptions, hook, ...rest } = options;
  return defineConfig({
    notifications: [mailed, hooked, both, ...notifications.map((it) => defineNotification({ ...mailed, ...it }))],
    channels: {
      email: {
        providers: [smtp({ url: smtpUrl, from: "shop@example.com", ...smtpOptions })],
        ...quick,
        ...emailChannel,
      },
      webhook: { providers: [webhook({ allowPrivateAddresses: true, ...hook })], ...quick, ...webhookChannel },
    },
    ...rest,
  });
}
