import { duration, instantSchema } from "@postrider/core";
import { InvalidArgumentError } from "commander";

/** Reads a time with its zone, a date (as midnight UTC), or a duration (as that long ago). */
export function readTime(text: string): string {
  const agoMs = duration(Number.POSITIVE_INFINITY).safeParse(text).data;
  if (agoMs) return new Date(Date.now() - agoMs).toISOString();
  const instant = text.replace(/^\d{4}-\d\d-\d\d$/, "$&T00:00Z").replace(/T\d\d:\d\d(?=Z|[+-])/, "$&:00");
  if (instantSchema.safeParse(instant).success) return instant;
  throw new InvalidArgumentError(
    'Give a time with its zone ("2027-03-01T09:00:00Z"), a date ("2027-03-01"), or how long ago ("2h").',
  );
}
