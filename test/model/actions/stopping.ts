import { isDeepStrictEqual } from "node:util";
import { nameOf } from "../features.ts";
import { campaignOf } from "../rules/campaigns.ts";
import { isPromptRepeat } from "../rules/providers.ts";
import { hasReason, isIn, isInDoubt, isKnownSent, isOpen, isPending } from "../rules/states.ts";
import { type Delivery, deliveriesOf, isUnder, type Pause, PEOPLE } from "../world.ts";
import { action, expectAnswer, nth, outwardChannel, person, pick, type Stage, yes } from "./action.ts";
import { advance } from "./publishing.ts";

/** The delivery that takes it to the provider, which for a digest's item is the digest's. */
const carrierOf = (delivery: Delivery): Delivery =>
  hasReason(delivery, "digested")
    ? delivery.send.digest.deliveries.find(({ channel }) => channel === delivery.channel)
    : delivery;

/** An item cannot be taken out of a message that a provider may have. */
const hasLeft = (delivery: Delivery): boolean =>
  hasReason(delivery, "digested") && (isKnownSent(carrierOf(delivery)) || isInDoubt(carrierOf(delivery)));

/** Checks, and returns how many of these the cancel took out of the line. A fallback was never in it. */
async function countStopped({ check }: Stage, covered: Delivery[]): Promise<number> {
  const waited = covered.filter((it) => isOpen(it) && !hasReason(it, "standby"));
  await check();
  return waited.filter((it) => isIn(it, "skipped") && hasReason(it, "cancelled")).length;
}

const describePause = ({ channel, notification, provider }: Pause): string =>
  [channel, notification?.[0], provider].filter(Boolean).join(" and ") || "everything";

export async function resume({ rig, world }: Stage, tenant: Stage["tenant"], pause: Pause): Promise<void> {
  const { lifted } = await rig.operate("resume", { tenant: tenant.id, ...pause });
  expectAnswer("resume", { lifted: lifted.length }, { lifted: 1 });
  tenant.pauses = tenant.pauses.filter((other) => other !== pause);
  tenant.resumedAt = world.now;
}

export const STOPPING = {
  pause: action({
    weight: 4,
    may: { channel: outwardChannel, oneDefinition: yes, provider: yes },
    async run({ world, rig, tenant, say }, { channel, oneDefinition, provider }) {
      const [spec] = world.specs;
      const pause: Pause = provider ? { provider: "primary" } : { ...(channel && { channel }) };
      if (oneDefinition && !provider && (!channel || spec.channels[channel])) pause.notification = spec.id;
      if (tenant.pauses.some((other) => isDeepStrictEqual(other, pause))) return;
      say(`pause ${describePause(pause)} for ${tenant.name}`);
      await rig.operate("pause", { tenant: tenant.id, ...pause });
      tenant.pauses.push(pause);
    },
  }),

  resume: action({
    weight: 5,
    may: { nth },
    run(stage, { nth }) {
      const pause = pick(
        stage.tenant.pauses.filter(({ key }) => !key),
        nth,
      );
      if (!pause) return;
      stage.say(`resume ${describePause(pause)} for ${stage.tenant.name}`);
      return resume(stage, stage.tenant, pause);
    },
  }),

  cancel: action({
    weight: 4,
    may: { nth },
    async run(stage, { nth }) {
      const { world, rig } = stage;
      const event = pick(world.events, nth);
      if (!event) return;
      const { tenant, spec, key } = event;
      stage.say(`cancel ${nameOf(spec)} ${key} of ${tenant.name}`);
      const answer = await rig.harness.cancel({ tenant: tenant.id, notification: spec.id, idempotencyKey: key });
      const covered = deliveriesOf(world).filter(({ send }) => isUnder(event, send));
      for (const delivery of covered) delivery.cancelled = hasLeft(delivery) ? (delivery.cancelled ?? "maybe") : "yes";
      const wasStopped =
        world.cancelledKeys.some((it) => it.event === event) || event.stoppedFor.size === PEOPLE.length;
      world.cancelledKeys.push({ event, at: world.now });
      // Nothing is left for its brake or its canary to hold.
      const { brake, canary } = campaignOf(event);
      if (brake) brake.isResumed = true;
      if (canary?.isOpen) canary.liftedAt = world.now;
      const stopped = await countStopped(stage, covered);
      const carriers = covered.map(carrierOf);
      expectAnswer("cancel", answer, {
        stopped,
        ...(!wasStopped && { unplanned: event.unplanned ? 1 : 0 }),
        alreadySent: carriers.filter(isKnownSent).length,
        inDoubt: carriers.filter((it) => isIn(it, "uncertain") || (isPending(it) && isPromptRepeat(it, world.now)))
          .length,
      });
    },
  }),

  /** An operator's cancel with no key, of one person or one notification. Later events are sent. */
  stop: action({
    weight: 3,
    may: { who: person },
    async run(stage, { who }) {
      const { world, rig, tenant } = stage;
      const [spec] = world.specs;
      stage.say(`an operator cancels all that waits ${who ? `for ${who}` : `of ${nameOf(spec)}`} in ${tenant.name}`);
      const selection = { tenant: tenant.id, ...(who ? { recipient: who } : { notification: spec.id, waiting: true }) };
      let answer = await rig.operate("cancel/run", selection);
      while (answer.cursor) answer = await rig.operate("cancel/run", { ...selection, cursor: answer.cursor });
      const covered = deliveriesOf(world).filter(
        ({ send }) => send.tenant === tenant && (who ? send.person === who : send.spec === spec),
      );
      for (const delivery of covered) {
        const waits = isPending(delivery) || hasReason(delivery, "standby");
        // What has already failed is not counted, so a replay still sends it.
        if (!isIn(carrierOf(delivery), "dead", "uncertain"))
          delivery.cancelled = waits ? "yes" : (delivery.cancelled ?? "maybe");
      }
      for (const event of world.events.filter(
        (it) => it.unplanned && it.tenant === tenant && (who || it.spec === spec),
      ))
        for (const id of who ? [who] : PEOPLE) event.stoppedFor.add(id);
      // A digest is counted by its items.
      expectAnswer("cancel/run", answer, {
        stopped: await countStopped(
          stage,
          covered.filter((it) => !it.send.items),
        ),
      });
      // A later event is told from an earlier one by its time, and the harness's clock stands still.
      await advance(stage, 1000);
    },
  }),
};
