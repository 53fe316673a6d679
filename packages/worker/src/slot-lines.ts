interface Line {
  urgent: (() => void)[];
  usual: (() => void)[];
}

/**
 * Each caller brings a booked slot that comes in `waitMs`, and is let go at one of its key's slots. Slots go to urgent
 * callers first, so a login code takes the next one and the pace stays the same.
 */
export function createSlotLines(): (key: string, waitMs: number, urgent: boolean) => Promise<void> {
  const lines = new Map<string, Line>();
  return (key, waitMs, urgent) =>
    new Promise((resolve) => {
      const line = lines.get(key) ?? { urgent: [], usual: [] };
      lines.set(key, line);
      (urgent ? line.urgent : line.usual).push(resolve);
      setTimeout(() => {
        (line.urgent.shift() ?? line.usual.shift())?.();
        if (line.urgent.length + line.usual.length === 0) lines.delete(key);
      }, waitMs);
    });
}
