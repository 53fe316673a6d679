import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { Liquid } from "liquidjs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { defineNotification } from "../../definitions/notification.ts";
import { settingsForOne } from "../../definitions/settings.ts";
import { timeZoneSchema } from "../../policy/local-time.ts";
import { releaseTime } from "../../policy/quiet-hours.ts";
import { compile } from "../test-support.ts";

const TRANSLATED = ["de", "ru", "ar"];

async function render(text, v, profile = {}, config = {}) {
  const locales = Object.fromEntries(TRANSLATED.map((tag) => [tag, { text }]));
  const content = await compile("sms", { text: `[${text}]`, locales }, config).render({ v }, profile);
  return content.text.replace(/^\[|\]$/g, "").replace(/[\u00a0\u202f]/g, " ");
}

const NEW_YORK = { timeZone: "America/New_York" };
const INDIA = { timeZone: "+05:30" };
const BERLIN = { locale: "de-DE", timeZone: "Europe/Berlin" };
const AT = "2027-03-01T15:00:00Z";
const RealDate = Date;

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

describe.each(["America/New_York", "Pacific/Apia"])("on a worker in %s", (zone) => {
  test.each([
    ['date: "%B %-d", recipient.timeZone', "2027-03-31", NEW_YORK, "March 31"],
    ['date: "%F", recipient.timeZone', "March 31, 2027", NEW_YORK, "2027-03-31"],
    ['date: "%F"', "2011-12-30", {}, "2011-12-30"],
    ['date: "%H:%M"', "2027-03-14T02:30:00Z", {}, "02:30"],
    ['date: "%H:%M"', new Date("2027-03-14T02:30:00Z"), {}, "02:30"],
    ['date: "%H:%M"', "2027-07-01T16:00:00", {}, "16:00"],
    ['date: "%H:%M %z", recipient.timeZone', "2027-07-01 16:00", NEW_YORK, "16:00 -0400"],
    ['date: "%H:%M"', "2027-07-01 16:00:00.123456+02", {}, "14:00"],
    ['date: "%H:%M"', "2027-07-01T16:00:00+02", {}, "14:00"],
    ['date: "%H:%M"', "Thu, 01 Jul 2027 16:00:00 EDT", {}, "20:00"],
    ['date: "%H:%M"', "July 1, 2027 4:00 pm (EST)", {}, "16:00"],
    ['date: "%H:%M %:z", recipient.timeZone', AT, INDIA, "20:30 +05:30"],
    ['date: "%H:%M", recipient.timeZone', AT, {}, "15:00"],
    ['date: "%H:%M", recipient.timeZone', "now", NEW_YORK, "21:30"],
    ['date: "%F"', 1800000000n, {}, "2027-01-15"],
    ['date: "%F"', "soon", {}, "soon"],
    ["date_to_xmlschema", "2027-03-14T02:30:00", {}, "2027-03-14T02:30:00+00:00"],
    ["date_to_rfc822", "now", {}, "Sun, 14 Mar 2027 02:30:00 +0000"],
    ["date_to_string", "2027-03-01T23:30:00", {}, "01 Mar 2027"],
    ['date_to_long_string: "ordinal", "US"', "2027-03-22", {}, "March 22nd, 2027"],
    ["default: 1", new Date(AT), {}, "2027-03-01T15:00:00.000Z"],
    ["raw", new Date(AT), {}, "2027-03-01T15:00:00.000Z"],
    ["join", new Set([new Date(AT), 1n]), {}, "2027-03-01T15:00:00.000Z 1"],
    ['datetime: "long"', AT, BERLIN, "1. März 2027 um 16:00"],
    ['datetime: "long"', new Date(AT), { locale: "de" }, "1. März 2027 um 15:00 UTC"],
    ['datetime: "long"', "2027-03-31", NEW_YORK, "March 31, 2027"],
    ['datetime: "short"', "2027-03-28T02:30:00", BERLIN, "28.03.27, 02:30"],
    ['datetime: "full", time: "none"', AT, BERLIN, "Montag, 1. März 2027"],
    ['datetime: "none"', AT, INDIA, "8:30 PM"],
    ['datetime: "none", time: "long"', AT, INDIA, "8:30:00 PM UTC+05:30"],
    ['datetime: "none", time: "long", zone: "America/Chicago"', AT, NEW_YORK, "9:00:00 AM CST"],
    ['datetime: "long", time: "none"', AT, { locale: "fr-CH" }, "1 March 2027"],
  ])("%s of %s", async (filter, v, profile, expected) => {
    vi.stubEnv("TZ", zone);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2027-03-14T02:30:00Z") });
    expect(await render(`{{ v | ${filter} }}`, v instanceof RealDate ? new Date(v) : v, profile)).toBe(expected);
  });
});

