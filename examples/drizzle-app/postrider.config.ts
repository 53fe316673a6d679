import { defineConfig, smtp } from "postrider";
import { payoutSent } from "./notifications.ts";

export default defineConfig({
  notifications: [payoutSent],
  channels: {
    email: { providers: [smtp({ url: process.env.SMTP_URL ?? "smtp://127.0.0.1:2525", from: "payouts@example.com" })] },
  },
});
