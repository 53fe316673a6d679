import { itemsOn, plan } from "../rules/planning.ts";
import { wasReplaced } from "../rules/replacing.ts";
import { hasReason, isIn, restart } from "../rules/states.ts";
import { describe } from "../run/observe.ts";
import { Violation } from "../run/story.ts";
import { type Delivery, deliveriesOf, type Event, isUnder, type World } from "../world.ts";
import { action, expectAnswer, nth, pick, type Stage, yes } from "./action.ts";

/** All of the tenant's in that state, by a filter, or one of them by its id. */
function select({ world, tenant }: Stage, state: string, one: number | undefined) {
  const all = deliveriesOf(world).filter((it) => it.send.tenant === tenant && isIn(it, state));
  if (one === undefined || all.length === 0)
    return { chosen: all, selection: { tenant: tenant.id }, words: `all that is ${state} in ${tenant.name}` };
  const chosen = pick(all, one);
  return { chosen: [chosen], selection: { ids: [chosen.row.id] }, words: describe(chosen) };
}

/** A send that never got past planning is planned again, on every channel. */
function startAgain(world: World, deliveries: Delivery[]): void {
  const unplanned = new Set(deliveries.filter((it) => hasReason(it, "unroutable")).map(({ send }) => send));
  const asOfNow = (event: Event) => ({
    ...event,
    publishedAt: world.now,
    sendAt: event.sendAt > world.now ? event.sendAt : undefined,
  });
  for (const delivery of deliveries) restart(delivery, world.now);
  for (const send of unplanned)
    for (const delivery of plan(world, asOfNow(send.event), send.person).deliveries)
      if (!delivery.resolved) restart(delivery, world.now);
}

/** Only the cancel of a key bars a replay. A stop of what was waiting does not. */
const isTouchedByCancel = (world: World, delivery: Delivery) =>
  [delivery, ...(delivery.send.items ? itemsOn(delivery) : [])].some(
    ({ cancelled, send }) => cancelled && world.cancelledKeys.some(({ event }) => isUnder(event, send)),
  );

const hasLostAnItem = (delivery: Delivery) =>
  delivery.send.items && itemsOn(delivery).some((it) => wasReplaced(it.send));

/** A fallback that a late bounce has woken can fail after its content has gone. */
const mayBeErased = ({ send }: Delivery): boolean =>
  send.deliveries.some((it) => it.wokenBy && hasReason(it, "expired", "render_failed"));

/** What a replay or a resend counts must be tried, and a cancel must not stop it. What it leaves out must stay. */
async function sendAgain(
  stage: Stage,
  operation: string,
  input: { ignoreDeadline?: boolean },
  chosen: Delivery[],
): Promise<void> {
  const { world, rig } = stage;
  const taken: Delivery[] = [];
  let wereErased = 0;
  for (const delivery of chosen) {
    const dryRun = () => rig.operate(operation, { ...input, ids: [delivery.row.id], dryRun: true });
    if (mayBeErased(delivery) && (await dryRun()).erased > 0) wereErased++;
    else if (input.ignoreDeadline === false && hasReason(delivery, "expired")) continue;
    // Whether a cancel covers it is the product's to say, so long as it then acts on what it said.
    else if (!(isTouchedByCancel(world, delivery) || hasLostAnItem(delivery)) || (await dryRun()).count > 0)
      taken.push(delivery);
  }
  const { count, expired, erased, cancelled } = await rig.operate(operation, input);
  const truth = { count: taken.length, erased: wereErased, leftOut: chosen.length - taken.length - wereErased };
  expectAnswer(operation, { count, erased, leftOut: expired + cancelled }, truth);
  // A route is taken up again as a whole.
  const standbys = taken.flatMap(({ send }) => send.deliveries.filter((it) => hasReason(it, "standby")));
  for (const delivery of [...taken, ...standbys])
    if (delivery.cancelled === "maybe" || !isTouchedByCancel(world, delivery)) delivery.cancelled = undefined;
  const doomed = taken.find(({ cancelled }) => cancelled);
  if (doomed) throw new Violation(`${operation} counted ${describe(doomed)}, which a cancel stops`);
  startAgain(world, taken);
  if (taken.length > 0) stage.count(`${operation} took some`);
  await stage.check();
  const stopped = taken.find((it) => hasReason(it, "cancelled"));
  if (stopped) throw new Violation(`${operation} counted ${describe(stopped)}, which a cancel then stopped`);
}

const resolving = (operation: string, state: string, resolved: Delivery["resolved"]) =>
  action({
    weight: 2,
    may: { nth },
    async run(stage, { nth = 0 }) {
      const { chosen, selection, words } = select(stage, state, nth);
      if (chosen.length === 0) return;
      stage.say(`${operation} ${words}`);
      expectAnswer(operation, await stage.rig.operate(operation, selection), { count: 1 });
      chosen[0].resolved = resolved;
    },
  });

export const REPAIRING = {
  replay: action({
    weight: 9,
    may: { nth, ignoreDeadline: yes },
    run(stage, { nth, ignoreDeadline = false }) {
      const { chosen, selection, words } = select(stage, "dead", nth);
      if (chosen.length === 0) return;
      stage.say(`replay ${words}${ignoreDeadline ? ", ignoring the deadline" : ""}`);
      return sendAgain(stage, "dlq/replay", { ...selection, ignoreDeadline }, chosen);
    },
  }),

  resend: action({
    weight: 9,
    may: { nth },
    run(stage, { nth }) {
      const { chosen, selection, words } = select(stage, "uncertain", nth);
      if (chosen.length === 0) return;
      stage.say(`resend ${words}`);
      return sendAgain(stage, "uncertain/resend", selection, chosen);
    },
  }),

  discard: resolving("dlq/discard", "dead", "discarded"),
  markSent: resolving("uncertain/mark-sent", "uncertain", "marked_sent"),
};
