import fc from "fast-check";
import { expect, test } from "vitest";
import { listSandboxed } from "./sandbox.ts";

const allows = (pattern: string, text: string) =>
  listSandboxed({ allow: [pattern] }, "slack", [{ text, hash: "hash" }]).length === 0;

test.each([
  ["*@example.com", "Ana@Example.COM", true],
  ["*@example.com", "ana@example.com.customer.test", false],
  ["*@example.com", "ana@example-com", false],
  ["*@example.com", "https://customer.test/ana@example.com", false],
  ["qa+*@example.com", "qa+7@example.com", true],
  ["+447700900*", "+447700900123", true],
  ["+44 (7700) 900-*", "+447700900123", true],
  ["+447700900*", "+447700901123", false],
  ["https://staging.example/*", "https://STAGING.example:443/hooks?a=1", true],
  ["https://staging.example", "https://staging.example/", true],
  ["https://staging.example/*", "https://staging.example.customer.test/", false],
  ["https://staging.example*", "https://staging.example@customer.test/", false],
  ["https://*.staging.example/*", "https://a.staging.example/hooks", true],
  ["https://*.staging.example/*", "https://customer.test/.staging.example/", false],
  ["https://hooks.example/test/*", "https://hooks.example/test/../live", false],
  ["*", "https://anywhere.test/", true],
])("%s and %s: %s", (pattern, text, allowed) => {
  expect(allows(pattern, text)).toBe(allowed);
});

test("a pattern with no star allows its own text and nothing longer", () => {
  const text = fc.stringMatching(/^[a-z][!-)+-.0-~]{0,20}$/);
  fc.assert(
    fc.property(text, text, (own, more) => allows(own, own) && !allows(own, own + more) && !allows(own, more + own)),
    { seed: 21 },
  );
});
