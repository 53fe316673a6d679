import { hasCopies } from "@postrider/core";
import { type Answer, answerOf, type Called, type Outgoing } from "../attempt.ts";
import { signalsOutage } from "../limits/blame.ts";
import { judge } from "../limits/judge.ts";
import { laneFor, type Target } from "./clear.ts";
import { separateCopies } from "./copies.ts";

/** Makes a message's record of a call, and tells the fleet what the answer says of the provider. */
export async function readAnswer(
  { attempt, provider, message, address, scope, probes, frozen }: Outgoing,
  { outcome: said, durationMs, isEcho, batchLimit }: Called,
  target: Pick<Target, "address" | "part" | "permit">,
): Promise<Answer> {
  const { worker, claimed } = attempt;
  const { channel } = worker.channel;
  const outcome = hasCopies(channel, message.content) ? await separateCopies(attempt, provider.name, said) : said;
  const made = { provider: provider.name, durationMs };
  const answer = answerOf(attempt, outcome, { part: target.part, ...made });
  const { code } = answer.record;
  worker.runtime.emit("attempt.finished", { deliveryId: claimed.id, channel, ...made, outcome: outcome.kind, code });

  const failuresInARow = target.permit.finish(signalsOutage(outcome) ? "failed" : "answered");
  const blame = await judge(attempt, { scope, address, outcome, failuresInARow, probes, isEcho });
  // The refusal was not this message's own, so it is owed another try.
  if (blame && outcome.kind === "rejected") answer.outcome = { kind: "retry", code: outcome.code };
  return Object.assign(answer, {
    hash: target.address.hash,
    blame,
    lane: blame && laneFor(channel, blame.hold),
    batchLimit,
    frozen,
  });
}
