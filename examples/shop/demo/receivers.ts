import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Server, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";

export interface Receivers {
  smtpUrl: string;
  httpUrl: string;
  /** What they kept. `deliveryId` comes from the Message-ID or the webhook-id header. */
  kept: { deliveryId: string; summary: string }[];
  /** Makes the mail server take the message that it has been refusing. */
  mend(): void;
}

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const refusal = (responseCode: number, message: string): Error => Object.assign(new Error(message), { responseCode });

/**
 * A mail server and a webhook endpoint on loopback. The mail server has a bad day: it defers the first message once,
 * refuses the second until it is mended, and keeps the third but hangs up before saying so.
 */
export async function startReceivers(): Promise<Receivers> {
  const kept: Receivers["kept"] = [];
  const places = new Map<string, number>();
  const sockets = new Map<number | undefined, Socket>();
  let mended = false;

  const smtp = new SMTPServer({
    disabledCommands: ["AUTH", "STARTTLS"],
    disableReverseLookup: true,
    async onData(stream, { remotePort }, reply) {
      const { messageId = "", subject = "" } = await simpleParser(stream);
      const deliveryId = messageId.slice(1, messageId.indexOf("@"));
      const isNew = !places.has(deliveryId);
      if (isNew) places.set(deliveryId, places.size + 1);
      const place = places.get(deliveryId);
      if (place === 1 && isNew) return reply(refusal(451, "Try again later"));
      if (place === 2 && !mended) return reply(refusal(554, "Refused by the content filter"));
      kept.push({ deliveryId, summary: `"${subject}"` });
      if (place === 3) sockets.get(remotePort)?.destroy();
      else reply();
    },
  }).on("error", () => {});
  smtp.server.on("connection", (socket: Socket) => sockets.set(socket.remotePort, socket));

  const http = createServer(async (request, response) => {
    const { data } = JSON.parse(await text(request)) as { data: unknown };
    kept.push({ deliveryId: String(request.headers["webhook-id"]), summary: JSON.stringify(data) });
    response.end();
  });

  return {
    smtpUrl: `smtp://${await listen(smtp.server)}`,
    httpUrl: `http://${await listen(http)}`,
    kept,
    mend() {
      mended = true;
    },
  };
}
