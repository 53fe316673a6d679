import { defineConfig, defineNotification, smtp, webhook, z } from "postrider";

const payload = z.object({ text: z.string().default("Hello") });
const email = { subject: "Hello", text: "{{ text }}" };

export default function config({ smtpUrl, sandbox }) {
  return defineConfig({
    sandbox,
    publicUrl: "https://notify.example.com",
    tenantProviders: { allowPrivateAddresses: true },
    notifications: [
      defineNotification({ id: "receipt", payload, channels: { email } }),
      defineNotification({
        id: "payslip",
        payload,
        sensitive: true,
        channels: { email, inbox: { title: "{{ text }}" } },
      }),
      defineNotification({ id: "hook", payload, channels: { webhook: {} } }),
    ],
    channels: {
      email: { providers: [smtp({ url: smtpUrl, from: "shop@example.com" })], retry: { baseDelay: "1h" } },
      webhook: { providers: [webhook({ allowPrivateAddresses: true })] },
    },
  });
}
