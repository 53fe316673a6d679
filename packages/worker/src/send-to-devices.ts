import {
  addressHash,
  type Channel,
  type Contents,
  deviceText,
  end,
  findSuppression,
  type Outcome,
  resendsWhenUncertain,
  wait,
} from "@postrider/core";
import type { DeviceEnding } from "@postrider/store";
import type { Blocked } from "./gatekeeper.ts";
import { historyOf, type Result } from "./recheck.ts";
import { resultOf, sleepFor } from "./send-once.ts";
import { sendToDevice } from "./send-to-device.ts";
import { type Attempt, type Called, describeCall } from "./transmit.ts";

const WEIGHT: Outcome["kind"][] = ["unknown", "retry", "throttled", "misconfigured"];

/** Of the calls to devices that are still owed, the first in this order decides when the delivery is tried next. */
function byWeight(a: Called, b: Called): number {
  const excused = ({ closure }: Called): number => Number(closure?.excused ?? false);
  return WEIGHT.indexOf(a.outcome.kind) - WEIGHT.indexOf(b.outcome.kind) || excused(a) - excused(b);
}

/** Sends to each device that is still owed, and keeps how each ended, so that a retry goes only to the rest. */
export async function sendToDevices(attempt: Attempt, content: Contents[Channel]): Promise<Result> {
  const { claimed, definition, profile, station, ticket } = attempt;
  const holds = !resendsWhenUncertain(definition, "push");
  const devices: Record<string, DeviceEnding> = { ...claimed.devices };
  const all = new Map(profile.push?.map((device, part) => [addressHash("push", deviceText(device)), { device, part }]));
  const owed = [...all].filter(
    ([hash]) => !devices[hash] && !findSuppression(definition, hash, claimed.suppressions ?? []),
  );
  const answers = await Promise.all(
    owed.map(async ([hash, { device, part }]) => ({
      hash,
      part,
      sent: await sendToDevice(attempt, device, hash, content),
    })),
  );

  const calls: Called[] = [];
  const open: Called[] = [];
  let blocked: Partial<Blocked> | undefined;
  for (const { hash, part, sent } of answers) {
    if (!("outcome" in sent)) {
      blocked = sent;
      continue;
    }
    const { kind } = sent.outcome;
    sent.record.part = part;
    calls.push(sent);
    const held = kind === "unknown" && holds;
    if (held || kind === "accepted" || kind === "invalid_recipient" || kind === "rejected") devices[hash] = kind;
    else open.push(sent);
  }

  const endings = Object.values(devices);
  const reached = claimed.reached || endings.includes("accepted");
  const records = calls.map((call) => call.record);
  const history = { ...historyOf(claimed), reached };
  history.doubt ||= endings.includes("unknown");
  const providerOf = (kind: Outcome["kind"]): string | undefined => records.find((it) => it.outcome === kind)?.provider;
  const kept = {
    devices,
    reached,
    calls: records,
    provider: providerOf("unknown") ?? ticket.pinned ?? providerOf("accepted") ?? records[0]?.provider,
  };

  const [deciding] = open.sort(byWeight);
  const [provider] = station.channel.providers;
  if (deciding && provider) {
    // A device that is held in doubt is not called again, so its doubt must not stop the retries of the others.
    const doubtSince = holds ? null : claimed.doubtSince;
    const result = resultOf({ ...attempt, claimed: { ...claimed, reached, doubtSince } }, provider, deciding);
    if (!history.doubt || result.state === "accepted") return { ...result, ...kept };
    // It is still stored, so that no expiry, cancellation or replay takes the delivery for unsent.
    return { ...result, ...kept, state: result.state === "dead" ? "uncertain" : result.state, doubt: true };
  }
  if (blocked) return { ...wait(history, blocked.reason ?? null, sleepFor(blocked, false)), ...kept };

  const spent = { ...history, attempts: history.attempts + Math.min(1, calls.length) };
  const failure = endings.includes("rejected") ? "rejected" : "invalid_recipient";
  const detail = records[0] && describeCall(records[0]);
  return { ...end(spent, "dead", endings.includes("unknown") ? "unknown_outcome" : failure), ...kept, detail };
}
