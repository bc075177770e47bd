import type { Collector } from "../collector/collector.ts";
import type { Result } from "../model/result.ts";
import type { QueryMessage } from "./messages.ts";

/** An age does not count the time on the way, so two replicas differ by this much about one result. */
const SAME_RESULT_MS = 250;

export interface Exchange {
  collector: Pick<Collector, "shared" | "noteRead">;
  isLeader: boolean;
  reply(message: QueryMessage): void;
  /** Sends to the other followers. */
  passOn(message: QueryMessage): void;
}

export function resultMessage(query: string, result: Result<unknown>): QueryMessage {
  return { type: "result", at: result.askedAt, query, result: { ...result, askedAt: 0 } };
}

/** What a replica does with another's word about a query. */
export function handleQuery(message: QueryMessage, exchange: Exchange): void {
  const { collector, isLeader } = exchange;
  const { query } = message;
  const poller = collector.shared(query);
  switch (message.type) {
    case "read":
      return collector.noteRead(query, message.subscriber, message.at);
    case "unknown":
      return poller?.stopWaiting();
    case "result":
      if (poller?.accept({ ...message.result, askedAt: message.at })) exchange.passOn(message);
      return;
    case "has": {
      const { result } = poller ?? {};
      if (result && result.askedAt > message.at + SAME_RESULT_MS)
        exchange.reply(resultMessage(query, result));
      if (result && isLeader && result.askedAt < message.at - SAME_RESULT_MS)
        exchange.reply({ ...message, at: result.askedAt });
      return;
    }
    case "want":
      if (!poller) return exchange.reply({ type: "unknown", query });
      // The leader asks for a second opinion, so what the follower has from the leader will not do.
      if (!isLeader) return poller.giveOpinion();
      if (poller.result && poller.result.askedAt >= message.at)
        return exchange.reply(resultMessage(query, poller.result));
      return poller.refresh(message.at);
  }
}
