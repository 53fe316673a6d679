import type { Operation } from "@postrider/operations";
import { z } from "zod";

function schemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return json;
}

export function jsonBody(schema: z.ZodType): object {
  return { required: true, content: { "application/json": { schema: schemaOf(schema) } } };
}

export const REFUSAL: object = {
  description: "The cause and the fix",
  content: {
    "application/json": { schema: schemaOf(z.object({ error: z.object({ code: z.string(), message: z.string() }) })) },
  },
};

function describe({ name, summary, method, input }: Operation): object {
  const { properties = {}, required = [] } = schemaOf(input);
  const parameters = Object.entries(properties).map(([field, schema]) => ({
    name: field,
    in: "query",
    required: required.includes(field),
    schema,
  }));
  return {
    [method.toLowerCase()]: {
      operationId: name.replace(/[/-](.)/g, (_match, letter: string) => letter.toUpperCase()),
      summary,
      ...(method === "GET" ? { parameters } : { requestBody: jsonBody(input) }),
      responses: {
        200: { description: "The result", content: { "application/json": { schema: { type: "object" } } } },
        default: REFUSAL,
      },
    },
  };
}

const health = (summary: string): object => ({
  get: { summary, security: [], responses: { 200: { description: "Yes" }, 503: { description: "No" } } },
});

/** Made from the schemas that check the requests, so the two cannot disagree. */
export function openApi(title: string, operations: readonly Operation[], morePaths: object = {}): object {
  return {
    openapi: "3.1.0",
    info: { title, version: "1" },
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    paths: {
      ...morePaths,
      ...Object.fromEntries(operations.map((operation) => [`/v1/${operation.name}`, describe(operation)])),
      "/healthz": health("Whether the process is alive"),
      "/readyz": health("Whether it can reach the stores that it needs"),
    },
  };
}
