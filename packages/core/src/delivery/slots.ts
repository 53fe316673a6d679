// What the feeder and the workers must agree on, about how a worker's slots are shared.

/** How many of so many slots are kept from work that may hang. A lone tenant still has four fifths of them. */
export function reservedSlots(slots: number): number {
  return Math.max(Math.min(2, Math.floor(slots / 5)), Math.floor(0.16 * slots));
}

/** So many free slots serve those who come new, so a large worker need not leave a fixed share idle. */
export const ENOUGH_SPARE = 10;

/** The part of that reserve which is kept even from a tenant that keeps giving its slots back. */
export function spareSlots(slots: number): number {
  return Math.min(Math.ceil(reservedSlots(slots) / 2), Math.max(ENOUGH_SPARE, Math.ceil(slots / 50)));
}

/** Whom slots are counted for: a tenant, or one urgent notification of a tenant. */
export function slotHolder(
  { tenant, notification }: Record<"tenant" | "notification", string>,
  urgent: boolean,
): string {
  return urgent ? `${tenant}\0${notification}` : tenant;
}
