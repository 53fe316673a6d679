// All that the model knows of one case: what was done to the product, what its providers heard, and what it stored.

import type { Channel, Spec } from "./features.ts";
import type { Duration, Zone } from "./time.ts";

export type Addresses = Partial<Record<Channel, string>>;

const ANA = { email: "ana@example.com", sms: "+447700900001", slack: "https://hooks.slack.com/services/ana" };

/** Ann is a second id for Ana's mailbox and phone. */
export const ADDRESSES = {
  ana: ANA,
  bo: { email: "bo@example.com", sms: "+447700900002", slack: "https://hooks.slack.com/services/bo" },
  ann: { ...ANA, slack: "https://hooks.slack.com/services/ann" },
} satisfies Record<string, Addresses>;

export type Person = keyof typeof ADDRESSES;
export const PEOPLE = Object.keys(ADDRESSES) as Person[];

export interface Profile {
  addresses: Addresses;
  quietHours?: { start: string; end: string; channels?: Channel[] };
  timeZone?: Zone;
  channelOrder?: Channel[];
}

/** With neither `category`, `notification` nor `kind`, it covers everything. */
export interface Scope {
  category?: string;
  notification?: string;
  kind?: "promotional";
  channel?: Channel;
}

export interface Choice {
  scope: Scope;
  enabled: boolean;
  override?: boolean;
  byLink?: boolean;
  /** Its place among the tenant's choices, since the clock can stand still. */
  order: number;
}

/** An opt-out that holds for an address, whichever id it is under. */
export interface Unsubscribe extends Choice {
  address: string;
  /** Who can take it back, until they are erased. */
  by: Person | undefined;
  /** False where the manual lets it hold, and does not promise that it does. */
  isCertain: boolean;
}

export interface Pause {
  channel?: Channel;
  notification?: string;
  provider?: string;
  key?: string;
}

/** One key of one notification and tenant. */
export interface Campaign {
  tenant: Tenant;
  spec: Spec;
  key: string;
  /** The emails that the brake has to judge by. */
  sent: number;
  /** A report about an address that was already suppressed may be a repeat, and so is not certain to count. */
  harms: { kind: "bounces" | "complaints"; at: number; isCertain: boolean }[];
  brake?: { at: number; isNew: boolean; isResumed?: boolean };
  canary?: {
    sample: Send[];
    openedAt: number;
    /** When some of the sample was last seen to be untried. */
    untriedAt: number;
    earliestEnd: number;
    latestEnd: number;
    isOpen: boolean;
    wasSeen?: boolean;
    liftedAt?: number;
  };
}

/** A stored pause that the product placed by itself. */
export interface Guard extends Pick<Row, "tenant" | "notification" | "key"> {
  kind: "brake" | "canary";
  at: number;
  sample: string[];
}

/** A `setProvider` with other options makes a new one. */
export interface Account {
  name: string;
  options: object;
  fallback: boolean;
}

export interface Limit {
  max: number;
  per: Duration;
}

/** A negative amount is a raise. */
export interface Entry {
  budget: string;
  at: number;
  amount: number;
}

/** It is daily. */
export interface Schedule {
  id: string;
  spec: Spec;
  at: string;
  tag: string;
  /** When it got its time and its topic. */
  since: number;
  /** Its `to`, with when each was added. Without that, it is for the topic. */
  members?: Map<Person, number>;
}

export interface Tenant {
  id: string;
  name: string;
  profiles: Map<Person, Profile>;
  /** Oldest first. */
  choices: Map<Person, Choice[]>;
  defaults: Choice[];
  unsubscribes: Unsubscribe[];
  choicesMade: number;
  /** With when each joined. */
  subscribers: Map<Person, number>;
  timeZone?: Zone;
  /** When its zone, or that of one of its people, last changed. */
  movedAt?: number;
  /** One at most, since the manual gives no order to two that come in one instant. */
  schedule?: Schedule;
  pauses: Pause[];
  /** When one of them was last lifted. */
  resumedAt?: number;
  providers: Map<Channel, Account>;
  limits: Map<Channel, { max: number; per: Duration; calledAt?: number }>;
  budgets: Map<Channel, Limit>;
  /** What was spent and raised. The tenants share one, as they share a channel's budget. */
  ledger: Entry[];
  campaigns: Map<string, Campaign>;
  /** What each `when` returns. */
  condition: boolean;
}

export interface Event {
  tenant: Tenant;
  spec: Spec;
  key: string;
  /** In the payload and in every message, which shows whose content was sent. */
  tag: string;
  group: string;
  to: Person[] | "topic";
  except?: Person;
  inline: boolean;
  replaceKey?: string;
  dedupeKey?: string;
  canary?: boolean;
  publishedAt: number;
  sendAt?: number;
  /** A scheduled topic, until it is due. */
  unplanned?: boolean;
  /** Whom an operator's cancel took out of it meanwhile. */
  stoppedFor: Set<Person>;
  /** For whom a later event has taken its place, and from when. */
  replacedFor: Map<Person, number>;
  /** Only a schedule's occurrence has it. An erased person is taken out of its `to`. */
  occurrence?: { schedule: string; date: string };
}

