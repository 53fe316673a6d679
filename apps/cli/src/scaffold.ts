const config = `import { defineConfig, defineNotification, smtp, webhook, z } from "postrider";

export const orderShipped = defineNotification({
  id: "order_shipped",
  payload: z.object({ orderId: z.string() }),
  channels: {
    email: {
      subject: "Order {{ orderId }} is on its way",
      text: "Good news: order {{ orderId }} has left our warehouse.",
      html: "<p>Good news: order <strong>{{ orderId }}</strong> has left our warehouse.</p>",
    },
    webhook: {},
  },
});

export default defineConfig({
  notifications: [orderShipped],
  channels: {
    // \`postrider dev\` captures messages, and calls none of these.
    email: { providers: [smtp({ url: process.env.SMTP_URL ?? "smtp://127.0.0.1:2525", from: "shop@example.com" })] },
    webhook: { providers: [webhook()] },
  },
});
`;

const event = {
  notification: "order_shipped",
  idempotencyKey: "parcel-77:shipped",
  to: { id: "ana", email: "ana@example.com" },
  payload: { orderId: "A-1042" },
};

/** What `postrider init` writes, by file name. */
export const SCAFFOLD = { "postrider.config.ts": config, "events.jsonl": `${JSON.stringify(event)}\n` };
