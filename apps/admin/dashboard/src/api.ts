import type { listCaptured } from "@postrider/admin";
import type * as operations from "@postrider/operations";

type Operations = typeof operations;

/** Only types are imported, so a change to an operation fails this build and none of the server is bundled. */
interface Reads {
  status: Operations["status"];
  history: Operations["history"];
  search: Operations["search"];
  timeline: Operations["timeline"];
  audit: Operations["audit"];
  captured: ReturnType<typeof listCaptured>;
  "dlq/causes": Operations["dlq"]["causes"];
  "dlq/list": Operations["dlq"]["list"];
  "uncertain/causes": Operations["uncertain"]["causes"];
  "uncertain/list": Operations["uncertain"]["list"];
  "suppressions/list": Operations["suppressions"]["list"];
  "notifications/list": Operations["notifications"]["list"];
}

interface Writes {
  pause: Operations["pause"];
  resume: Operations["resume"];
  probe: Operations["probe"];
  explain: Operations["explain"];
  "dlq/replay": Operations["dlq"]["replay"];
  "dlq/discard": Operations["dlq"]["discard"];
  "uncertain/resend": Operations["uncertain"]["resend"];
  "uncertain/mark-sent": Operations["uncertain"]["markSent"];
  "suppressions/lift": Operations["suppressions"]["lift"];
  "notifications/preview": Operations["notifications"]["preview"];
}

type Routes = Reads & Writes;
export type Input<Name extends keyof Routes> = operations.InputOf<Routes[Name]>;
export type Result<Name extends keyof Routes> = operations.ResultOf<Routes[Name]>;
export type Status = Result<"status">;
export type Catalogue = Result<"notifications/list">;

export const SESSION_CHANGED = "postrider:session";
export const DATA_CHANGED = "postrider:data";

export interface Session {
  token: string;
  name: string;
}

/** Kept for this tab only. */
export function readSession(): Session | null {
  return JSON.parse(sessionStorage.getItem("session") ?? "null");
}

export function setSession(session: Session | null): void {
  sessionStorage.setItem("session", JSON.stringify(session));
  dispatchEvent(new Event(SESSION_CHANGED));
}

async function request<T>(path: string, body: unknown, session = readSession()): Promise<T> {
  const response = await fetch(`v1/${path}`, {
    headers: {
      authorization: `Bearer ${session?.token.replace(/[^ -~]/g, "?")}`,
      "content-type": "application/json",
      // A header holds only ASCII.
      "postrider-actor": (session?.name || "dashboard").normalize("NFKD").replace(/[^ -~]/g, ""),
    },
    ...(body === undefined ? { signal: AbortSignal.timeout(30_000) } : { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => {
    throw new Error(
      "Postrider does not answer. Check that it is running, and that you can still reach its admin port.",
    );
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  if (response.status === 401 && session?.token === readSession()?.token) setSession(null);
  throw new Error(answer?.error?.message ?? `The server answered with HTTP ${response.status}.`);
}

export function queryOf(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export function get<Name extends keyof Reads>(name: Name, input: Input<Name>): Promise<Result<Name>> {
  return request(name + queryOf(input), undefined);
}

export function post<Name extends keyof Writes>(name: Name, input: Input<Name>): Promise<Result<Name>> {
  return request(name, input);
}

export async function signIn(session: Session): Promise<void> {
  await request("captured?limit=1", undefined, session);
  setSession(session);
}
