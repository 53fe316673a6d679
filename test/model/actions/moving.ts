import { PEOPLE, type Person, type Tenant, type World, zoneOf } from "../world.ts";
import { action, person, yes } from "./action.ts";
import { store } from "./people.ts";
import { letPass } from "./publishing.ts";

/** The model's quiet hours do not change under a send. */
function mayMove({ specs, sends }: World, tenant: Tenant, who: Person): boolean {
  const mayBeQuiet = tenant.profiles.get(who)?.quietHours || specs.some(({ kind, channels }) => kind && channels.sms);
  return !mayBeQuiet || !sends.some((it) => it.tenant === tenant && it.person === who);
}

export const MOVING = {
  /** A person, or else the tenant, takes the other of the two zones. */
  move: action({
    weight: 3,
    may: { who: person, overnight: yes },
    async run(stage, { who, overnight }) {
      const { world, rig, tenant, say } = stage;
      // By chance alone, a move would hardly ever come between a day's time in one zone and in the other.
      if (overnight && tenant.schedule) await letPass(stage, "17h");
      if (who && !tenant.profiles.has(who)) return;
      if (!(who ? [who] : PEOPLE).every((id) => mayMove(world, tenant, id))) return;
      const timeZone = (who ? zoneOf(tenant, who) : tenant.timeZone) === "Asia/Tokyo" ? "UTC" : "Asia/Tokyo";
      say(`${who ? `${who} of ` : ""}${tenant.name} moves to ${timeZone}`);
      tenant.movedAt = world.now;
      if (who) return store(stage, who, { ...tenant.profiles.get(who), timeZone });
      await rig.harness.tenants.set({ id: tenant.id, timeZone });
      tenant.timeZone = timeZone;
    },
  }),
};
