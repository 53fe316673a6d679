// What every action is made of. A new action is one entry in a file of this folder.
import { inspect, isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import type { Rig } from "../run/rig.ts";
import { Violation } from "../run/story.ts";
import { PEOPLE, type Tenant, type World } from "../world.ts";

export interface Stage {
  world: World;
  rig: Rig;
  /** The first, or the second if the action has `otherTenant`. */
  tenant: Tenant;
  /** Tells the story. An action that finds nothing to act on says nothing, and is not counted. */
  say(text: string): void;
  count(label: string): void;
  /** Lets the pipeline come to rest, and checks the invariants. It follows every action in any case. */
  check(): Promise<void>;
}

type Fields<T> = { [Name in keyof T]: fc.Arbitrary<T[Name]> };

export interface Action<Needs = object, May = object> {
  /** How often it is chosen, against the others. */
  weight: number;
  needs?: Fields<Needs>;
  /** Each is given now and then. Shrinking tries the action without it. */
  may?: Fields<May>;
  /** Does it to the product, notes it in the world, and checks the answer. */
  run(stage: Stage, input: Needs & Partial<May>): Promise<unknown> | unknown;
}

export const action = <Needs, May>(definition: Action<Needs, May>) => definition;

export const yes = fc.constant(true);
export const person = fc.constantFrom("ana" as const, ...PEOPLE);
export const outwardChannel = fc.constantFrom(
  "email" as const,
  "email" as const,
  "sms" as const,
  "sms" as const,
  "slack" as const,
);

/** Chooses among what exists when the action runs, so that it keeps a meaning as the actions before it are shrunk away. */
export const nth = fc.constantFrom(0, 0, 0, 1, 1, 2, 3, 4, 5);
export const pick = <T>(among: T[], fromLast = 0): T | undefined => among.at(-1 - (fromLast % among.length));

export const show = (value: unknown): string =>
  inspect(JSON.parse(JSON.stringify(value)), { breakLength: Number.POSITIVE_INFINITY, depth: 4, compact: true });

export function expectAnswer(operation: string, answer: object, truth: object): void {
  const given = Object.fromEntries(Object.keys(truth).map((name) => [name, answer[name]]));
  if (!isDeepStrictEqual(given, truth))
    throw new Violation(`${operation} reported ${show(given)}, and the truth is ${show(truth)}`);
}
