import { Decimal } from "decimal.js";
import { type Liquid, toValue } from "liquidjs";
import { plainOf } from "../escaping/markup.ts";
import { DECIMAL } from "./numbers.ts";
import type { Handler } from "./rich-values.ts";

/** The exponents are a float's, so that no value can make a calculation long. `modulo` takes the divisor's sign. */
const Exact = Decimal.clone({ defaults: true, precision: 60, maxE: 308, minE: -324, modulo: Decimal.ROUND_FLOOR });
const ZERO = new Exact(0);

/** The digits that every float holds. */
const FLOAT_DIGITS = 15;
/** What adding one element counts as, in characters read. */
const COST = 10;

type Operation = (value: Decimal, argument: Decimal, flag: Decimal) => Decimal;

function round(value: Decimal, decimals: Decimal): Decimal {
  const step = Exact.pow(10, decimals.trunc().clamp(-300, 300).neg());
  return value.toNearest(step, Decimal.ROUND_HALF_UP);
}

const OPERATIONS: Record<string, Operation> = {
  plus: (a, b) => a.plus(b),
  minus: (a, b) => a.minus(b),
  times: (a, b) => a.times(b),
  divided_by: (a, b, whole) => (whole.isZero() ? a.div(b) : a.div(b).floor()),
  modulo: (a, b) => a.mod(b),
  at_least: (a, b) => Exact.max(a, b),
  at_most: (a, b) => Exact.min(a, b),
  abs: (a) => a.abs(),
  ceil: (a) => a.ceil(),
  floor: (a) => a.floor(),
  round,
};

const fitsFloat = (value: Decimal): boolean => value.eq(value.toNumber());

/** Such as a third. Its last digit is rounded, which floats allow for and decimals do not: times 3 it must be 1. */
const isRoundedFloat = (given: unknown): boolean =>
  typeof given === "number" && !Number.isInteger(given) && new Exact(given).precision() > FLOAT_DIGITS;

/** A number, or text where a number would lose the digits of a large whole number or of a long operand. */
function toResult(result: Decimal, operands: Decimal[]): number | string {
  const isFloat = !result.isFinite() || fitsFloat(result) || (!result.isInteger() && operands.every(fitsFloat));
  return isFloat ? result.toNumber() : result.toFixed();
}

/** Makes Liquid's arithmetic decimal, since it is mostly done on prices: 4.99 times 5 is 24.95. */
export function useDecimalArithmetic(liquid: Liquid): void {
  const stock = { ...liquid.filters } as Record<string, Handler>;

  function read(filter: ThisParameterType<Handler>, given: unknown): Decimal {
    const value = toValue(plainOf(given));
    if (typeof value === "bigint") return new Exact(value);
    if (typeof value === "string" && DECIMAL.test(value.trim())) return new Exact(value.trim());
    // Liquid decides what anything else counts as: "3px" is 3, and nil is 0.
    return new Exact(stock.plus?.call(filter, value, 0));
  }

  for (const [name, operation] of Object.entries(OPERATIONS)) {
    liquid.registerFilter(name, function (...args) {
      if (args.some(isRoundedFloat)) return stock[name]?.apply(this, args);
      const operands = args.map((it) => read(this, it));
      const [value = ZERO, argument = ZERO, flag = ZERO] = operands;
      return toResult(operation(value, argument, flag), operands);
    });
  }

  liquid.registerFilter("sum", function* (list, property): Generator<unknown, unknown, unknown[]> {
    const values = property ? yield stock.map?.call(this, list, property) : [toValue(list) ?? []].flat();
    const operands = values.map((it) => {
      this.context.memoryLimit.use(COST);
      return read(this, it);
    });
    const total = operands.reduce((sum, it) => sum.plus(it), ZERO);
    return toResult(total, operands);
  });
}