/** One decision of the planner. A send that is revived has several. */
export interface Plan {
  send: Send;
  event: Event;
  dueAt: number;
  /** Known once its rows have been read. */
  verdict?: "duplicate" | "capped" | "stopped" | "counted";
  /** It opened a window for its dedupe key. */
  holdsKey?: boolean;
  /** It was replaced, and had reached nobody. */
  gaveWay?: boolean;
}

export interface Send {
  tenant: Tenant;
  spec: Spec;
  person: Person;
  /** The product chooses a digest's. */
  key: string | undefined;
  /** For a digest, its first item's. */
  event: Event;
  /** The last event that had its key, if that was a repeat. */
  repeatedBy?: Event;
  /** For a digest, its closing. */
  dueAt: number;
  /** In the order of its route. */
  deliveries: Delivery[];
  /** Only a digest has them. */
  items?: Send[];
  digest?: Send;
  read?: boolean;
}

/** From the `postrider.deliveries` view. */
export interface Row {
  id: string;
  tenant: string;
  notification: string;
  key: string;
  recipient: string;
  channel: Channel;
  state: string;
  reason: string | null;
  detail: string | null;
  changedAt: number;
}

export type Answer = "accepted" | "busy" | "down" | "throttled" | "misconfigured" | "rejected" | "invalid" | "lost";

/** What a provider heard, and what it said. */
export interface Call extends Pick<Row, "id" | "tenant" | "notification" | "key" | "recipient" | "channel"> {
  at: number;
  provider: string;
  /** The tenant's, if the call went through it. */
  account?: Account;
  address: string | undefined;
  tags: string[];
  unsubscribeUrl: string | undefined;
  answer: Answer;
}

export interface Delivery {
  send: Send;
  channel: Channel;
  /** As it was last read. */
  row?: Row;
  /** The state and reason that were last found true. Cleared when an operator starts it again. */
  judged?: string;
  calls: Call[];
  /** How many of `calls` came before its last replay or resend, and when that was. */
  restart?: { calls: number; at: number };
  /** When its route was first free to move on from it. */
  failedAt?: number;
  lastFailedAt?: number;
  /** No earlier than it left `standby`. */
  wokenBy?: number;
  /** For how long a warm-up or a canary has been all that held it, and until when that was last sure to go on. */
  stopped?: { ms: number; from: number; until: number };
  wasDigested?: boolean;
  /** "maybe" where the manual allows either. */
  cancelled?: "yes" | "maybe";
  reported?: "delivered" | "bounced";
  wasDelivered?: boolean;
  resolved?: "discarded" | "marked_sent";
}

export interface Fault {
  channels: Channel[];
  /** Without one, every provider of those channels. */
  provider?: string;
  answer: Answer;
  /** It ends by itself after so many calls, or days of it would be thousands of probes. */
  left: number;
}

export interface Suppression {
  address: string;
  /** Absent where it holds in every tenant. */
  tenant: Tenant | undefined;
  reason: "bad_address" | "complaint";
  /** Set where a call caused it, since other calls of that instant may have been under way. */
  racesAt?: number;
}

export interface World {
  now: number;
  specs: Spec[];
  tenants: Tenant[];
  events: Event[];
  plans: Plan[];
  /** Those on record. Erasure and retention take them out. */
  sends: Send[];
  calls: Call[];
  faults: Fault[];
  /** How many more times the application's own functions throw. */
  throwsLeft: number;
  thrown: (Pick<Row, "tenant" | "notification" | "recipient" | "channel"> & { at: number })[];
  suppressions: Suppression[];
  cancelledKeys: { event: Event; at: number; mayBeForgotten?: boolean }[];
}

const newTenant = (name: string, suffix: number, ledger: Entry[]): Tenant => ({
  id: `${name}-${suffix}`,
  name,
  profiles: new Map(),
  choices: new Map(),
  defaults: [],
  unsubscribes: [],
  choicesMade: 0,
  subscribers: new Map(),
  pauses: [],
  providers: new Map(),
  limits: new Map(),
  budgets: new Map(),
  ledger,
  campaigns: new Map(),
  condition: true,
});

export const newWorld = (specs: Spec[], now: number, suffix: number, ledger: Entry[] = []): World => ({
  now,
  specs,
  tenants: ["acme", "globex"].map((name) => newTenant(name, suffix, ledger)),
  events: [],
  plans: [],
  sends: [],
  calls: [],
  faults: [],
  throwsLeft: 0,
  thrown: [],
  suppressions: [],
  cancelledKeys: [],
});

export const deliveriesOf = (world: World): Delivery[] => world.sends.flatMap((send) => send.deliveries);

export const zoneOf = (tenant: Tenant, person: Person): Zone | undefined =>
  tenant.profiles.get(person)?.timeZone ?? tenant.timeZone;

/** As of now. */
export const recipientsOf = ({ tenant, to, except }: Event): Person[] =>
  (to === "topic" ? [...tenant.subscribers.keys()] : to).filter((id) => id !== except);

export const isUnder = (event: Event, other: Pick<Send, "tenant" | "spec" | "key">): boolean =>
  event.tenant === other.tenant && event.spec === other.spec && event.key === other.key;

/** Takes sends off the record. A cancelled key lasts only as long as its sends do. */
export function forget(world: World, sends: Send[]): void {
  world.sends = world.sends.filter((send) => !sends.includes(send));
  for (const cancel of world.cancelledKeys) cancel.mayBeForgotten ||= sends.some((send) => isUnder(cancel.event, send));
}
