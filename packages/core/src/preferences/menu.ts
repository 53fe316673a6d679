import type { Channel } from "../channels/index.ts";
import type { Label } from "../definitions/label.ts";
import type { Settings } from "../definitions/settings.ts";
import type { Choosable } from "../policy/permission.ts";

export interface MenuItem extends Choosable {
  label?: Label | undefined;
  channels: Channel[];
}

/** What a config offers recipients to choose from. It is plain data, so that planners can store it for clients with no config. */
export interface Menu extends Pick<Settings, "categories" | "preferenceWording" | "defaultLocale"> {
  notifications: MenuItem[];
}

export function menuOf({ notifications, categories, preferenceWording, defaultLocale }: Settings): Menu {
  const items = [...notifications.values()].map(({ id, category, kind, required, isCode, label, channelOrder }) => {
    return { id, category, kind, required, isCode, label, channels: channelOrder };
  });
  return { notifications: items, categories, preferenceWording, defaultLocale };
}
