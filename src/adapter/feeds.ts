import type { Collector } from "../collector/collector.ts";
import type { Query, Subscription } from "../collector/query.ts";
import type { Result } from "../model/result.ts";
import { MAX_PHASES } from "../model/scrape.ts";
import { digest } from "../net/digest.ts";
import { RULE_QUERY_TIMEOUT_MS, type Prometheus } from "./prometheus.ts";
import { homeOf, type Question } from "./question.ts";
import { askRound, type Reply } from "./round.ts";
import { keepsObjectsApart } from "./rules/apart.ts";
import { queryFor, type Binding } from "./rules/query.ts";
import { spellTerms } from "./selector.ts";

/** The HPA controller's default period. */
export const RULE_POLL_MS = 15_000;
/** Each divides the usual scrape intervals, so that polls can follow the scrapes. */
const SHARED_POLLS_MS = [3000, 5000, 7500];
/** Between two polls of a query that HPAs share, Prometheus gets this many times as long as the query took. */
const REST_PER_WORK = 5;

export interface Member {
  readonly question: Question;
  names(): readonly string[];
  onReply(): void;
}

/** A member's place in a feed. */
export interface Seat {
  readonly feedKey: string;
  readonly subscription: Subscription<Reply[]>;
  /** The latest result, and the member's reply in it. There is none in a round from before the member came. */
  latest(): { result: Result<Reply[]> | undefined; reply: Reply | undefined };
  leave(): void;
}

/**
 * HPAs that share a query get fresher values for fewer queries: 50 of them are served each 3 s by one query, where
 * each alone would take one in 15 s. There is never more than one query for each HPA in 15 s.
 */
export function pollIntervalMs(members: number, result: Result<Reply[]> | undefined): number {
  // Asking sooner does not mend a query that is refused.
  if (result?.ok === false && ["rejected", "badReply", "throttled"].includes(result.error.kind))
    return RULE_POLL_MS;
  const queries = result?.ok ? result.value.length : 1;
  const wantedMs = Math.max((RULE_POLL_MS * queries) / members, REST_PER_WORK * (result?.latencyMs ?? 0));
  return SHARED_POLLS_MS.find((ms) => ms >= wantedMs) ?? RULE_POLL_MS;
}

interface Feed {
  query: Query<Reply[]>;
  members: Set<Member>;
}

/** The queries that keep values fresh. Questions of one namespace and rule share one, where that changes no value. */
export class Feeds {
  readonly #collector: Pick<Collector, "subscribe">;
  readonly #prometheus: Pick<Prometheus, "query" | "probe" | "origin">;
  readonly #feeds = new Map<string, Feed>();
  readonly #isShared = new WeakMap<Binding, boolean>();
  readonly #byAsker = new WeakMap<Reply[], Map<string, Reply>>();

  constructor(
    collector: Pick<Collector, "subscribe">,
    prometheus: Pick<Prometheus, "query" | "probe" | "origin">,
  ) {
    this.#collector = collector;
    this.#prometheus = prometheus;
  }

  /** It does not hold the pods' names, so a feed and its last result outlast a rollout. */
  keyFor(binding: Binding, question: Question): string {
    const { rule, series, label, namespaceLabel } = binding;
    if (!label) return digest("rule", this.#prometheus.origin, queryFor(binding, question, []));
    const isShared = this.#isShared.get(binding) ?? keepsObjectsApart(binding, question);
    this.#isShared.set(binding, isShared);
    const whose = isShared
      ? [question.namespace, homeOf(question), spellTerms(question.metricSelector)]
      : question.key;
    return digest("rule", this.#prometheus.origin, rule.metricsQuery, series, label, namespaceLabel, whose);
  }

  join(binding: Binding, member: Member): Seat {
    const { question } = member;
    const feedKey = this.keyFor(binding, question);
    const feed = this.#feeds.get(feedKey) ?? this.#open(feedKey, binding, question);
    feed.members.add(member);
    const subscription = this.#collector.subscribe(feed.query, {
      intervalMs: RULE_POLL_MS,
      followsReads: true,
      namespace: homeOf(question),
      id: question.key,
      onResult: (result) => {
        subscription.setInterval(pollIntervalMs(feed.members.size, result));
        member.onReply();
      },
    });
    // On a follower, the last round may be from before this member.
    if (subscription.result) subscription.refresh();
    return {
      feedKey,
      subscription,
      latest: () => {
        const { result } = subscription;
        return { result, reply: result?.ok ? this.#replyTo(question, result.value) : undefined };
      },
      leave: () => {
        subscription.close();
        if (feed.members.delete(member) && feed.members.size === 0) this.#feeds.delete(feedKey);
      },
    };
  }

  #open(key: string, binding: Binding, scope: Question): Feed {
    const members = new Set<Member>();
    const run = (signal: AbortSignal): Promise<Reply[]> => {
      const askers = Array.from(members, (member) => ({ key: member.question.key, names: member.names() }));
      return askRound(this.#prometheus, binding, scope, askers, signal);
    };
    // The series of many workloads are scraped at all times, so there is nothing to follow.
    const probe: Query<Reply[]>["probe"] = async (signal) => {
      const names = [...members].flatMap((member) => member.names());
      const isFew = names.length <= MAX_PHASES && (names.length > 0 || !binding.label);
      return isFew ? this.#prometheus.probe(queryFor(binding, scope, names), signal) : undefined;
    };
    const { origin } = this.#prometheus;
    const feed = { members, query: { key, origin, timeoutMs: RULE_QUERY_TIMEOUT_MS, run, probe } };
    this.#feeds.set(key, feed);
    return feed;
  }

  #replyTo({ key }: Question, round: Reply[]): Reply | undefined {
    const byAsker =
      this.#byAsker.get(round) ??
      new Map(round.flatMap((reply) => reply.askers.map((asker) => [asker, reply])));
    this.#byAsker.set(round, byAsker);
    return byAsker.get(key);
  }
}
