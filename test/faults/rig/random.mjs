import { createHash } from "node:crypto";

/** The same choices for the same seed. */
export function seeded(seed) {
  let drawn = 0;
  const next = () => createHash("sha256").update(`${seed}/${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(next() * limit);
  return {
    below,
    chance: (odds) => next() < odds,
    pick: (items) => items[below(items.length)],
    shuffle: (items) =>
      items
        .map((item) => ({ item, place: next() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
