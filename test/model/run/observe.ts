// After each action: reads what the providers heard and what the product stored, and holds both to the invariants.

import { nameOf } from "../features.ts";
import { FORBIDDEN_CALLS } from "../invariants/calls.ts";
import { campaignsOf, judgeCampaign, noteGuards, timeCanaries } from "../invariants/campaigns.ts";
import { isTrue } from "../invariants/endings.ts";
import { judgePlan } from "../invariants/planning.ts";
import { countStop, foreseeStop, judgeWait, mayBeRemoved } from "../invariants/waiting.ts";
import { charge } from "../rules/budgets.ts";
import { campaignOf, isWatched } from "../rules/campaigns.ts";
import { collect } from "../rules/planning.ts";
import { isTenants, rememberedCall } from "../rules/providers.ts";
import { giveWay } from "../rules/replacing.ts";
import { hasFailed, hasReason, isCappedByAddress, isPending } from "../rules/states.ts";
import {
  type Call,
  type Delivery,
  deliveriesOf,
  forget,
  type Guard,
  type Row,
  type Send,
  type World,
} from "../world.ts";
import { type Story, Violation } from "./story.ts";

export const describeSend = ({ spec, items, key, person, tenant }: Send): string =>
  `${nameOf(spec)} ${items ? "digest" : key} for ${person} of ${tenant.name}`;

export const describe = ({ send, channel }: Delivery): string => `the ${channel} of ${describeSend(send)}`;

const standing = ({ state, reason }: Row): string => (reason ? `${state} ${reason}` : state);

const isFor = (send: Send, it: Row | Call): boolean =>
  it.tenant === send.tenant.id && it.notification === send.spec.id && it.recipient === send.person;

const isOf = ({ send, channel }: Delivery, it: Row | Call): boolean =>
  isFor(send, it) && it.key === send.key && it.channel === channel;

function attachRows(world: World, story: Story, sends: Send[], rows: Row[]): void {
  for (const send of sends) {
    // Ids rise with time, so new digests come in the order in which their first items were planned.
    const isNew = ({ key }: Row) => key.startsWith("digest:") && !world.sends.some((other) => other.key === key);
    send.key ??= rows.find((row) => isFor(send, row) && isNew(row))?.key;
    const found = send.deliveries.map((delivery) => rows.find((row) => isOf(delivery, row)));
    if (!found.some(Boolean)) {
      const wasNeverPlanned = send.deliveries.every((it) => it.cancelled && !it.row);
      if (!wasNeverPlanned && !mayBeRemoved(world, send)) throw new Violation(`${describeSend(send)} is not on record`);
      if (wasNeverPlanned) world.plans = world.plans.filter((plan) => plan.send !== send);
      else story.heard(world.now, `retention has removed ${describeSend(send)}`, "removed by retention");
      forget(world, [send]);
      continue;
    }
    for (const [index, delivery] of send.deliveries.entries()) {
      if (!found[index]) throw new Violation(`${describe(delivery)} is not on record`);
      if (hasReason(delivery, "standby") && found[index].reason !== "standby") delivery.wokenBy = world.now;
      delivery.row = found[index];
      delivery.wasDigested ||= hasReason(delivery, "digested");
      if (hasFailed(delivery)) delivery.lastFailedAt = delivery.row.changedAt;
      delivery.failedAt ??= delivery.lastFailedAt;
    }
  }
}

function takeCall(world: World, story: Story, call: Call): void {
  const delivery = deliveriesOf(world).find((it) => isOf(it, call));
  if (!delivery) throw new Violation(`${call.provider} was given what nobody published: ${JSON.stringify(call)}`);
  const { tenant } = delivery.send;
  const { provider, answer, at, address } = call;
  story.heard(
    at,
    `${provider} is given ${describe(delivery)} (${call.tags}): ${answer}`,
    `answer ${answer}`,
    `through ${provider}`,
  );
  timeCanaries(world);
  for (const [what, isSo] of Object.entries(FORBIDDEN_CALLS))
    if (isSo(delivery, call, world)) throw new Violation(`${describe(delivery)} was sent ${what}`);
  if (delivery.wokenBy) story.count("fell back");
  if (isTenants(provider)) call.account = tenant.providers.get(call.channel);
  // Budgets and a tenant's limit count messages, and a repeat under its key is the same message.
  const isRepeat = rememberedCall(delivery, at) !== undefined;
  if (/accepted|lost/.test(answer) && !isRepeat) charge(delivery, call);
  if (isWatched(delivery) && /accepted|invalid/.test(answer)) {
    const campaign = campaignOf(delivery.send);
    campaign.sent++;
    if (answer === "invalid") campaign.harms.push({ kind: "bounces", at, isCertain: true });
  }
  delivery.calls.push(call);
  const limit = tenant.limits.get(call.channel);
  if (limit && !isRepeat) limit.calledAt = at;
  if (answer === "invalid")
    world.suppressions.push({
      address,
      tenant: isTenants(provider) ? tenant : undefined,
      reason: "bad_address",
      racesAt: at,
    });
}

export function observe(world: World, story: Story, rows: Row[], guards: Guard[], calls: Call[]): void {
  attachRows(
    world,
    story,
    world.sends.filter((send) => !send.items),
    rows,
  );
  for (const send of [...world.sends])
    if (!send.digest && send.deliveries.some((it) => it.wasDigested)) collect(world, send);
  attachRows(
    world,
    story,
    world.sends.filter((send) => send.items),
    rows,
  );
  const deliveries = deliveriesOf(world);
  const stray = rows.find((row) => !deliveries.some((it) => it.row === row));
  if (stray) throw new Violation(`this is on record, and should not be: ${JSON.stringify(stray)}`);

  noteGuards(world, guards);
  world.calls.push(...calls);
  for (const call of calls) takeCall(world, story, call);
  for (const suppression of world.suppressions) suppression.racesAt = undefined;
  timeCanaries(world);
  for (const campaign of campaignsOf(world)) {
    const name = `${nameOf(campaign.spec)} ${campaign.key} of ${campaign.tenant.name}`;
    const { brake, canary } = campaign;
    const wasOpen = canary?.isOpen;
    if (brake?.isNew) story.heard(brake.at, `the brake pauses ${name}`, wasOpen ? "braked in a canary" : "braked");
    const problem = judgeCampaign(world, campaign, guards);
    if (problem) throw new Violation(`${name} ${problem}`);
    if (wasOpen && !canary.isOpen && !brake) story.heard(world.now, `the canary of ${name} is over`, "canary released");
  }

  const changed = deliveries.filter((it) => it.judged !== standing(it.row));
  for (const it of changed) story.heard(it.row.changedAt, `${describe(it)} is ${standing(it.row)}`, standing(it.row));
  if (changed.some(isCappedByAddress)) story.count("capped by address");
  for (const delivery of deliveries) countStop(delivery, world.now);
  for (const delivery of deliveries) {
    foreseeStop(world, delivery);
    const isNews = changed.includes(delivery) || isPending(delivery) || delivery.reported || delivery.resolved;
    if (isNews && !isTrue(delivery, world))
      throw new Violation(`${describe(delivery)} is stored as ${standing(delivery.row)}, which is not true`);
    delivery.judged = standing(delivery.row);
    const problem = judgeWait(world, delivery);
    if (problem) throw new Violation(`${describe(delivery)} ${problem}`);
  }
  giveWay(world);
  for (const plan of world.plans.filter((it) => !it.verdict)) {
    const problem = judgePlan(world, plan);
    if (problem) throw new Violation(`${describeSend(plan.send)} ${problem}`);
  }
}
