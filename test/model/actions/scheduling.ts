import fc from "fast-check";
import { nameOf } from "../features.ts";
import { campaignOf } from "../rules/campaigns.ts";
import { plan } from "../rules/planning.ts";
import { replaceEarlier } from "../rules/replacing.ts";
import { CATCH_UP, listOwed } from "../rules/schedules.ts";
import { Violation } from "../run/story.ts";
import { PEOPLE, type Person, type Tenant } from "../world.ts";
import { action, expectAnswer, type Stage, yes } from "./action.ts";
import { checkListed } from "./people.ts";

/** Notes what the schedules have just published. Of one that is late after a move, the model reads when it came. */
export async function noteOccurrences({ world, rig, count }: Stage): Promise<void> {
  for (const event of listOwed(world)) {
    const { tenant, key } = event;
    const [who] = event.to as Person[];
    if (event.sendAt < world.now) {
      const rows = await rig.readRows();
      const hasCome = rows.some((it) => it.tenant === tenant.id && it.key === key && it.recipient === who);
      if (!hasCome && world.now < tenant.movedAt + CATCH_UP.within) continue;
      if (!hasCome) throw new Violation(`${who} of ${tenant.name} never got ${key}`);
    }
    count(event.sendAt < world.now ? "occurrence after a move" : "occurrence on time");
    replaceEarlier(world, event);
    world.events.push(event);
    campaignOf(event);
    plan(world, event, who);
  }
}

async function remove({ rig, say }: Stage, tenant: Tenant): Promise<void> {
  if (!tenant.schedule) return;
  say(`${tenant.name} removes its schedule`);
  const answer = await rig.harness.schedules.remove({ tenant: tenant.id, id: tenant.schedule.id });
  expectAnswer("schedules.remove", answer, { removed: true });
  tenant.schedule = undefined;
}

/** Weeks of occurrences would take minutes to play. */
export async function removeSchedules(stage: Stage): Promise<void> {
  for (const tenant of stage.world.tenants) await remove(stage, tenant);
}

export const SCHEDULING = {
  setSchedule: action({
    weight: 5,
    may: {
      to: fc.subarray(PEOPLE, { minLength: 1 }),
      at: fc.constantFrom("13:15", "21:45"),
      otherDefinition: yes,
      otherPayload: yes,
    },
    async run(stage, { to, at = "12:45", otherDefinition, otherPayload }) {
      const { world, rig, tenant, say } = stage;
      const before = tenant.schedule;
      const spec = before?.spec ?? world.specs.at(otherDefinition ? -1 : 0);
      const [id, tag] = [nameOf(spec), otherPayload ? "s2" : "s1"];
      say(`${tenant.name} schedules ${id} (${tag}) for ${to ?? "the topic"} at ${at}`);
      const storing = rig.harness.schedules.set({
        ...{ tenant: tenant.id, id, notification: spec.id, at, payload: { tag, group: "a" } },
        ...(to ? { to } : { topic: "all" }),
      });
      // The next day's occurrence would replace each message before it was due.
      if (!spec.digest && Object.values(spec.channels).some(({ delay }) => delay === "1d"))
        return expectAnswer("schedules.set", await storing.catch(({ code }) => ({ code })), { code: "invalid_input" });
      await storing;
      const isSame = before?.at === at && !before.members === !to;
      const members = to && new Map(to.map((who) => [who, before?.members?.get(who) ?? world.now]));
      tenant.schedule = { id, spec, at, tag, members, since: isSame ? before.since : world.now };
      await checkListed(stage);
    },
  }),

  removeSchedule: action({ weight: 1, run: (stage) => remove(stage, stage.tenant) }),
};
