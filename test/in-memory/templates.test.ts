import { defineNotification, z } from "postrider";
import { expect, test } from "vitest";
import { define, email, PHONE, person, sharedHarness, sms } from "../support/harness.ts";

const everywhere = define("everywhere", {
  channels: { email: { ...email, html: "<p>{{ v }}</p>", headers: { "X-Ref": "{{ v }}" } }, sms, slack: sms },
});
const html = [
  "{{ v | escape }}",
  "{% capture c %} {{ v }} {% endcapture %}{{ c | strip }}",
  "{% echo v %}",
  "{% assign c = v | append: '' | strip %}{{ c }}",
  "{% cycle v, v %}",
  "{{ v | newline_to_br }}",
  '{% render "value" %}',
];
const roundabout = define("roundabout", { channels: { email: { subject: "s", html: html.join("|") } } });
const translated = define("translated", {
  channels: { email: { ...email, html: "<p>Hello</p>", locales: { de: { text: "Hallo" }, pt_br: { text: "Olá" } } } },
});
const framed = define("framed", {
  channels: { email: { subject: "s", html: '{% layout "base" %}{% block body %}{{ v }}{% endblock %}' } },
});
const billed = define("billed", {
  channels: { email: { ...email, from: "{{ tenant.name }} billing <billing@example.com>", replyTo: "ar@example.com" } },
});
let loadFile = async (_variables) => [];
const invoice = define("invoice", { channels: { email: { ...email, attachments: (it) => loadFile(it) } } });
const coded = define("coded", {
  channels: {
    email: { subject: ({ v }) => v.repeat(v === "fail" ? -1 : 2), html: async (it) => `<b>${it.recipient.id}</b>` },
  },
});
const weekly = define("weekly", {
  kind: "promotional",
  digest: { window: "1h" },
  channels: { email: { subject: "{{ count }}", text: '{% render "footer" %}', html: "<body>{{ count }}</body>" } },
});
const priced = define("priced", {
  dedupeByTitle: { title: "{{ v | quoted }}" },
  channels: { email: { subject: "s", html: "-", locales: { de: { html: '{% render "price" %}' } } } },
});
const renamed = defineNotification({
  id: "renamed",
  version: 2,
  payload: z.object({ v: z.string() }),
  upgrade: (old) => ({ v: old.text }),
  channels: { email },
});

const world = sharedHarness({
  notifications: [everywhere, roundabout, translated, framed, billed, invoice, coded, weekly, priced, renamed],
  filters: { quoted: (text) => `<${text}>` },
  publicUrl: "https://notify.example.com",
  layouts: {
    base: "<h1>{{ tenant.name }}</h1>{% block body %}{% endblock %}<i>{{ recipient.name }}</i>",
    value: "{{ v }}",
    price: '{{ v | money: "EUR" | quoted }} {{ "2027-03-01T15:00:00Z" | datetime: "long" }}',
    footer: "{{ unsubscribeUrl }}",
  },
});
const ana = person("ana");
const reachable = person("ana", { phone: PHONE, slack: "https://hooks.example.com/a" });
const on = (channel: string) => world.sent().find((it) => it.channel === channel);

test("a value is escaped once for where it lands", async () => {
  const v = "O'Brien & <Co>";
  await world.send(everywhere, "k", reachable, { payload: { v } });
  expect(on("email")).toMatchObject({ subject: v, text: `It is ${v}`, html: "<p>O&#39;Brien &amp; &lt;Co&gt;</p>" });
  expect(on("sms").text).toBe(v);
  expect(on("slack").text).toBe("O'Brien &amp; &lt;Co&gt;");
});

test("a value is escaped once, whichever tags and filters it passes through", async () => {
  await world.send(roundabout, "k", ana, { payload: { v: "<&>" } });
  expect(on("email").html.split("|")).toEqual(html.map(() => "&lt;&amp;&gt;"));
});

