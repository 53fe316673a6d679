import type { Channel } from "@postrider/core";
import type { Job } from "bullmq";
import type { Producer, QueueBackend } from "./backend.ts";
import { briefly } from "./briefly.ts";
import { keepConsuming } from "./consume.ts";

/** One admission of one delivery. It holds ids only, and losing it loses nothing. */
export interface Ticket {
  id: string;
  admission: number;
  tenant: string;
  notification: string;
  target: string;
  pinned: string | null;
}

export interface Conveyor {
  /** Adding a ticket that is still there does nothing. `first` puts them ahead of all that wait. */
  add(channel: Channel, tickets: readonly Ticket[], first?: boolean): Promise<void>;
  remove(channel: Channel, ticket: Ticket): Promise<void>;
  /** Returns a function that stops taking jobs, and resolves once those in hand are done. */
  consume(channel: Channel, concurrency: number, handle: (ticket: Ticket) => Promise<void>): () => Promise<void>;
  ping(): Promise<void>;
  close(): Promise<void>;
}

type JobData = [tenant: string, notification: string, target: string, pinned: string | null];

// BullMQ refuses ids that are integers or hold a colon.
const jobId = ({ id, admission }: Ticket): string => `${id}_${admission}`;

function ticketOf(job: Job): Ticket | undefined {
  // Redis can evict a job's data and keep its id. The sweep will admit that delivery again.
  if (!Array.isArray(job.data) || !job.id) return undefined;
  const [tenant, notification, target, pinned] = job.data as JobData;
  const [id = "", admission] = job.id.split("_");
  return { id, admission: Number(admission), tenant, notification, target, pinned };
}

export function createConveyor(backend: QueueBackend): Conveyor {
  const producers = new Map<Channel, Promise<Producer>>();

  function producer(channel: Channel): Promise<Producer> {
    const known = producers.get(channel);
    if (known) return known;
    const opening = backend.producer(channel);
    producers.set(channel, opening);
    opening.catch(() => producers.delete(channel));
    return opening;
  }

  return {
    async add(channel, tickets, first = false) {
      if (tickets.length === 0) return;
      const jobs = tickets.map((ticket) => ({
        name: "d",
        data: [ticket.tenant, ticket.notification, ticket.target, ticket.pinned] satisfies JobData,
        opts: first ? { jobId: jobId(ticket), lifo: true } : { jobId: jobId(ticket) },
      }));
      await (await producer(channel)).addBulk(first ? jobs.reverse() : jobs);
    },
    async remove(channel, ticket) {
      await (await producer(channel)).remove(jobId(ticket));
    },
    consume: (channel, concurrency, handle) =>
      keepConsuming(
        (processor, tuning) => backend.consumer(channel, processor, tuning),
        concurrency,
        async (job) => {
          const ticket = ticketOf(job);
          if (ticket) await handle(ticket);
        },
      ),
    ping: backend.ping,
    async close() {
      await briefly(Promise.all([...producers.values()].map(async (opening) => (await opening).close())));
      await backend.close();
    },
  };
}
