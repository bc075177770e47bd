import { badReply } from "../../net/errors.ts";
import { fieldsOf } from "../../net/json.ts";
import { combine } from "../messaging/metric.ts";
import type { Config } from "./fields.ts";
import type { QueueState } from "./modes.ts";

/** RabbitMQ allows no larger page. */
const PAGE_SIZE = 500;
export const MAX_MATCHED_QUEUES = 10_000;
// A whole reply also lists each consumer, which takes over 1 MB for 2,500 of them.
const COLUMNS =
  "name,messages,messages_ready,message_stats.publish_details.rate,message_stats.deliver_get_details.rate";
const NO_COUNT = "it is new, its node is down, or the broker collects no statistics";

/** Asks the management API about a virtual host's queues: `rest` follows their path. */
export type QueuesApi = (rest: string) => Promise<unknown>;

function queryOf({ mode = "QueueLength" }: Config): string {
  // This gives the counts even where the broker collects no statistics. There, every rate would pass for 0.
  return `columns=${COLUMNS}${mode === "QueueLength" ? "&enable_queue_totals=true" : ""}`;
}

/** Undefined if the broker has no count for the queue. */
function stateOf(queue: unknown, { excludeUnacknowledged }: Config): QueueState | undefined {
  const fields = fieldsOf(queue);
  const messages = excludeUnacknowledged ? fields.messages_ready : fields.messages;
  if (!Number.isSafeInteger(messages) || (messages as number) < 0) return undefined;
  // A queue through which nothing has passed has no rates, which is a true zero.
  const rateOf = (name: string): number => {
    const { rate = 0 } = fieldsOf(fieldsOf(fields.message_stats)[name]);
    if (Number.isFinite(rate)) return Math.max(rate as number, 0);
    badReply(`the rate in ${name} is not a number`);
  };
  return {
    messages: messages as number,
    published: rateOf("publish_details"),
    delivered: rateOf("deliver_get_details"),
  };
}

function noCount(): never {
  badReply(`RabbitMQ has no count for the queue yet: ${NO_COUNT}`);
}

export async function oneQueue(ask: QueuesApi, config: Config): Promise<QueueState> {
  return (
    stateOf(await ask(`/${encodeURIComponent(config.queueName)}?${queryOf(config)}`), config) ?? noCount()
  );
}

async function allPages(ask: QueuesApi, config: Config): Promise<{ queues: unknown[]; shifted: boolean }> {
  const name = encodeURIComponent(config.queueName);
  const query = `use_regex=true&pagination=false&name=${name}&page_size=${PAGE_SIZE}&${queryOf(config)}`;
  const [queues, totals] = [[] as unknown[], new Set<unknown>()];
  for (let page = 1, pages = 1; page <= pages; page++) {
    const {
      items,
      page_count: pageCount,
      filtered_count: total,
    } = fieldsOf(await ask(`?page=${page}&${query}`));
    if (!Array.isArray(items) || items.length > PAGE_SIZE) {
      badReply("the reply is not a list of queues; check host");
    }
    pages = Number(pageCount);
    if (pages * PAGE_SIZE > MAX_MATCHED_QUEUES) {
      badReply(`the pattern matches over ${MAX_MATCHED_QUEUES} queues; narrow it`);
    }
    queues.push(...(items as unknown[]));
    totals.add(total);
  }
  // A queue that goes moves one from the next page to a page that has been read.
  return { queues, shifted: totals.size > 1 };
}

/** Undefined if the pattern matches no queue. One without a count adds 0, so that the rest are a lower bound. */
export async function matchingQueues(ask: QueuesApi, config: Config): Promise<QueueState | undefined> {
  const { queues, shifted } = await allPages(ask, config);
  if (queues.length === 0) return undefined;
  const states = queues.map((queue) => stateOf(queue, config));
  const unknown = states.filter((state) => !state).length;
  if (unknown === states.length) noCount();
  const all = (key: "messages" | "published" | "delivered"): number =>
    combine(
      config.operation,
      states.map((state) => state?.[key] ?? 0),
    );
  let gap = shifted ? "queues came or went between two pages of the list; this passes by itself" : undefined;
  if (unknown > 0)
    gap = `some of the pattern's queues have no count; if this lasts, check for a node that is down`;
  return { messages: all("messages"), published: all("published"), delivered: all("delivered"), gap };
}