test("payload text is never a template, and cannot add a header", async () => {
  await world.send(everywhere, "k", ana, { payload: { v: "{{ recipient.email }}\r\nBcc: eve@example.com" } });
  const line = "{{ recipient.email }} Bcc: eve@example.com";
  expect(on("email")).toMatchObject({ subject: line, headers: { "X-Ref": line } });
});

test("a reader gets the nearest variant, and the delivery records the locale and the wording's version", async () => {
  const to = Object.entries({ a: "de-AT", b: "pt_br", c: "en_CA" }).map(([id, locale]) => person(id, { locale }));
  await world.send(translated, "k", to);
  const texts = Object.fromEntries(world.sent().map((it) => [it.recipient, [it.text, it.html]]));
  expect(texts).toEqual({ a: ["Hallo", undefined], b: ["Olá", undefined], c: ["It is hello", "<p>Hello</p>"] });
  const deliveries = await world.deliveries();
  expect(deliveries.map((it) => it.locale)).toEqual(["de", "pt-BR", "en"]);
  expect(new Set(deliveries.map((it) => it.templateVersion)).size).toBe(3);
});

test("a layout formats for the reader, and has the config's filters", async () => {
  await world.send(priced, "k", person("ana", { locale: "de-DE", timeZone: "+05:30" }), { payload: { v: "1234.5" } });
  expect(on("email").html).toBe("&lt;1.234,50\u00a0€&gt; 1. März 2027 um 20:30");
});

test("a layout sees the tenant's data and the recipient", async () => {
  await world.harness.tenants.set({ id: world.tenant, data: { name: "A & B" } });
  await world.send(framed, "k", person("ana", { name: "Ana" }));
  expect(on("email").html).toBe("<h1>A &amp; B</h1>hello<i>Ana</i>");
});

test("a notification's sender goes before its tenant's", async () => {
  const senders = { from: "Acme <hi@acme.example>", replyTo: "help@acme.example" };
  await world.harness.tenants.set({ id: world.tenant, data: { name: "Acme" }, ...senders });
  await world.send(translated, "tenant's", ana);
  await world.send(billed, "own", ana);
  expect(world.sent()).toMatchObject([
    senders,
    { from: "Acme billing <billing@example.com>", replyTo: "ar@example.com" },
  ]);
});

test("attachments are loaded at send time, and a loader that fails is tried again", async () => {
  loadFile = () => Promise.reject(new Error("the bucket is down"));
  await world.send(invoice, "k", ana, { payload: { v: "A-1" } });
  expect(await world.outcomes("k")).toEqual(["email pending retrying"]);

  loadFile = async ({ v }) => [{ filename: `${v}.pdf`, content: Buffer.from("%PDF") }];
  await world.advance("10s");
  expect(world.sent()).toMatchObject([{ attachments: [{ filename: "A-1.pdf", base64: btoa("%PDF") }] }]);
});

test("a template may be a function, and no provider is called when it throws", async () => {
  await world.send(coded, "good", ana, { payload: { v: "ha" } });
  await world.send(coded, "bad", ana, { payload: { v: "fail" } });
  expect(world.sent()).toMatchObject([{ subject: "haha", html: "<b>ana</b>" }]);
  expect(await world.outcomes("bad")).toEqual(["email dead render_failed"]);
});

test("a digest's own footer, and the one that its HTML is given, have the link of its header", async () => {
  await world.send(weekly, "k", person("ana", { locale: "de" }));
  await world.advance("1h");
  const { text, html, headers } = on("email");
  expect(text).toMatch(/^https:\/\/notify\.example\.com\/v1\/unsubscribe\?token=./);
  expect(headers["List-Unsubscribe"]).toBe(`<${text}>`);
  expect(html).toMatch(`<a href="${text}">Von diesen E-Mails abmelden</a></p></body>`);
});

test("an older payload is lifted by upgrade", async () => {
  await world.publishRaw({
    notification: "renamed",
    idempotencyKey: "k",
    to: ana,
    version: 1,
    payload: { text: "old" },
  });
  expect(on("email").subject).toBe("old");
});
