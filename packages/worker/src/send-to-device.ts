import { type Channel, type Contents, type Device, deviceText, type Outcome, providersFor } from "@postrider/core";
import type { Blocked } from "./gatekeeper.ts";
import { type Attempt, approach, type Called, messageFor, recordOf, transmit } from "./transmit.ts";

/** The first provider that reaches the device and is not closed takes it. */
export async function sendToDevice(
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
  // Doubt is sticky: no other provider may have a message that this one may have taken.
  const pinned = serving.filter(({ name }) => name === ticket.pinned);
  for (const provider of pinned.length > 0 ? pinned : serving) {
    const path = { ticket, provider: provider.name, address: hash };
    const turn = station.gatekeeper.recall(path) ?? (await approach(station, path, provider, definition.urgent));
    const message = messageFor(attempt, provider, device, content);
    const hasSpare = provider !== serving.at(-1);
    const sent =
      "finish" in turn
        ? await transmit(attempt, { provider, message, address: deviceText(device), hash, turn, hasSpare }).finally(
            () => turn.finish("unused"),
          )
        : turn;
    if (!("reason" in sent)) return sent;
    blocked = sent;
  }
  return blocked;
}
