import type { Fleet } from "../support/fleet.ts";

export const range = (length: number) => Array.from({ length }, (_, index) => index);

/** An email to a recipient who is named after the key, so that tests which share a fleet never share an address. */
export const mail = (key: string, more = {}) => ({
  notification: "mailed",
  idempotencyKey: key,
  to: { id: key, email: `${key}@example.com` },
  ...more,
});

export const hook = (fleet: Fleet, key: string, more = {}) => ({
  notification: "hooked",
  idempotencyKey: key,
  to: { id: key, webhook: fleet.httpServer.endpoint(`/${key}`) },
  ...more,
});

/** What the mail server kept for the keys that start with this. */
export const mailFor = (fleet: Fleet, key: string) => fleet.mailServer.received.filter(({ to }) => to.startsWith(key));

export const nested = (levels: number): object => (levels > 1 ? { a: nested(levels - 1) } : {});

/** The JSON that a command prints. It must succeed. */
export async function json(fleet: Fleet, command: string) {
  const { code, stdout, stderr } = await fleet.cli([...command.split(" "), "--json"]);
  if (code !== 0) throw new Error(`postrider ${command} failed:\n${stderr}`);
  return JSON.parse(stdout);
}

/** A promise for a receiver's script to wait on, and the function that lets it go. */
export function gate() {
  let open = () => {};
  const opened = new Promise<undefined>((resolve) => {
    open = () => resolve(undefined);
  });
  return { opened, open };
}
