import type { Definition } from "@postrider/core";
import type { z } from "zod";

type Schema = z.core.JSONSchema.BaseSchema;

const FORMATS: Record<string, string> = {
  email: "ana@example.com",
  uri: "https://example.com/",
  uuid: "00000000-0000-4000-8000-000000000000",
  date: "2030-01-15",
  "date-time": "2030-01-15T09:00:00Z",
  time: "09:00:00",
};

/** Ends the walk of a schema that refers to itself. */
const DEEPEST = 6;

function sampleOf(given: unknown, name: string, root: Schema, depth: number): unknown {
  if (depth > DEEPEST) return undefined;
  const schema = (typeof given === "object" && given ? given : {}) as Schema;
  const inner = (part: unknown, field = name): unknown => sampleOf(part, field, root, depth + 1);
  // A list's default is usually empty, which would show nothing of the template's loop.
  const fallback = schema.type === "array" ? undefined : schema.default;
  const stated = schema.examples?.[0] ?? schema.const ?? schema.enum?.[0] ?? fallback;
  if (stated !== undefined) return stated;
  if (schema.$ref) return inner(root.$defs?.[schema.$ref.replace("#/$defs/", "")] ?? root);
  const [choice] = schema.anyOf ?? schema.oneOf ?? [];
  if (choice) return inner(choice);
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map((part) => inner(part)));
  switch ([schema.type].flat()[0]) {
    case "object":
      return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([key, part]) => [key, inner(part, key)]));
    case "array": {
      const parts = schema.prefixItems ?? Array(Math.min(20, schema.minItems || 1)).fill(schema.items);
      return depth > DEEPEST / 2 && !schema.minItems ? [] : parts.map((part) => inner(part));
    }
    case "integer":
    case "number": {
      const above = typeof schema.exclusiveMinimum === "number" ? schema.exclusiveMinimum + 1 : (schema.minimum ?? 1);
      return Math.min(Math.max(1, above), schema.maximum ?? Number.POSITIVE_INFINITY);
    }
    case "boolean":
      return true;
    case "null":
      return null;
    default:
      return FORMATS[schema.format ?? ""] ?? `[${name}]`.padEnd(schema.minLength ?? 0, "x").slice(0, schema.maxLength);
  }
}

/** Made from the schema alone, never from a real send. It cannot meet a pattern; `.meta({ examples })` can. */
export function samplePayload({ payload }: Definition): unknown {
  const options = { target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } } as const;
  const schema = (payload as z.ZodType)["~standard"].jsonSchema.input(options) as Schema;
  return sampleOf(schema, "payload", schema, 0);
}
