import { expect, test } from "vitest";
import { formatLocale } from "./locale.ts";
import { remember } from "./remember.ts";
import { compile } from "./test-support.ts";

test.each([
  ["zh-Hant-TW", "zh zh-TW", "zh-TW"],
  ["zh-TW", "zh-Hant", "zh-Hant"],
  ["zh-HK", "zh zh-TW", "zh-TW"],
  ["zh-SG", "zh-TW zh", "zh"],
  ["pt", "pt-BR", "pt-BR"],
  ["pt-AO", "pt-BR pt-PT", "pt-PT"],
  ["no", "nb", "nb"],
  ["nb-NO", "da no", "no"],
  ["de-AT", "de-CH de-x-formal de", "de"],
  ["de-CH-u-nu-latn", "de de-CH", "de-CH"],
  ["es-MX", "es es-419", "es-419"],
  ["en-AU", "en-GB", "en-GB"],
  ["en-US", "en-GB", "en"],
  ["sr-Latn-RS", "sr sr-Latn", "sr-Latn"],
  ["sr-Latn", "sr", "sr"],
  ["zh-TW", "zh", "zh"],
  ["uk", "ru", "en"],
  ["be", "ru", "en"],
  ["ca", "es", "en"],
  ["nb", "da", "en"],
  ["hr", "bs", "en"],
  ["xx", "de", "en"],
])("a reader of %s, offered %s and English, gets %s", (wanted, offered, expected) => {
  const locales = Object.fromEntries(offered.split(" ").map((tag) => [tag, { text: tag }]));
  expect(compile("sms", { text: "en", locales }).variant(wanted).locale).toBe(expected);
});

test.each([
  ["de", "de-CH", "de-CH"],
  ["de-CH", "de", "de-CH"],
  ["en", "de-CH", "en-CH"],
  ["en-GB", "mn-MN", "en-GB"],
  ["zh", "zh-TW", "zh"],
  ["zh-Hant", "zh-HK", "zh-HK"],
  ["sr-Latn", "sr-BA", "sr-Latn-BA"],
  ["xx", "de-DE", "en"],
])("wording in %s for a reader of %s has the formats of %s", (wording, reader, expected) => {
  expect(formatLocale(wording, reader)).toBe(expected);
});

test("a cache keeps recent results, and not all", () => {
  const make = remember((key: number) => ({ key }));
  const oldest = make(0);
  expect(make(0)).toBe(oldest);
  for (let key = 1; key <= 500; key++) make(key);
  expect(make(0)).not.toBe(oldest);
});
