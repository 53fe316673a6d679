/** An operator holds the admin token or runs a command, and `support` holds the token that only reads. */
export type Caller = "application" | "recipient" | "portal" | "operator" | "support";

type Called = { caller: Caller };

/** The application shows people their own messages and secrets. Operators and support see neither. */
export function seesSecrets({ caller }: Called): boolean {
  return caller === "application" || caller === "recipient" || caller === "portal";
}

/** The application and its recipients make changes all day, which would bury the ones that somebody may ask about. */
export function isAudited({ caller }: Called): boolean {
  return caller !== "application" && caller !== "recipient";
}
