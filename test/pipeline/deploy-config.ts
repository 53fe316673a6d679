import { defineNotification, z } from "postrider";
import base, { mailed } from "../support/config.ts";

/** The next release adds a notification, and renames a field of `mailed`. */
const next = [
  defineNotification({ ...mailed, id: "added" }),
  defineNotification({
    id: "mailed",
    version: 2,
    payload: z.object({ name: z.coerce.string() }),
    upgrade: ({ v }) => ({ name: v }),
    channels: { email: { subject: "Now about {{ name }}", text: "…" } },
  }),
];

export default function config({ release, ...options }) {
  return { ...base(options), notifications: release === "next" ? next : [mailed] };
}
