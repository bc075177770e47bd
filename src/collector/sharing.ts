import type { Result } from "../model/result.ts";

/** A replica that is `joining` has just started, and holds its queries until it knows whether it can follow. */
export type Role = "joining" | "following" | "collecting";

/** The other replicas, as the collector sees them. A query goes by the digest of its key. */
export interface Sharing {
  readonly role: Role;
  /** Whether this replica leads. One that has no leader collects too. */
  readonly leads: boolean;
  /** The leader's figure, which alone is made of every read. */
  readonly roundMs: number | undefined;
  /**
   * Asks for a result that was begun at `since` or later: a follower asks the leader, and the leader a follower.
   * The answer comes by `accept` or `stopWaiting` of `Collector.shared`. False if there is nobody to ask.
   */
  ask(query: string, since: number): boolean;
  /** A result that this replica got itself. */
  announce(query: string, result: Result<unknown>): void;
  /** A read that went to this follower. */
  noteRead(query: string, subscriber: string, at: number): void;
}

export const ALONE: Sharing = {
  role: "collecting",
  leads: true,
  roundMs: undefined,
  ask: () => false,
  announce: () => undefined,
  noteRead: () => undefined,
};
