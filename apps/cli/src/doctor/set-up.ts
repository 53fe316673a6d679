import type { Settings } from "@postrider/core";
import { count } from "../output.ts";
import { fail, ok, type Verdict, warn } from "./finding.ts";

export function checkConfig({ notifications, channels }: Settings): Verdict {
  const unserved = [...notifications.values()].flatMap(({ id, channelOrder }) =>
    channelOrder.filter((channel) => !channels[channel]).map((channel) => `${id} on ${channel}`),
  );
  if (unserved.length > 0) {
    return fail(
      `There is no provider for ${unserved.join(", ")}, so those deliveries become dead letters.`,
      "Add a provider under `channels` in the config.",
    );
  }
  return ok(`${count(notifications.size, "notification")}, on ${Object.keys(channels).join(", ") || "no channel"}.`);
}

export function checkTokens(): Verdict {
  const { POSTRIDER_PUBLISH_TOKEN, POSTRIDER_ADMIN_TOKEN } = process.env;
  const fix = "Give each a random value of its own, as from `openssl rand -hex 32`.";
  if (POSTRIDER_ADMIN_TOKEN && POSTRIDER_ADMIN_TOKEN === POSTRIDER_PUBLISH_TOKEN)
    return fail("The publish and admin tokens are the same, so no role will start.", fix);
  const problems = Object.entries({ POSTRIDER_PUBLISH_TOKEN, POSTRIDER_ADMIN_TOKEN }).flatMap(([name, value]) => {
    if (!value) return [`${name} is not set, so its routes refuse everyone.`];
    return value.length < 16 ? [`${name} is short enough to guess.`] : [];
  });
  return problems.length > 0 ? warn(problems.join(" "), fix) : ok("Both are set.");
}
