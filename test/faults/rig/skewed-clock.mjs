// Preloaded with --import, so that one process's wall clock is wrong by SKEW_MS.
const TrueDate = Date;
const now = () => TrueDate.now() + Number(process.env.SKEW_MS);

globalThis.Date = new Proxy(TrueDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === "now" ? now : target[name]),
});
