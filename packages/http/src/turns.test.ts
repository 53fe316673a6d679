import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { createTurns } from "./turns.ts";

test("however many portals' requests hang, a recipient has a turn", async () => {
  const turns = createTurns();
  const begun: string[] = [];
  const hanging = (name: string) => () => new Promise(() => begun.push(name));
  for (const tenant of ["a", "b", "c", "d"]) void turns.portal(tenant, hanging(tenant));
  await setImmediate();

  expect(await turns.recipient("ana", async () => "served")).toBe("served");
  expect(begun).toEqual(["a", "b"]);
});

test("long work lets other portals, and its own caller's other requests, go between its steps", async () => {
  const turns = createTurns();
  const order: string[] = [];
  const long = (tenant: string) =>
    turns.portal(tenant, async (giveWay) => {
      for (let step = 0; step < 3; step++) await setImmediate().then(giveWay);
      order.push("long");
    });
  const short = (tenant: string) => turns.portal(tenant, async () => void order.push("short"));
  await Promise.all([long("a"), long("b"), long("c"), short("a"), short("d")]);

  expect(order).toEqual(["short", "short", "long", "long", "long"]);
});

test("work that fails gives its turn back", async () => {
  const turns = createTurns();
  const failing = () => turns.portal("a", (giveWay) => giveWay().then(() => Promise.reject(new Error("broken"))));
  for (let time = 0; time < 4; time++) await expect(failing()).rejects.toThrow("broken");
  expect(await turns.portal("a", async () => "served")).toBe("served");
});
