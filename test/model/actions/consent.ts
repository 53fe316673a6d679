import fc from "fast-check";
import { CHANNELS, nameOf, type Spec } from "../features.ts";
import { choose, chooseDefault, unsubscribe } from "../rules/choices.ts";
import type { Person, Scope } from "../world.ts";
import { action, expectAnswer, nth, person, pick, type Stage, yes } from "./action.ts";

/** A notification with no category is its own. */
const categoryOf = ({ category, id }: Spec): Scope => (category ? { category } : { notification: id });

const SCOPES = {
  everything: () => ({}),
  "the category of": categoryOf,
  notification: ({ id }) => ({ notification: id }),
  promotions: () => ({ kind: "promotional" }),
} satisfies Record<string, (spec: Spec) => Scope>;

const choice = {
  needs: { of: fc.constantFrom(...(Object.keys(SCOPES) as (keyof typeof SCOPES)[])) },
  may: { channel: fc.constantFrom(...CHANNELS), otherDefinition: yes },
};

function readScope({ world }: Stage, { of, channel, otherDefinition }: Record<string, unknown>) {
  const spec = world.specs.at(otherDefinition ? -1 : 0);
  const scope: Scope = { ...SCOPES[of as string](spec), ...(channel && { channel }) };
  const named = scope.category || scope.notification ? ` ${nameOf(spec)}` : "";
  return { scope, words: `${of}${named} on ${channel ?? "every channel"}` };
}

const choosing = (weight: number, enabled: boolean) =>
  action({
    weight,
    needs: { who: person, ...choice.needs },
    may: { ...choice.may, ...(enabled && { override: yes }) },
    async run(stage, { who, override, ...input }) {
      const { rig, tenant } = stage;
      const { scope, words } = readScope(stage, input);
      stage.say(
        `${who} of ${tenant.name} opts ${enabled ? "in to" : "out of"} ${words}${override ? ", with override" : ""}`,
      );
      const answer = await rig.harness.preferences.set({
        tenant: tenant.id,
        recipient: who,
        ...scope,
        enabled,
        override,
      });
      expectAnswer("preferences.set", answer, { enabled: choose(tenant, who, { scope, enabled, override }).enabled });
    },
  });

export const CONSENT = {
  optOut: choosing(4, false),
  optIn: choosing(3, true),

  turnOffByDefault: action({
    weight: 1,
    ...choice,
    async run(stage, input) {
      const { rig, tenant } = stage;
      const { scope, words } = readScope(stage, input);
      stage.say(`${tenant.name} turns off ${words} by default`);
      await rig.harness.preferences.setDefault({ tenant: tenant.id, ...scope, enabled: false });
      chooseDefault(tenant, { scope, enabled: false });
    },
  }),

  unsubscribe: action({
    weight: 6,
    may: { nth },
    async run({ world, rig, say }, { nth }) {
      const mail = pick(
        world.calls.filter((call) => call.unsubscribeUrl && call.answer === "accepted"),
        nth,
      );
      if (!mail) return;
      const tenant = world.tenants.find(({ id }) => id === mail.tenant);
      const spec = world.specs.find(({ id }) => id === mail.notification);
      const who = mail.recipient as Person;
      say(`${who} of ${tenant.name} unsubscribes by the link in ${nameOf(spec)}, which went to ${mail.address}`);
      expectAnswer("The link", await rig.post(mail.unsubscribeUrl), { statusCode: 200 });
      unsubscribe(tenant, who, categoryOf(spec), mail.address);
    },
  }),
};
