// The Compose fleet's config. Replace it with your own, and keep one worker for each of its channels.
import { defineConfig, defineNotification, smtp, webhook, z } from "postrider";

const welcome = defineNotification({
  id: "welcome",
  payload: z.object({ plan: z.string() }),
  channels: {
    email: { subject: "Welcome", text: "You are on the {{ plan }} plan." },
    webhook: {},
  },
});

export default defineConfig({
  notifications: [welcome],
  channels: {
    email: { providers: [smtp({ url: process.env.SMTP_URL ?? "smtp://mail:1025", from: "hello@example.com" })] },
    webhook: { providers: [webhook()] },
  },
});
