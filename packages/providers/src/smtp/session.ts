import { Readable } from "node:stream";
import type { SMTPConnectionOptions, SMTPConnectionSendInfo } from "nodemailer/lib/smtp-connection";
import type { Mime } from "../email/mime.ts";
import { NEVER_MS, TIMED_OUT } from "../transport.ts";

export interface Server {
  options: SMTPConnectionOptions;
  login: { user: string; pass: string } | undefined;
}

/** One SMTP connection. nodemailer's transports are passed over, because they requeue by themselves. */
export interface Session {
  /** Connects and logs in, unless it already has. `onBody` runs before the first byte of the message is written. */
  send(mime: Mime, signal: AbortSignal, onBody: () => void): Promise<SMTPConnectionSendInfo>;
  isUsable(): boolean;
  close(): void;
}

/** Servers commonly refuse more on one connection, and the refusal would cost a message an attempt. */
const MAX_MESSAGES = 100;

const CLOSED = Object.assign(new Error("The connection closed"), { code: "ECONNECTION" });

export async function loadSessions({ options, login }: Server): Promise<() => Session> {
  const { default: SMTPConnection } = await import("nodemailer/lib/smtp-connection");
  const timeouts = { connectionTimeout: NEVER_MS, greetingTimeout: NEVER_MS, socketTimeout: NEVER_MS };

  return function newSession(): Session {
    const connection = new SMTPConnection({ ...options, ...timeouts, dnsTimeout: NEVER_MS });
    let fail: ((error: Error) => void) | undefined;
    let sent = 0;
    let busy = false;
    connection.on("error", (error: Error) => fail?.(error));
    // nodemailer ends the connection first, and only then tells a pending send why.
    connection.on("end", () => setImmediate(() => fail?.(CLOSED)));

    function step<T>(start: (done: (error?: Error | null, result?: T) => void) => void): Promise<T> {
      return new Promise((resolve, reject) => {
        fail = reject;
        start((error, result) => (error ? reject(error) : resolve(result as T)));
      });
    }

    function giveUp(): void {
      fail?.(TIMED_OUT);
      connection.close();
    }

    return {
      async send({ envelope, raw }, signal, onBody): Promise<SMTPConnectionSendInfo> {
        if (signal.aborted) throw TIMED_OUT;
        signal.addEventListener("abort", giveUp);
        busy = true;
        try {
          if (sent === 0) await step((done) => connection.connect(done));
          if (sent === 0 && login) await step((done) => connection.login({ ...login }, done));
          const body = new Readable({
            read(): void {
              onBody();
              this.push(raw);
              this.push(null);
            },
          });
          const info = await step<SMTPConnectionSendInfo>((done) =>
            connection.send({ ...envelope, size: raw.length }, body, done),
          );
          sent++;
          return info;
        } catch (error) {
          // Closed before anyone hears of the failure, so that nothing more of this message can go out.
          connection.close();
          throw error;
        } finally {
          busy = false;
          signal.removeEventListener("abort", giveUp);
        }
      },
      isUsable: () => !connection.destroyed && sent > 0 && sent < MAX_MESSAGES,
      close(): void {
        if (!connection.destroyed && sent > 0 && !busy) connection.quit();
        connection.close();
      },
    };
  };
}
