/** A problem that the user can fix. Its message names the cause and the fix, and is shown without a stack. */
export class PostriderError extends Error {
  override readonly name = "PostriderError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export type ErrorCode = "invalid_input" | "too_large" | "invalid_config" | "not_found" | "not_ready" | "unauthorized";

/** By name, because a config file may load its own copy of this package. */
export function isPostriderError(error: unknown): error is PostriderError {
  return error instanceof Error && error.name === "PostriderError";
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}
