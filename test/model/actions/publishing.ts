import fc from "fast-check";
import { nameOf } from "../features.ts";
import { campaignOf, canaryWait, SAMPLE_SIZE } from "../rules/campaigns.ts";
import { DEDUPE_WINDOW, findSend, isRevivable, plan } from "../rules/planning.ts";
import { replaceEarlier } from "../rules/replacing.ts";
import { nextOccurrenceAt } from "../rules/schedules.ts";
import { hasReason } from "../rules/states.ts";
import { DAY, type Duration, MINUTE, ms } from "../time.ts";
import { ADDRESSES, type Event, PEOPLE, recipientsOf } from "../world.ts";
import { action, expectAnswer, nth, person, pick, type Stage, show, yes } from "./action.ts";
import { freeDigests } from "./guarding.ts";
import { fieldsOf } from "./people.ts";
import { noteOccurrences, removeSchedules } from "./scheduling.ts";

const SEND_AT = { "in 20m": 20 * MINUTE, "in 1d": DAY, "90m ago": -90 * MINUTE, "46d ago": -46 * DAY };

/** Short of `retention.keys`, so that no ending is removed before it has been seen. */
const LONGEST_STEP = 25 * DAY;

async function publish({ world, rig, count }: Stage, event: Event): Promise<void> {
  const { tenant, spec, key, tag, group, to, except, inline, dedupeKey, replaceKey, sendAt } = event;
  replaceEarlier(world, event);
  world.events.push(event);
  campaignOf(event);
  const input = {
    tenant: tenant.id,
    idempotencyKey: key,
    payload: { tag, group },
    replaceKey,
    except: except && [except],
    ...(to === "topic" ? { topic: "all" } : { to: to.map((id) => (inline ? { id, ...fieldsOf(ADDRESSES[id]) } : id)) }),
    ...(dedupeKey && { dedupeKey, dedupeWindow: `${DEDUPE_WINDOW}ms` }),
    ...(event.canary && { canary: { size: SAMPLE_SIZE, wait: `${canaryWait(spec)}ms` } }),
    ...(sendAt && { sendAt: new Date(sendAt) }),
  };
  event.unplanned = to === "topic" && sendAt > world.now;
  if (event.unplanned) return void (await rig.harness.publish(rig.notification(spec), input));
  const { recipients } = await rig.harness.send(rig.notification(spec), input);
  for (const id of recipientsOf(event)) {
    const earlier = findSend(world, event, id);
    const answer = recipients.find(({ recipient }) => recipient === id) ?? { idempotent: earlier !== undefined };
    const isPlanned = !earlier || (isRevivable(earlier) ?? !answer.idempotent);
    expectAnswer(`send, for ${id},`, answer, { idempotent: !isPlanned });
    if (isPlanned && earlier?.deliveries.some((it) => hasReason(it, "replaced")))
      count("revived after it was replaced");
    if (isPlanned) plan(world, event, id);
    else earlier.repeatedBy = event;
    if (earlier) count(isPlanned ? "revived" : "repeated");
  }
}

/** Stops at each scheduled topic, whose subscribers are read when it is due, and at each occurrence of a schedule. */
export async function advance(stage: Stage, by: number): Promise<void> {
  const { world, rig, check } = stage;
  if (by > DAY) await removeSchedules(stage);
  for (const target = world.now + by; world.now < target; ) {
    const scheduled = world.events.filter((event) => event.unplanned);
    const next = Math.min(
      target,
      world.now + LONGEST_STEP,
      nextOccurrenceAt(world),
      ...scheduled.map(({ sendAt }) => sendAt),
    );
    await rig.harness.advance(`${(next - world.now) / 1000}s`);
    world.now = next;
    for (const event of scheduled.filter(({ sendAt }) => sendAt === next)) {
      event.unplanned = false;
      for (const id of recipientsOf(event)) plan(world, event, id);
    }
    await noteOccurrences(stage);
    await check();
  }
}

export async function letPass(stage: Stage, by: Duration): Promise<void> {
  await freeDigests(stage, ms(by));
  stage.say(`${by} pass`);
  await advance(stage, ms(by));
}

const passing = (weight: number, ...durations: Duration[]) =>
  action({ weight, needs: { by: fc.constantFrom(...durations) }, run: (stage, { by }) => letPass(stage, by) });

export const PUBLISHING = {
  publish: action({
    weight: 22,
    needs: { to: fc.oneof(fc.tuple(person), fc.subarray(PEOPLE, { minLength: 1 })) },
    may: {
      otherDefinition: yes,
      inline: yes,
      topic: yes,
      dedupeKey: fc.constant("news"),
      replaceKey: fc.constantFrom("invoice", "invoice", "invoice", "order"),
      except: fc.constantFrom(undefined, "bo" as const),
      otherGroup: yes,
      canary: fc.constantFrom(true, false),
      sendAt: fc.constantFrom(...(Object.keys(SEND_AT) as (keyof typeof SEND_AT)[])),
    },
    run(stage, { to, except, otherDefinition, inline, topic, dedupeKey, replaceKey, otherGroup, canary, sendAt }) {
      const { world, tenant } = stage;
      const spec = world.specs.at(otherDefinition ? -1 : 0);
      const number = world.events.length + 1;
      const event: Event = {
        ...{ tenant, spec, dedupeKey, canary, key: `k${number}`, tag: `p${number}`, group: otherGroup ? "b" : "a" },
        to: topic ? "topic" : to,
        except,
        replaceKey,
        inline: !topic && inline === true,
        publishedAt: world.now,
        sendAt: sendAt && world.now + SEND_AT[sendAt],
        stoppedFor: new Set(),
        replacedFor: new Map(),
      };
      const options = {
        inline: event.inline || undefined,
        except,
        dedupeKey,
        replaceKey,
        canary,
        sendAt,
        group: otherGroup && event.group,
      };
      stage.say(`publish ${nameOf(spec)} ${event.key} to ${event.to} of ${tenant.name} ${show(options)}`);
      return publish(stage, event);
    },
  }),

  publishAgain: action({
    weight: 5,
    may: { nth, inline: yes },
    run(stage, { nth, inline }) {
      const { world } = stage;
      const first = pick(
        world.events.filter((event) => !event.unplanned && !event.occurrence),
        nth,
      );
      if (!first) return;
      const changes = { tag: `p${world.events.length + 1}`, inline: first.to !== "topic" && (inline ?? first.inline) };
      stage.say(`publish ${nameOf(first.spec)} ${first.key} of ${first.tenant.name} again ${show(changes)}`);
      return publish(stage, {
        ...first,
        ...changes,
        publishedAt: world.now,
        sendAt: undefined,
        stoppedFor: new Set(),
        replacedFor: new Map(),
      });
    },
  }),

  advance: passing(13, "3s", "3s", "45s", "45s", "10m", "10m", "1h", "1h", "3h", "11h", "1d", "4d"),
  outliveRetention: passing(2, "8d", "31d", "91d"),
};
