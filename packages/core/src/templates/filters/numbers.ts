import { formatLocale } from "../locale.ts";
import { remember } from "../remember.ts";
import { type Call, type Format, isMissing, quote } from "./format.ts";

/** Intl reads decimal text exactly, where a float would lose digits. */
type Amount = number | bigint | `${number}`;

export const DECIMAL = /^[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})$/;
/** Intl's limit on Node 20. */
const MOST_DECIMALS = 20;
const FLOAT_DECIMALS = 3;

function readAmount(value: unknown): Amount {
  if (typeof value === "bigint" || (typeof value === "number" && Number.isFinite(value))) return value;
  if (typeof value === "string" && DECIMAL.test(value.trim())) return value.trim() as Amount;
  throw new Error('the value is not a number; give a finite number, or text such as "1234.50"');
}

function readDecimals(given: unknown): number | undefined {
  if (isMissing(given)) return undefined;
  if (/^\d+$/.test(String(given)) && Number(given) <= MOST_DECIMALS) return Number(given);
  throw new Error(`the decimals must be a whole number from 0 to ${MOST_DECIMALS}, and not ${quote(given)}`);
}

const fractionOf = (text: string): string => text.split(".")[1]?.slice(0, MOST_DECIMALS) ?? "";

/** The fewest and the most decimals to show. */
function decimalsOf(amount: Amount, fixed?: number): [number, number] {
  const exactly = fixed ?? (typeof amount === "string" ? fractionOf(amount).length : undefined);
  return [exactly ?? 0, exactly ?? FLOAT_DECIMALS];
}

const numberFormat = remember(
  (locale: string, minimumFractionDigits: number, maximumFractionDigits: number, currency?: string) =>
    new Intl.NumberFormat(locale, {
      style: currency ? "currency" : "decimal",
      currency,
      minimumFractionDigits,
      maximumFractionDigits,
      // What rounds to zero has no sign.
      signDisplay: "negative",
    }),
);

function write(amount: Amount, { reader }: Call, [fewest, most]: [number, number], currency?: string): string {
  return numberFormat(formatLocale(reader.wording, reader.locale), fewest, most, currency).format(amount);
}

/** Intl formats any three letters, so a code counts as known if it has a name. */
const decimalsOfCurrency = remember((currency: string): number | undefined => {
  if (!new Intl.DisplayNames("en", { type: "currency", fallback: "none" }).of(currency)) return undefined;
  return new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().maximumFractionDigits;
});

function money(value: unknown, call: Call): string {
  const [code, decimals] = call.args;
  const currency = typeof code === "string" && /^[a-z]{3}$/i.test(code) ? code.toUpperCase() : undefined;
  const usual = currency ? decimalsOfCurrency(currency) : undefined;
  if (usual === undefined) throw new Error(`needs a currency's ISO 4217 code such as "EUR", and got ${quote(code)}`);
  const amount = readAmount(value);
  const fixed = readDecimals(decimals);
  const most = typeof amount === "string" ? MOST_DECIMALS : usual;
  return write(amount, call, [fixed ?? usual, fixed ?? most], currency);
}

const pluralRules = remember(
  (locale: string, minimumFractionDigits: number, maximumFractionDigits: number) =>
    new Intl.PluralRules([locale, "en"], { minimumFractionDigits, maximumFractionDigits }),
);

function plural(value: unknown, call: Call): string {
  const { named, reader, args } = call;
  if (!named.has("other") || args.length > 0)
    throw new Error('needs named forms that include "other", as in plural: one: "# file", other: "# files"');
  const amount = readAmount(value);
  const decimals = decimalsOf(amount);
  // The grammar is the wording's, wherever it is read.
  const category = pluralRules(reader.wording, ...decimals).select(Number(amount));
  const form = String(named.get(category) ?? named.get("other") ?? "");
  const parts = form.split("#");
  const count = write(amount, call, decimals);
  call.use(form.length + (parts.length - 1) * count.length);
  return parts.join(count);
}

function number(value: unknown, call: Call): string {
  const amount = readAmount(value);
  return write(amount, call, decimalsOf(amount, readDecimals(call.args[0])));
}

export const NUMBER_FORMATS: Record<string, Format> = {
  number: { samples: { 0: 2 }, write: number },
  money: { samples: { 0: "EUR", 1: 2 }, write: money },
  plural: { samples: { zero: "", one: "", two: "", few: "", many: "", other: "" }, write: plural },
};
