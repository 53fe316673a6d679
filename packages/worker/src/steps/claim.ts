import { randomInt } from "node:crypto";
import {
  forTestEvent,
  isTestMessage,
  listAddresses,
  listHashAliases,
  listSandboxed,
  orRecipientId,
  pickVariant,
  readProfile,
  sandboxOf,
} from "@postrider/core";
import type { Job } from "@postrider/queue";
import { findSuppressions } from "@postrider/store";
import type { Attempt } from "../attempt.ts";
import type { WorkerContext } from "../context.ts";
import { retryUntilStored } from "../write-batcher.ts";
import type { Chosen } from "./choose.ts";
import { settle } from "./settle.ts";
import { cannotDecrypt, findMissingKey } from "./unreadable.ts";

/** Commits `sending`, so that a crash from here on is known as one. A stale or repeated job gets no further. */
export async function claim(
  worker: WorkerContext,
  job: Job,
  { definition, templates, provider }: Chosen,
  mayBeLarge: boolean,
): Promise<Attempt | { kind: "taken_by_another" | "put_back" }> {
  const { id, admission } = job;
  const request = { id, admission, claimToken: randomInt(2 ** 31), provider: provider.name };
  const claimed = await (mayBeLarge ? worker.claimLarge(request) : worker.claim(request));
  if (!claimed) return { kind: "taken_by_another" };
  worker.breaker.learn(claimed);
  const { profile, problems } = readProfile(claimed.inline, claimed.stored, claimed.tenantSettings ?? {});
  const aliases = listHashAliases(profile, [worker.channel.channel]);
  if (aliases.length > 0) {
    // The claim looked under the one hash that is stored with the address, and this rare address has had several.
    const { db, log } = worker.runtime;
    const found = await retryUntilStored(log, () =>
      findSuppressions(
        db,
        aliases.map(({ hash }) => hash),
        aliases,
      ),
    );
    claimed.suppressions = found.filter(({ tenant }) => tenant === "" || tenant === job.tenant);
  }
  const { channel } = worker.channel;
  const addresses = listAddresses(profile, channel, claimed.now);
  const sandbox = sandboxOf(worker.runtime.settings.sandbox, claimed.sandboxed);
  if (sandbox) {
    const sandboxed = listSandboxed(sandbox, channel, orRecipientId(addresses, claimed.recipient));
    claimed.suppressions = [...(claimed.suppressions ?? []), ...sandboxed];
  }
  const attempt: Attempt = {
    kind: "claimed",
    worker,
    job,
    definition: isTestMessage(claimed) ? forTestEvent(definition) : definition,
    provider,
    claimed,
    profile,
    problems,
    history: {
      attempts: claimed.attempts,
      doubt: claimed.doubtSince !== null,
      resent: claimed.resent,
      endings: claimed.endings,
    },
    addresses,
    sandbox,
    variant: pickVariant(templates, profile.locale),
  };
  // Before the recheck, which would take an address that it cannot read for a bad one.
  const missing = findMissingKey(attempt);
  if (!missing) return attempt;
  await settle(attempt, cannotDecrypt(attempt, missing).result);
  return { kind: "put_back" };
}