test("date writes an instant as stock Liquid does on an English worker in UTC", async () => {
  vi.stubEnv("TZ", "UTC");
  const stock = new Liquid({ timezoneOffset: 0, locale: "en-US" });
  const text = "[{{ v | date: pattern, zone }}]";
  const ours = compile("sms", { text });
  const part = fc.tuple(
    fc.constantFrom("", "", "-", "_", "0", "^", "#", ":"),
    fc.constantFrom("", "", "1", "12"),
    fc.constantFrom(..."aAbBCdDeFgGhHIjklLmMnNpPqrRsStTuUVwWyYzZ%J"),
  );
  const payload = fc.record({
    v: fc.integer({ min: 1e8, max: 4e9 }).map((seconds) => new Date(seconds * 1000 + (seconds % 1000)).toISOString()),
    pattern: fc
      .array(part, { minLength: 20, maxLength: 30 })
      .map((parts) => parts.map((it) => `%${it.join("")}`).join()),
    zone: fc.constantFrom(undefined, 360, "UTC", "America/New_York", "Asia/Kathmandu", "PST"),
  });
  const same = fc.asyncProperty(payload, async (it) => {
    expect((await ours.render(it)).text).toBe(stock.parseAndRenderSync(text, it));
  });
  await fc.assert(same, { seed: 12, numRuns: 300 });
});

test("a worker's language shows nowhere, even in wording whose language Intl lacks", () => {
  const script = `
    const { compile } = await (await import("jiti")).createJiti(process.cwd()).import(process.argv[1]);
    const text = '{{ v | date: "%c|%x|%X|%B" }}|{{ v | datetime }}|{{ 1234.5 | number }}|{{ 0 | plural: one: "a", other: "b" }}';
    const content = await compile("sms", { text }, { defaultLocale: "xx" }).render({ v: "${AT}" });
    console.log(Intl.NumberFormat().resolvedOptions().locale, content.text.replace(/\\s/g, " "));`;
  const args = ["--input-type=module", "-e", script, `${import.meta.dirname}/../test-support.ts`];
  const env = { ...process.env, LC_ALL: "fr_FR.UTF-8", LANG: "fr_FR.UTF-8" };
  expect(execFileSync(process.execPath, args, { env, encoding: "utf8" })).toBe(
    "fr-FR 3/1/2027, 3:00:00 PM|3/1/2027|3:00:00 PM|March|Mar 1, 2027, 3:00 PM UTC|1,234.5|b\n",
  );
}, 60_000);

test("quiet hours take an offset for a zone", () => {
  const released = releaseTime({ start: "20:00", end: "07:00" }, timeZoneSchema.parse("+0530"), Date.parse(AT));
  expect(released).toBe(Date.parse("2027-03-02T07:00:00+05:30"));
});

const FILES = 'plural: one: "# файл", few: "# файла", many: "# файлов", other: "# файла!"';

test.each([
  ["number", 1234.5, "de", "1.234,5"],
  ["number", 234.5, "de-CH", "234.5"],
  ["number", 1234.5, "fr-FR", new Intl.NumberFormat("en-FR").format(1234.5).replace(/\s/g, " ")],
  ["times: 5 | number", 4.99, "de", "24,95"],
  ["number: 2", 3, "en", "3.00"],
  ["number", -0.00001, "en", "0"],
  ["number", "12345678901234567890.123450", "en", "12,345,678,901,234,567,890.123450"],
  ["number", 12345678901234567891n, "en", "12,345,678,901,234,567,891"],
  ["plus: 1", 2n, "en", "3"],
  ["json", { a: 2n ** 64n, b: new Map([["c", new Set([1])]]) }, "en", '{"a":"18446744073709551616","b":{"c":[1]}}'],
  ['money: "EUR"', 1234.5, "de-DE", "1.234,50 €"],
  ['times: 5 | money: "usd"', 4.99, "en", "$24.95"],
  ['money: "JPY"', 1234, "en", "¥1,234"],
  ['money: "USD"', "90071992547409.9300", "en", "$90,071,992,547,409.93"],
  ['money: "USD"', "0.0035", "en", "$0.0035"],
  ['money: "USD", 0', "19.99", "en", "$20"],
  ['money: "USD"', 0, "en", "$0.00"],
  ['money: "USD" | default: "free"', null, "en", "free"],
  ["datetime", undefined, "en", ""],
  ['plural: one: "# file", other: "# files"', 1, "en", "1 file"],
  ['plural: one: "# file", other: "# files"', "1.0", "en", "1.0 files"],
  ['plural: one: "# file", other: "# files"', 0, "fr-FR", "0 files"],
  ['plural: one: "# Datei", other: "# Dateien"', 1200n, "de", "1.200 Dateien"],
  [FILES, 21, "ru", "21 файл"],
  [FILES, 3, "ru", "3 файла"],
  [FILES, 11, "ru", "11 файлов"],
  ['plural: zero: "none", two: "both", other: "some"', 2, "ar", "both"],
  ['plural: zero: "none", two: "both", other: "some"', 5, "ar", "some"],
])("%s of %s for a reader of %s", async (filter, v, locale, expected) => {
  expect(await render(`{{ v | ${filter} }}`, v, { locale })).toBe(expected);
});

