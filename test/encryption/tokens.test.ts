import { randomBytes } from "node:crypto";
import { createClient } from "postrider/client";
import { expect, test } from "vitest";
import { readKeyring, tokenSealer } from "../../packages/core/src/index.ts";
import { sharedFleet } from "../support/fleet.ts";

const [OLD, NEW] = [0, 1].map(() => randomBytes(32).toString("base64"));
const fleet = sharedFleet({ config: "test/stores/staging-config.ts", env: { POSTRIDER_ENCRYPTION_KEY: OLD } });

const statusOf = async (path: string, token: string) =>
  (await fleet.ingest(path, undefined, { authorization: `Bearer ${token}` })).status;
const opensInbox = (token: string) => statusOf("/v1/me/inbox/list", token);
const opensPortal = (token: string) => statusOf("/v1/portal/endpoints/list", token);

async function tokensOf(tenant: string) {
  await fleet.configIsRecorded();
  const { token: ana } = await fleet.client.tokens.create({ tenant, recipient: "ana" });
  const { token: portal } = await fleet.client.tokens.create({ tenant, portal: true });
  return { ana, portal };
}
const grantOf = (token: string, tenant: string, recipient: string) => ({
  keyId: token.split(".")[0],
  expiresAt: Date.now() + 60_000,
  tenant,
  recipient,
});

test("a token that is made from a dump opens nothing", async () => {
  const { ana, portal } = await tokensOf("dumped");
  const [stored] = await fleet.sql("select secret, token_secret from postrider.installation");
  for (const secret of Object.values(stored)) {
    expect(await opensInbox(tokenSealer(secret, "recipient").seal(grantOf(ana, "dumped", "ana")))).toBe(401);
    expect(await opensPortal(tokenSealer(secret, "portal").seal(grantOf(portal, "dumped", "")))).toBe(401);
  }
  expect([await opensInbox(ana), await opensPortal(portal)]).toEqual([200, 200]);
});

test("a token must name the holder of its key", async () => {
  const { ana } = await tokensOf("named");
  const [{ token_secret }] = await fleet.sql("select token_secret from postrider.installation");
  const { seal } = tokenSealer(readKeyring(OLD).decrypt(token_secret, ["installation", "true"]), "recipient");
  const statuses = [grantOf(ana, "named", "ana"), grantOf(ana, "named", "bo"), grantOf(ana, "other", "ana")];
  expect(await Promise.all(statuses.map((grant) => opensInbox(seal(grant))))).toEqual([200, 401, 401]);
});

test("a client with no key makes no token, and says which key it needs", async () => {
  const client = createClient({ databaseUrl: fleet.databaseUrl, environment: "test" });
  await expect(client.tokens.create({ recipient: "ana" }).finally(client.close)).rejects.toThrow(
    "POSTRIDER_ENCRYPTION_KEY is not set",
  );
});

test("revoking ends the tokens made so far, of that holder alone", async () => {
  const [own, others] = [await tokensOf("revoked"), await tokensOf("neighbour")];
  expect(await fleet.client.tokens.revoke({ tenant: "revoked", recipient: "ana" })).toEqual({ revoked: true });
  expect([await opensInbox(own.ana), await opensPortal(own.portal)]).toEqual([401, 200]);
  expect((await fleet.ingest("/v1/tokens/revoke", { tenant: "revoked", portal: true })).body).toEqual({
    revoked: true,
  });
  expect(await opensPortal(own.portal)).toBe(401);

  for (const { ana, portal } of [others, await tokensOf("revoked")])
    expect([await opensInbox(ana), await opensPortal(portal)]).toEqual([200, 200]);
});

test("a change through the portal is audited with its endpoint, and one that is refused is not", async () => {
  const { portal } = await tokensOf("audited");
  const post = (name: string, body: object) =>
    fleet.ingest(`/v1/portal/endpoints/${name}`, body, { authorization: `Bearer ${portal}` });
  const { id } = (await post("create", { url: "https://acme.example/secret-path" })).body;
  await post("disable", { id });
  expect((await post("test", { id })).status).toBe(400);
  await fleet.client.endpoints.enable({ tenant: "audited", id });

  const selection = { tenant: "audited", endpoint: id };
  expect((await fleet.admin("/v1/audit")).body.items).toMatchObject([
    { actor: "the portal", action: "disabled an endpoint", selection },
    { actor: "the portal", action: "added an endpoint", selection },
  ]);
});

// Last, since it takes the first key away.
test("tokens outlast a rotation of the key", async () => {
  const { ana, portal } = await tokensOf("rotated");
  await fleet.roles[0].stop();
  expect(await fleet.cli(["encrypt"], { env: { POSTRIDER_ENCRYPTION_KEY: `${NEW},${OLD}` } })).toMatchObject({
    code: 0,
  });
  await fleet.start("ingest", { env: { POSTRIDER_ENCRYPTION_KEY: NEW } });
  expect([await opensInbox(ana), await opensPortal(portal)]).toEqual([200, 200]);
});
