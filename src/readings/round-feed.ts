import type { Collector } from "../collector/collector.ts";
import type { Interest, Query, Subscription } from "../collector/query.ts";
import { partOf, type RoundValue } from "../collector/round.ts";
import type { Result, Sample } from "../model/result.ts";
import type { Clock, Timer } from "../model/time.ts";

/** Triggers whose credentials arrive one by one join together, or each would start a round of its own. */
const GATHER_MS = 50;

export interface TriggerInterest extends Interest<Sample> {
  readonly index: number;
  /** Takes a result that the query had before this trigger shared it. */
  inherit(result: Result<Sample> | undefined): void;
}

interface Member {
  query: Query<Sample>;
  interest: TriggerInterest;
  intervalMs: number;
}

export interface RoundOptions {
  id: string;
  namespace: string;
  followsReads: boolean;
  collector: Pick<Collector, "subscribeToRound">;
  clock: Clock;
  /** Calls `deliver`, and lets nobody look at the triggers until it has returned. */
  together: (deliver: () => void) => void;
}

/**
 * Stands in for the collector before the triggers of a formula, and has their queries run as one round.
 * `produced - consumed` means nothing if one of them is 15 s older than the other.
 */
export class RoundFeed {
  readonly #options: RoundOptions;
  readonly #members = new Set<Member>();
  #subscription: Subscription<RoundValue<Sample>> | undefined;
  #gathering: Timer | undefined;

  constructor(options: RoundOptions) {
    this.#options = options;
  }

  subscribe(query: Query<Sample>, interest: TriggerInterest): Subscription<Sample> {
    const member = { query, interest, intervalMs: interest.intervalMs };
    const round = (): Subscription<RoundValue<Sample>> | undefined => this.#subscription;
    this.#members.add(member);
    this.#gather();
    return {
      result: undefined,
      get nextReadAt(): number | undefined {
        return round()?.nextReadAt;
      },
      isFresh: (askedAt, now) => round()?.isFresh(askedAt, now) ?? false,
      refresh: (since) => round()?.refresh(since),
      noteRead: (now) => round()?.noteRead(now),
      setInterval: (intervalMs): void => {
        member.intervalMs = intervalMs;
        round()?.setInterval(this.#intervalMs());
      },
      close: (): void => {
        this.#members.delete(member);
        if (this.#members.size > 0) this.#gather();
        else this.open();
      },
    };
  }

  /** Subscribes for the members that there are now. */
  open(): void {
    const { collector, clock, id, namespace, followsReads, together } = this.#options;
    clock.cancel(this.#gathering);
    this.#gathering = undefined;
    // The order is part of the round's key, which must be the same on every replica.
    const members = [...this.#members].sort((a, b) => a.interest.index - b.interest.index);
    const old = this.#subscription;
    const hand = (round: Result<RoundValue<Sample>>, how: "onResult" | "inherit"): void =>
      together(() => members.forEach(({ interest }, index) => interest[how](partOf(round, index))));
    this.#subscription =
      members[0] &&
      collector.subscribeToRound(
        members.map(({ query }) => query),
        {
          id,
          namespace,
          followsReads,
          intervalMs: this.#intervalMs(),
          get thorough(): boolean {
            return members.some(({ interest }) => interest.thorough);
          },
          nextFailureMatters: () => members.some(({ interest }) => interest.nextFailureMatters?.()),
          // A trigger that has just changed its query would keep an older value than the rest. Its round comes next.
          onResult: (round) => void (this.#gathering ?? hand(round, "onResult")),
        },
      );
    old?.close();
    if (this.#subscription?.result) hand(this.#subscription.result, "inherit");
  }

  #gather(): void {
    this.#gathering ??= this.#options.clock.after(GATHER_MS, () => this.open());
  }

  #intervalMs(): number {
    return Math.min(...Array.from(this.#members, ({ intervalMs }) => intervalMs));
  }
}
