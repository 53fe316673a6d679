import { defineConfig, defineNotification, slack, smtp, webhook, z } from "postrider";

const channels = { email: { subject: "Hi", text: "Hi" }, slack: { text: "Hi" }, webhook: {} };

export default function config({ smtpUrl, limit }) {
  return defineConfig({
    notifications: [defineNotification({ id: "everywhere", payload: z.object({}), channels })],
    channels: {
      email: { providers: [smtp({ url: smtpUrl, from: "shop@example.com", rateLimit: limit })] },
      slack: { providers: [slack({ allowPrivateAddresses: true })], tenantRateLimit: limit },
      webhook: { providers: [webhook({ allowPrivateAddresses: true })] },
    },
  });
}
