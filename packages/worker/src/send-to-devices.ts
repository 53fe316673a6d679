import {
  addressHash,
  type Channel,
  type Contents,
  type Device,
  deviceText,
  end,
  findSuppression,
  type Outcome,
  providersFor,
  resendsWhenUncertain,
  wait,
} from "@postrider/core";
import type { DeviceEnding } from "@postrider/store";
import type { Blocked } from "./gatekeeper.ts";
import { historyOf, type Result } from "./recheck.ts";
import { resultOf, sleepFor } from "./send-once.ts";
import { type Attempt, approach, type Called, describeCall, messageFor, recordOf, transmit } from "./transmit.ts";

/** The first provider that reaches the device and is not closed takes it. */
async function sendToDevice(
  attempt: Attempt,
  device: Device,
  hash: string,
  content: Contents[Channel],
): Promise<Called | Partial<Blocked>> {
  const { station, ticket, definition } = attempt;
  const serving = providersFor(station.channel, definition).filter(({ adapter }) => adapter?.serves?.(device) ?? true);
  if (serving.length === 0) {
    const outcome: Outcome = {
      kind: "rejected",
      code: `no provider for ${device.service}; add one to channels.push, then replay`,
    };
    return { outcome, record: recordOf(attempt, "none", outcome) };
  }
  let blocked: Partial<Blocked> = {};
  for (const provider of serving) {
    const path = { ticket, provider: provider.name, address: hash };
    const turn = station.gatekeeper.recall(path) ?? (await approach(station, path, provider));
    const message = messageFor(attempt, provider, device, content);
    const sent =
      "finish" in turn
        ? await transmit(attempt, { provider, message, address: deviceText(device), turn }).finally(() =>
            turn.finish("unused"),
          )
        : turn;
    if (!("reason" in sent)) return sent;
    blocked = sent;
  }
  return blocked;
}

/** Of the devices that are still owed, the outcome that decides when the delivery is tried next. */
const WEIGHT: Outcome["kind"][] = ["unknown", "retry", "throttled", "misconfigured"];

/** Sends to each device that is still owed, and keeps how each ended, so that a retry goes only to the rest. */
export async function sendToDevices(attempt: Attempt, content: Contents[Channel]): Promise<Result> {
  const { claimed, definition, profile, station } = attempt;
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
    const held = kind === "unknown" && !resendsWhenUncertain(definition, "push");
    if (held || kind === "accepted" || kind === "invalid_recipient" || kind === "rejected") devices[hash] = kind;
    else open.push(sent);
  }

  const endings = Object.values(devices);
  const reached = claimed.reached || endings.includes("accepted");
  const records = calls.map((call) => call.record);
  const kept = {
    devices,
    reached,
    calls: records,
    provider: (records.find((it) => it.outcome === "accepted") ?? records[0])?.provider,
  };
  const history = { ...historyOf(claimed), reached };
  const [deciding] = open.sort((a, b) => WEIGHT.indexOf(a.outcome.kind) - WEIGHT.indexOf(b.outcome.kind));
  if (deciding) {
    const [provider] = station.channel.providers;
    const result = provider && resultOf({ ...attempt, claimed: { ...claimed, reached } }, provider, deciding);
    // A device that is held in doubt is remembered in `devices`, and must not stop the others from being retried.
    const lost = result?.state === "dead" && endings.includes("unknown");
    if (result) return { ...result, ...kept, ...(lost && { state: "uncertain", doubt: true }) };
  }
  if (blocked) return { ...wait(history, blocked.reason ?? null, sleepFor(blocked, false)), ...kept };

  const spent = {
    ...history,
    attempts: history.attempts + Math.min(1, calls.length),
    doubt: history.doubt || endings.includes("unknown"),
  };
  const failure = endings.includes("rejected") ? "rejected" : "invalid_recipient";
  const detail = records[0] && describeCall(records[0]);
  return { ...end(spent, "dead", endings.includes("unknown") ? "unknown_outcome" : failure), ...kept, detail };
}
