import { readdirSync, readFileSync } from "node:fs";
import postgres from "postgres";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import * as store from "../../packages/store/src/index.ts";
import { insertSends } from "../../packages/store/src/transitions/plan.ts";
import { createDatabase } from "../support/servers.ts";
import { recordStatements, toScript } from "./record-statements.ts";

interface Step {
  about: string;
  run(db: store.Db): Promise<unknown>;
  /** The rows that each statement must return for the step to reach the next. */
  answers?: object[][];
  /** It runs with the server's own settings, and not with those that force index scans. */
  ownSettings?: true;
}

const ID = "00000000-0000-7000-8000-000000000001";
const LANE = { priority: 1, tenant: "acme", notification: "receipt", endpoint: "" } as const;
const JOB = { id: ID, admission: 1, pinned: "resend", ...LANE };
const EVENT = { tenant: "acme", notification: "receipt", idempotencyKey: "order-1", to: "ana", payload: {} };
const STORED_IN_A_BATCH = [{ batchKey: ID, isStored: true, isPrompt: true }];

/** In the order in which an event meets them. */
const STEPS: Record<string, Step> = {
  publish: {
    about: "Appends one event, or many, to the outbox.",
    run: (db) => store.appendEvent(db, EVENT).then(() => store.appendEvents(db, [EVENT])),
    answers: [[{ id: ID }]],
    ownSettings: true,
  },
  "take-events": {
    about: "Locks partitions of the outbox, and reads their oldest events.",
    run: (db) => store.lockNextPartitions(db, [], 10).then(() => store.readLockedPartitions(db, [], 1000, 0)),
  },
  "load-facts": {
    about: "Reads what policy needs to know of a batch of events.",
    run: (db) => store.loadFacts(db, []),
    answers: [[{ now: 0 }]],
  },
  plan: {
    about: "Stores a batch's sends and deliveries, and takes its events out of the outbox.",
    async run(db) {
      await insertSends(db, { sends: [], deliveries: [], lone: new Map(), firstReviewMs: 86_400_000 });
      await store.insertDeliveries(db, []);
      await store.retireEvents(db, [], 1000);
    },
  },
  wake: {
    about: "Makes the deliveries whose time has come ready.",
    run: (db) => store.wakeIfDue(db, 1000),
    answers: [[{ count: 0 }]],
  },
  "read-lanes": {
    about: "Locks a channel for its feeder, and reads its load, its ready lanes and the limits on them.",
    async run(db) {
      const search = { channel: "email", priority: LANE.priority } as const;
      await store.lockChannel(db, "email");
      await store.readLoad(db, "email", ["acme"]);
      await store.listReadyTenants(db, search, "", 100);
      await store.listReadyLanes(db, { ...search, pass: 0, lanesEach: 10, tenants: ["acme"] });
      await store.readLimits(db, "email", [LANE]);
    },
    answers: [[{ locked: true }], [{}], [{}], [], [], [{}]],
  },
  admit: {
    about: "Admits ready deliveries to the queue: the oldest of each lane, and then the probes.",
    run(db) {
      const grants = [false, true].map((isProbe) => ({ ...LANE, count: 1, isProbe }));
      return store.admitIfReady(db, "email", { pass: 0, grants, cursors: [] }, {});
    },
  },
  "book-rate": {
    about: "Books time under rate limits.",
    run: (db) => store.bookSlots(db, [], 1000),
    ownSettings: true,
  },
  "hand-back": {
    about: "Returns admitted deliveries that a worker cannot send now.",
    run: (db) => store.handBackIfStillQueued(db, []),
  },
  gather: {
    about: "Admits anew the members of a batch whose request is to be repeated.",
    run: (db) => store.gatherIfAdmitted(db, JOB, ID),
    answers: [[], STORED_IN_A_BATCH, [{ id: ID, state: "queued", pinned: JOB.pinned }]],
  },
  claim: {
    about: "Claims admitted deliveries, and reads all that sending them needs.",
    run: (db) => store.claimIfAdmitted(db, [JOB], 60_000),
  },
  "store-request": {
    about: "Stores a request before its call, so that a repeat is the same request.",
    run: (db) => store.storeMessagesIfStillSending(db, []),
  },
  accept: {
    about: "Stores the usual outcome: accepted at the first call.",
    run: (db) => store.acceptIfStillSending(db, []),
  },
  settle: {
    about: "Stores any other outcome, with its calls.",
    run: (db) => store.settleIfStillOwned(db, []),
  },
};

const FOLDER = "../../packages/store/statements";
let migrated: postgres.Sql;

beforeAll(async () => {
  const url = await createDatabase(inject("postgresUrl"));
  const db = store.connect(url, { name: "migrate" });
  await store.migrate(db, { environment: "test", backend: "redis", actor: "the tests" }).finally(db.close);
  migrated = postgres(url, { max: 1 });
  // Empty tables mislead Postgres as a large tenant among many small ones does.
  await migrated`analyze`;
});
afterAll(() => migrated?.end());

test.each(Object.entries(STEPS))("%s is committed as a script that Postgres runs", async (name, step) => {
  const statements = await recordStatements(step.run, step.answers ?? []);
  const script = toScript(name, step.about, statements, !step.ownSettings);

  const results = await migrated
    .unsafe(script)
    .simple()
    .catch((error) => migrated`rollback`.then(() => Promise.reject(error)));
  const plans = results.filter((rows) => rows[0]?.["QUERY PLAN"]);
  expect(statements).not.toEqual([]);
  expect(plans).toHaveLength(statements.length);
  await expect(script).toMatchFileSnapshot(`${FOLDER}/${name}.sql`);
});

/** Operators make these by hand, so there are few of them. */
const MARKERS = ["stop", "cancellation"];

test.each(Object.keys(STEPS))(
  "%s searches by tenant, recipient and address, even where statistics say not to bother",
  async (name) => {
    const script = readFileSync(new URL(`${FOLDER}/${name}.sql`, import.meta.url), "utf8");
    const results = await migrated
      .unsafe(script.replaceAll("explain execute", "explain (format json) execute"))
      .simple();
    const stepsOf = (step) => [step, ...(step.Plans ?? []).flatMap(stepsOf)];
    const plans = results.flatMap((rows) => rows[0]?.["QUERY PLAN"] ?? []);
    const scans = plans
      .flatMap(({ Plan }) => stepsOf(Plan))
      .filter((it) => it["Index Name"] && !MARKERS.includes(it["Relation Name"]));

    expect(plans).not.toEqual([]);
    const filtering = scans.filter(({ Filter = "" }) => /\((tenant|recipient|address) = ANY/.test(Filter));
    expect(
      filtering.map((it) => `${it["Index Name"]}: ${it.Filter}`),
      "Use probeEach",
    ).toEqual([]);
  },
);

test("every script belongs to a step", () => {
  const scripts = Object.keys(STEPS).map((name) => `${name}.sql`);
  expect(readdirSync(new URL(FOLDER, import.meta.url)).sort()).toEqual(scripts.sort());
});
