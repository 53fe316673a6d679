import { defineConfig, resend, smtp, webhook } from "postrider";
import { notificationsOf } from "./notifications.mjs";

const { NAME, RELEASE, HTTP_URL, SMTP_URL, TIMEOUT_MS } = process.env;
const from = "fleet@example.com";
const tuning = {
  timeout: `${TIMEOUT_MS}ms`,
  retry: { attempts: 12, baseDelay: "250ms", maxDelay: "1s" },
};

export default defineConfig({
  notifications: Object.values(notificationsOf(Number(RELEASE))),
  channels: {
    email: {
      ...tuning,
      // The name tells the receivers which process is calling.
      providers: [smtp({ url: SMTP_URL, from, clientName: NAME }), resend({ apiKey: NAME, from, baseUrl: HTTP_URL })],
    },
    webhook: { ...tuning, providers: [webhook({ allowPrivateAddresses: true })] },
  },
});
