import { type Envelope, isPostriderError, messageOf, PostriderError } from "@postrider/core";
import { publishEvents } from "@postrider/operations";
import { appendEvents, findRepeats, REPEATED_KEYS_SHOWN, type Repeats } from "@postrider/store";
import { readEventBatches } from "./files/events.ts";
import { count, progress, tell } from "./output.ts";
import type { Session } from "./session.ts";

type Batches = AsyncIterable<Envelope[]> | Envelope[][];

export interface Publication extends Repeats {
  published: number;
}

/** A file is taken whole or not at all: in one transaction, or under `dev` only after all of it has been checked. */
export async function publishFile({ settings, db, call }: Session, path: string): Promise<Publication> {
  if (db && !settings) tell("There is no config here, so payloads are not checked until they are planned.");
  const report = progress();
  let published = 0;
  let committing = false;
  async function take(batches: Batches, append: (events: Envelope[]) => Promise<unknown>): Promise<void> {
    for await (const events of batches) {
      await append(events);
      published += events.length;
      report(`${count(published, "event")} so far`);
    }
  }
  function whatWasTaken(): string {
    if (committing) return "The commit may have gone through. Publish the file again: a repeated key sends nothing.";
    return db || published === 0 ? "Nothing was published." : `Only the first ${published} events were published.`;
  }

  try {
    const batches = readEventBatches(path, settings);
    if (db) {
      return await db.transaction(async (tx) => {
        const tenants = new Set<Envelope["tenant"]>();
        await take(batches, (events) => {
          for (const { tenant } of events) tenants.add(tenant);
          return appendEvents(tx, events);
        });
        const repeats = await findRepeats(tx, tenants);
        committing = true;
        return { published, ...repeats };
      });
    }
    // The store of `dev` is in memory, so it is about to hold as much.
    const checked: Envelope[][] = [];
    for await (const batch of batches) checked.push(batch);
    // Its config may not be the one on disk. The first batch is checked as it is taken.
    for (const events of checked.slice(1)) await call(publishEvents, { events, dryRun: true });
    const answers: Repeats[] = [];
    await take(checked, async (events) => answers.push(await call(publishEvents, { events })));
    const repeated = answers.reduce((total, answer) => total + answer.repeated, 0);
    const keys = new Set(answers.flatMap(({ repeatedKeys }) => repeatedKeys));
    return { published, repeated, repeatedKeys: [...keys].slice(0, REPEATED_KEYS_SHOWN) };
  } catch (error) {
    const code = isPostriderError(error) ? error.code : "not_ready";
    throw new PostriderError(code, messageOf(error), { aftermath: whatWasTaken(), cause: error });
  }
}
