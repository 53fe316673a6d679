import fc from "fast-check";
import { Liquid } from "liquidjs";
import { expect, test } from "vitest";
import { compile } from "../test-support.ts";

const render = async (text: string, payload = {}) => (await compile("sms", { text }).render(payload)).text;

test.each([
  ["4.99 | times: 5", "24.95"],
  ["0.1 | plus: 0.2", "0.3"],
  ["0.3 | minus: 0.1", "0.2"],
  ["0.3 | divided_by: 0.1", "3"],
  ["0.3 | divided_by: 0.1, true", "3"],
  ["0.3 | modulo: 0.1", "0"],
  ["-5.5 | modulo: 2.1", "0.8"],
  ["1.1 | times: 100 | ceil", "110"],
  ["4.35 | times: 100 | floor", "435"],
  ["1.005 | round: 2", "1.01"],
  ["-2.5 | round", "-3"],
  ["1250 | round: -2", "1300"],
  ["1 | divided_by: 3", "0.3333333333333333"],
  ["1 | divided_by: 3 | times: 3", "1"],
  ['"19.99" | times: "3"', "59.97"],
  ['4.99 | times: 5 | money: "USD"', "$24.95"],
  ["prices | sum", "0.6"],
  ['lines | sum: "price"', "3.3"],
  ["large | plus: 2", "9007199254740995"],
  ["large | times: -1 | abs", "9007199254740993"],
  ["large | at_least: 1", "9007199254740993"],
  ['"12345678901234567.89" | minus: 0.01 | at_most: "99999999999999999"', "12345678901234567.88"],
])("%s is %s, in text and in HTML", async (expression, expected) => {
  const payload = { prices: [0.1, 0.2, "0.3"], lines: [{ price: 1.1 }, { price: 2.2 }, {}], large: 9007199254740993n };
  const source = `{{ ${expression} }}`;
  const mail = await compile("email", { subject: "s", text: source, html: source }).render(payload);
  expect([mail.text, mail.html]).toEqual([expected, expected]);
});

test("a result is a number, which compares as one, also when it was captured in HTML", async () => {
  const html = "{% capture p %}0.1{% endcapture %}{% assign t = p | plus: 0.2 %}{% if t == 0.3 %}equal{% endif %}";
  expect((await compile("email", { subject: "s", html }).render()).html).toBe("equal");
});

test("prices come to what whole cents do", async () => {
  const text = "{{ price | times: quantity | plus: postage | minus: discount }}";
  const total = compile("sms", { text });
  const cents = fc.integer({ min: 0, max: 10_000_000 });
  await fc.assert(
    fc.asyncProperty(cents, fc.nat(1000), cents, cents, async (price, quantity, postage, discount) => {
      const payload = { price: price / 100, quantity, postage: postage / 100, discount: discount / 100 };
      expect((await total.render(payload)).text).toBe(String((price * quantity + postage - discount) / 100));
    }),
    { seed: 1 },
  );
});

test.each(["plus", "minus", "times", "divided_by", "modulo", "at_least", "at_most", "abs", "ceil", "floor", "round"])(
  "%s reads whole numbers, and what is no number, as Liquid does",
  async (filter) => {
    const values = [7, -2, 0, " 4 ", "3px", "none", "", null, true];
    const pairs = values.flatMap((a) => values.map((b) => ({ a, b })));
    const text = `{% for it in pairs %}{{ it.a | ${filter}: it.b }},{% endfor %}`;
    expect(await render(text, { pairs })).toBe(await new Liquid().parseAndRender(text, { pairs }));
  },
);

test("squaring without end stops at infinity", async () => {
  const text = "{% assign n = 99 %}{% for i in (1..200) %}{% assign n = n | times: n %}{% endfor %}{{ n }}";
  expect(await render(text)).toBe("Infinity");
});