test("a payload's own recipient does not change the reader, in a partial either", async () => {
  const { render } = compile("sms", { text: '{% render "at" %}' }, { layouts: { at: '{{ v | datetime: "none" }}' } });
  expect((await render({ v: AT, recipient: NEW_YORK }, INDIA)).text).toMatch(/^8:30\sPM$/);
});

test.each([
  ['{{ v | money: "EURO" }}', /money: needs a currency's ISO 4217 code.*"EURO"/],
  ['{% if v %}{% assign a = v | money: "EUX" %}{% endif %}', /"EUX"/],
  ['{% render "price" %}', /money: .*got nothing/],
  ['{% liquid\n echo v | datetime: "lng" %}', /datetime: "lng" is not a style; use short/],
  ['{% cycle v | datetime: "lng" %}', /"lng" is not a style/],
  ['{{ v | datetime: v, tme: "short" }}', /use time, zone/],
  ['{{ v | date: "%F", "Mars/Olympus" }}', /"Mars\/Olympus" is not a time zone/],
  ["{{ v | number: 21 }}", /from 0 to 20/],
  ['{{ "abc" | number }}', /not a number/],
  ['{{ v | plural: one: "a" }}', /include "other"/],
  ['{{ v | plural: once: "a", other: v }}', /use zero, one, two, few, many, other/],
])("%s stops the start", (text, problem) => {
  expect(() => compile("sms", { text }, { layouts: { price: "{{ v | money }}" } })).toThrow(problem);
});

test.each([
  ["{{ v | number }}", "1,5 secret", /number: the value is not a number/],
  ["{{ v | number }}", Number.NaN, /not a number/],
  ['{{ v | plural: other: "#" }}', [1], /not a number/],
  ["{{ 1 | money: v }}", "XYZ", /"XYZ"/],
  ["{{ v | datetime }}", "secret 5", /datetime: the value is not a date/],
  ["{{ v | datetime }}", "2027-02-30", /not a date/],
  ["{{ 1 | date: v }}", "%999999999N", /too large a value/],
  ["{{ 123456789012345678 | plural: other: v }}", "#".repeat(1e6), /too large a value/],
])("bad input fails the render of %s, unquoted", async (text, v, problem) => {
  const { message } = await compile("sms", { text })
    .render({ v })
    .catch((error) => error);
  expect(message).toMatch(problem);
  expect(message).not.toContain("secret");
});

describe("the config's filters", () => {
  const filters = {
    tag: (text, name) => `<${name}>${text.trim()}`,
    where_is() {
      return `${this.locale} ${this.timeZone}`;
    },
    money: (cents) => `${cents}c`,
    broken: () => JSON.parse("{"),
    later: () => Promise.reject(new Error("never heard")),
    huge: () => "x".repeat(11_000_000),
  };

  test("get plain values and the reader, may replace a built-in one, and are escaped once", async () => {
    const html = '{% capture c %}{{ v }}{% endcapture %}{{ c | tag: "b" }}|{{ v | where_is }}|{{ 5 | money }}';
    const content = await compile("email", { subject: "s", html }, { filters }).render({ v: "&" }, BERLIN);
    expect(content.html).toBe("&lt;b&gt;&amp;|en-DE Europe/Berlin|5c");
  });

  test.each([
    ["broken", /the filter broken threw: .*JSON/],
    ["later", /the filter later must return its result and not a promise/],
    ["huge", /too large a value/],
  ])("%s fails the render", async (name, problem) => {
    await expect(render(`{{ v | ${name} }}`, 1, {}, { filters })).rejects.toThrow(problem);
  });

  test.each([
    [{ a: async () => "" }, /filters\.a: must return its result/],
    [{ a: "text" }, /filters\.a: must be a function/],
    [{ raw: String }, /filters\.raw: decides what is escaped/],
    [{ "a b": String }, /must be named with letters/],
    [{}, /undefined filter: a/],
  ])("%o is refused", (given, problem) => {
    expect(() => compile("sms", { text: "{{ v | a }}" }, { filters: given })).toThrow(problem);
  });

  test("change the version of the templates that use them", () => {
    const version = (text, a) => compile("sms", { text }, { filters: { a } }).variant().version;
    expect(version("{{ v |\n a }}", () => 1)).not.toBe(version("{{ v |\n a }}", () => 2));
    expect(version("{{ v | abs }}", () => 1)).toBe(version("{{ v | abs }}", () => 2));
  });

  test("need not be at hand to explain a notification", () => {
    const text = "{{ v | tag }}";
    const rules = { dedupeByTitle: { title: text }, digest: { window: "1h", groupBy: "{{ v | money }}" } };
    const payload = z.object({ v: z.string() });
    const notification = defineNotification({ id: "n", payload, channels: { sms: { text } }, ...rules });
    const { title } = settingsForOne(notification).notifications.get("n").templates;
    expect(title({ v: "a" }, { steps: 100, ms: 1000 })).toBe("a");
  });
});
