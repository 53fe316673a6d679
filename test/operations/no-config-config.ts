import { defineConfig, defineNotification, z } from "postrider";

export const notice = defineNotification({
  id: "notice",
  category: "social",
  payload: z.object({ count: z.number().default(1) }),
  channels: { inbox: { title: "Hello" } },
});

export default () => defineConfig({ requireTenant: true, notifications: [notice] });
