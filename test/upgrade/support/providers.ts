import type { Outcome } from "postrider";
import { type Call, startHttpServer } from "../../support/receivers.ts";
import { endpointOf } from "./events.ts";

export interface Heard {
  provider: string;
  deliveryId: string;
  key: string;
  /** An email address, a phone number, a device's token or a URL. */
  to: string;
  body: string;
  /** Those that authorise or sign a call of a real adapter. */
  headers?: Record<string, string>;
}

/** An outcome for the config's own providers, or an HTTP status for a real adapter. "silence" never answers. */
export type Answer = Outcome | number | "silence" | "hang up";

export const BUSY: Outcome = { kind: "retry", code: "busy", detail: "Try later", isolated: true };
export const REJECTED: Outcome = { kind: "rejected", code: "refused", detail: "Not this one" };

/** One entry for each message, so several for a batch, which all have its key and its whole body. */
function read({ path, headers: all, body }: Call): Heard[] {
  const provider = path.split("/")[1];
  const kept = Object.entries(all).filter(([name]) => /^(authorization$|webhook-|x-)/.test(name));
  const headers = kept.length > 0 ? (Object.fromEntries(kept) as Heard["headers"]) : undefined;
  const key = String(all["webhook-id"] ?? all["idempotency-key"]);
  // The real webhook adapter keeps the path of an endpoint's URL, and puts its `baseUrl` in front.
  if (all["webhook-id"])
    return [{ provider, deliveryId: key, key, to: endpointOf(path.split("/")[2]).url, body, headers }];
  return [JSON.parse(body)].flat().map((message) => {
    const [to] = [message.to].flat();
    const deliveryId = message.tags?.[0].value ?? key.slice(0, 36);
    return { provider, deliveryId, key, to: to.token ?? to.url ?? to, body, headers };
  });
}

/** Stands in for every provider of the config, and accepts whatever it has no other answer for. */
export async function startProviders() {
  const server = await startHttpServer();
  const answers = new Map<string, (Answer | Promise<Answer>)[]>();
  server.script = async (call) => {
    const messages = read(call);
    const data = messages.map(({ deliveryId }) => ({ id: `taken-${deliveryId.slice(-8)}` }));
    const [{ id }] = data;
    const answer = await answers.get(messages[0].to)?.shift();
    if (answer === undefined && call.path.endsWith("/batch")) return { status: 200, body: { data } };
    if (answer === undefined) return { status: 200, body: { kind: "accepted", providerMessageId: id, id } };
    return typeof answer === "object" ? { status: 200, body: answer } : answer;
  };
  return {
    url: server.url,
    port: server.port,
    stop: server.halt,
    /** Every call, whatever it was answered. */
    heard: () => server.received.flatMap(read),
    /** Sets the answers to the next calls for this address. A batch is answered as its first message. */
    answer: (to: string, ...next: (Answer | Promise<Answer>)[]) => void answers.set(to, next),
  };
}
