import { context, propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { type CallContext, type Message, messageOf, type Outcome, type Provider, SECOND } from "@postrider/core";

const THAW_GRACE_MS = 250;
/** How long an adapter has, after its signal, to say whether anything was written. */
const ABORT_GRACE_MS = SECOND;

/** Runs code that is not ours, and always resolves: with `late` if that code outstays the timeout and its signal. */
export function within<T>(
  timeoutMs: number,
  run: (call: CallContext) => Promise<T>,
  late: T,
  threw: (error: unknown) => T,
): Promise<T> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    const dueAt = performance.now() + timeoutMs;
    const abort = (): void => {
      timer = setTimeout(resolve, ABORT_GRACE_MS, late);
      controller.abort();
    };
    let timer = setTimeout(() => {
      // A process that was frozen runs its timers before it reads its sockets, where the answer may be waiting.
      if (performance.now() - dueAt > THAW_GRACE_MS) timer = setTimeout(abort, THAW_GRACE_MS);
      else abort();
    }, timeoutMs);
    const done = (value: T): void => {
      clearTimeout(timer);
      resolve(value);
    };
    try {
      run(controller).then(done, (error: unknown) => done(threw(error)));
    } catch (error) {
      done(threw(error));
    }
  });
}

const KINDS = new Set(["accepted", "retry", "throttled", "misconfigured", "invalid_recipient", "rejected", "unknown"]);
const TIMED_OUT: Outcome = { kind: "unknown", code: "timeout" };
const threw = (error: unknown): Outcome => ({ kind: "unknown", code: "the adapter threw", detail: messageOf(error) });

async function send(adapter: Provider, message: Message, timeoutMs: number): Promise<Outcome> {
  const outcome = await within(timeoutMs, async (call) => adapter.send(message, call), TIMED_OUT, threw);
  if (!KINDS.has(outcome?.kind)) return { kind: "unknown", code: "the adapter returned no outcome" };
  const pauses = outcome.kind === "throttled" || outcome.kind === "misconfigured";
  return pauses ? { ...outcome, scope: outcome.scope ?? "account" } : outcome;
}

/** One call to a provider, in the trace of the call that published the event. */
export function callProvider(
  adapter: Provider,
  message: Message,
  timeoutMs: number,
  traceparent: string | null,
): Promise<Outcome> {
  if (!traceparent) return send(adapter, message, timeoutMs);
  const attributes = {
    "postrider.delivery_id": message.id,
    "postrider.notification": message.notification,
    "postrider.provider": adapter.name,
  };
  const parent = propagation.extract(ROOT_CONTEXT, { traceparent });
  const span = trace
    .getTracer("postrider")
    .startSpan(`send ${adapter.channel}`, { kind: SpanKind.CLIENT, attributes }, parent);
  return context.with(trace.setSpan(parent, span), async () => {
    const outcome = await send(adapter, message, timeoutMs);
    span.setAttribute("postrider.outcome", outcome.kind);
    if (outcome.kind !== "accepted") span.setStatus({ code: SpanStatusCode.ERROR, message: outcome.code });
    span.end();
    return outcome;
  });
}
