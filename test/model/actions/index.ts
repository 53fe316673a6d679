import type { Action } from "./action.ts";
import { CONSENT } from "./consent.ts";
import { GUARDING } from "./guarding.ts";
import { MOVING } from "./moving.ts";
import { PEOPLE_ACTIONS } from "./people.ts";
import { PROVIDER_ACTIONS } from "./providers.ts";
import { PUBLISHING } from "./publishing.ts";
import { REPAIRING } from "./repairing.ts";
import { SCHEDULING } from "./scheduling.ts";
import { STOPPING } from "./stopping.ts";

export const ACTIONS: Record<string, Action> = {
  ...PUBLISHING,
  ...CONSENT,
  ...PEOPLE_ACTIONS,
  ...PROVIDER_ACTIONS,
  ...STOPPING,
  ...REPAIRING,
  ...GUARDING,
  ...SCHEDULING,
  ...MOVING,
};
