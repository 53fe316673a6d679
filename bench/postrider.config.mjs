import { defineConfig, defineNotification, smtp, webhook, z } from "postrider";

const { smtpUrl = "smtp://127.0.0.1:2525", concurrency = 200, perSecond } = JSON.parse(process.env.BENCH ?? "{}");
const payload = z.object({ orderId: z.string(), total: z.number() });

export const receipt = defineNotification({ id: "receipt", payload, channels: { webhook: {} } });
export const loginCode = defineNotification({ id: "login_code", payload, urgent: true, channels: { webhook: {} } });
const campaign = defineNotification({ id: "campaign", payload, kind: "promotional", channels: { webhook: {} } });
const letter = defineNotification({
  id: "letter",
  payload,
  channels: {
    email: {
      subject: "Your receipt for order {{ orderId }}",
      text: "Thank you. Order {{ orderId }} came to {{ total }}.",
      html: "<p>Thank you. Order <b>{{ orderId }}</b> came to {{ total }}.</p>",
    },
  },
});

export default defineConfig({
  notifications: [receipt, loginCode, campaign, letter],
  channels: {
    email: { concurrency, providers: [smtp({ url: smtpUrl, from: "shop@example.com" })] },
    webhook: {
      concurrency,
      providers: [webhook({ allowPrivateAddresses: true, rateLimit: perSecond && { max: perSecond, per: "1s" } })],
    },
  },
});
