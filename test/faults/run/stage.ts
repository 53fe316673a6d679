import { setTimeout } from "node:timers/promises";
import { until } from "../../support/until.ts";
import type { Member } from "../rig/member.ts";
import { WIRE } from "../rig/proxy.ts";
import { type Rig, TIMEOUT_MS } from "../rig/rig.ts";

export const RECOVERY_MS = TIMEOUT_MS + 30_000;
export const PATIENCE_MS = 120_000;

/** For each role: how many run, and the commit that shows one to be working. */
const ROLES = {
  worker: { count: 3, works: WIRE.claim },
  planner: { count: 2, works: WIRE.admit },
  ingest: { count: 1, works: WIRE.publish },
  publisher: { count: 2, works: WIRE.publish },
};
export type RoleName = keyof typeof ROLES;

const ROUTES = { smtp: "smtp", resend: "emails", webhook: "hooks" } as const;

/** A process, or a channel as its receivers see it. */
type Subject = Pick<Member, "name" | "log">;

interface Place {
  member: Subject;
  taken: boolean;
  /** How many faults are upon it now. */
  faults: number;
  /** Set from the end of a fault until it next works. */
  owes?: { fault: string; since: number };
}

/** Starts the fleet, hands out victims, and times how long each takes to work again after a fault. */
export async function setStage(rig: Rig) {
  const places: Place[] = [];
  const recoveries: { member: string; fault: string; ms: number }[] = [];
  const inFlight = new Set<string>();

  /** Returns what to call whenever it is seen working. */
  function follow(member: Subject) {
    const place: Place = { member, taken: false, faults: 0 };
    places.push(place);
    return (): undefined => {
      if (!place.owes || place.faults > 0) return;
      recoveries.push({ member: member.name, fault: place.owes.fault, ms: performance.now() - place.owes.since });
      place.owes = undefined;
    };
  }

  const fleet: { role: string; member: Member }[] = [];
  for (const [role, { count, works }] of Object.entries(ROLES)) {
    for (let number = 1; number <= count; number++) {
      const name = `${role}-${number}`;
      const member = await ({ ingest: rig.ingest, publisher: rig.publisher }[role]?.(name) ?? rig.role(name, role));
      member.postgres.tap(works, "committed", follow(member));
      fleet.push({ role, member });
    }
  }
  const channels: Subject[] = Object.entries(ROUTES).map(([name, route]) => {
    const channel = { name, log: () => "" };
    const works = follow(channel);
    rig.receivers.watch(({ via }) => (via === name ? works() : undefined));
    // A fleet that is told to wait, and then asks again, is working.
    rig.receivers.onThrottle[route] = works;
    return channel;
  });
  await Promise.all(fleet.map(({ member }) => member.start()));

  const placesOf = (members: Subject[]) => places.filter(({ member }) => members.includes(member));
  const all = (...roles: RoleName[]) =>
    fleet.flatMap(({ role, member }) => (roles.includes(role as RoleName) ? member : []));

  /** Faults overlap, and no channel can move while every worker or every planner is down. */
  const unmanned = () =>
    [all("worker"), all("planner")].some((role) => placesOf(role).every(({ faults }) => faults > 0));

  /** Waits until each of them works again, or has had the time that is promised. */
  async function recovered(members: Subject[]) {
    const late = ({ owes, faults, member }: Place) =>
      owes &&
      faults === 0 &&
      performance.now() - owes.since > RECOVERY_MS &&
      !(channels.includes(member) && unmanned());
    const mine = placesOf(members);
    await until("the faults upon them end", () => mine.every((place) => !place.owes || late(place)), PATIENCE_MS);
    for (const place of mine.filter(late)) {
      const fault = place.owes?.fault ?? "";
      place.owes = undefined;
      const member = `${place.member.name}\n${place.member.log().slice(-600)}\n${await rig.status()}`;
      recoveries.push({ member, fault, ms: Number.POSITIVE_INFINITY });
    }
  }

  /** A moment after a blow, what is still `sending` includes all that the blow stranded. */
  async function noteInFlight() {
    // A claim that was on the wire may still commit, and nothing shows that none is left.
    await setTimeout(300);
    const rows = await until(
      "Postgres answers",
      () => rig.sql`select id from postrider.delivery where state = 'sending'`,
      PATIENCE_MS,
    );
    for (const { id } of rows) inFlight.add(id);
  }

  return {
    all,
    channels,
    recoveries,
    inFlight,
    noteInFlight,
    recovered,
    /** Has the process to itself, and only once it works, so that no later kill can hide one that is stuck. */
    async alone(member: Member, work: () => Promise<unknown>) {
      const [place] = placesOf([member]);
      // Tested again after each wait, since another who waited may have taken it first.
      while (place.taken) await until(`${member.name} is free`, () => !place.taken, Number.POSITIVE_INFINITY);
      place.taken = true;
      await recovered([member]);
      await work().finally(() => (place.taken = false));
    },
    /** Their clocks start when `work`, which strikes and heals, has ended. */
    async disturb(fault: string, members: Subject[], work: () => Promise<unknown>) {
      for (const place of placesOf(members)) place.faults += 1;
      await work();
      for (const { owes } of unmanned() ? placesOf(channels) : []) if (owes) owes.since = performance.now();
      for (const place of placesOf(members)) {
        place.faults -= 1;
        place.owes = { fault, since: performance.now() };
      }
    },
  };
}

export type Stage = Awaited<ReturnType<typeof setStage>>;
