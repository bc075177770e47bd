import type { Sample } from "../../model/result.ts";
import { badReply } from "../../net/errors.ts";
import { countOf } from "./node.ts";
import { Refusal } from "./refusal.ts";
import type { Call, Work } from "./topology.ts";

/** Counting holds the server up, for some milliseconds at this many. */
export const MAX_COUNTED_ENTRIES = 10_000;
/** A lag that the server reports is checked by counting up to this many. */
const CHECKED_ENTRIES = 100;

// A script, so that the entries stay on the server. Before Redis 6.2 a range cannot leave its start out.
const COUNT_AFTER = `local entries = redis.call('XRANGE', KEYS[1], ARGV[1], '+', 'COUNT', ARGV[2])
if entries[1] and entries[1][1] == ARGV[1] then return #entries - 1 end
return #entries`;

const NO_GROUP = "the stream or its consumer group does not exist; create it, or correct the name";
const NO_SIGHT = "upbeat cannot see whether unread entries wait; allow its user XINFO GROUPS and XLEN";

/** The server says no to this command, and not "ask another node". */
function isRefused(error: unknown): error is Refusal {
  return error instanceof Refusal && error.kind === "rejected" && error.referral === undefined;
}

/** One consumer group of one stream. */
class Group {
  readonly #stream: string;
  readonly #name: string;
  #mayCheck = true;

  constructor(stream: string, name: string) {
    this.#stream = stream;
    this.#name = name;
  }

  /** The entries that no consumer has read, and those that were read and not yet acknowledged. */
  async backlog(call: Call): Promise<{ unread: number; pending: number }> {
    const group = await this.#find(call);
    // Consumers make their group, so at zero replicas it may not exist yet.
    if (!group) return { unread: countOf(await call("XLEN", this.#stream)), pending: 0 };
    return { unread: await this.#unread(call, group), pending: countOf(group.get("pending")) };
  }

  async #find(call: Call): Promise<Map<unknown, unknown> | undefined> {
    const groups = await call("XINFO", "GROUPS", this.#stream).catch((error: unknown) => {
      if (error instanceof Refusal && error.isMissingKey) return [];
      throw error;
    });
    if (!Array.isArray(groups) || !groups.every((group) => Array.isArray(group))) {
      badReply("the server's reply is not a list of groups");
    }
    return (groups as unknown[][])
      .map((flat) => new Map(flat.flatMap((key, at) => (at % 2 === 0 ? [[key, flat[at + 1]] as const] : []))))
      .find((group) => group.get("name") === this.#name);
  }

  /** The server's own lag includes trimmed entries: Redis 7.0 says 900 for good once 900 were trimmed unread. */
  async #unread(call: Call, group: Map<unknown, unknown>): Promise<number> {
    const lag = group.get("lag");
    if (lag === 0) return 0;
    const reported = typeof lag === "number" && lag > 0 ? lag : Infinity;
    const [id, most] = [
      group.get("last-delivered-id"),
      reported < Infinity ? CHECKED_ENTRIES : MAX_COUNTED_ENTRIES,
    ];
    try {
      if (this.#mayCheck || reported === Infinity) {
        const count = countOf(await call("EVAL", COUNT_AFTER, 1, this.#stream, String(id), most + 2));
        if (count <= most) return count;
      }
    } catch (error) {
      if (!isRefused(error) || reported === Infinity) throw error;
      // A user who may run no script has to take the server's word.
      this.#mayCheck = false;
    }
    // Both err on the side of more replicas.
    return Math.min(reported, countOf(await call("XLEN", this.#stream)));
  }
}

/** An entry that was delivered is no lag to Redis, but a consumer is still working on it. */
export function unfinishedEntries(stream: string, name: string): Work<Sample> {
  const group = new Group(stream, name);
  return async (call) => {
    const { unread, pending } = await group.backlog(call);
    return pending > 0 ? { values: [unread + pending], active: true } : { values: [unread] };
  };
}

/** With no consumer nothing is pending, so unread entries must wake one. They count as 1, which starts a Job. */
export function pendingEntries(stream: string, name: string, threshold: number): Work<Sample> {
  const group = new Group(stream, name);
  return async (call) => {
    const summary = await call("XPENDING", stream, name).catch((error: unknown) => {
      if (error instanceof Refusal && error.code === "NOGROUP") return undefined;
      throw error;
    });
    const pending = summary === undefined ? 0 : countOf(Array.isArray(summary) && summary[0]);
    if (pending > threshold) return { values: [pending] };
    try {
      const { unread } = await group.backlog(call);
      const sample =
        unread > threshold ? { values: [Math.max(pending, 1)], active: true } : { values: [pending] };
      return summary === undefined ? { ...sample, lowerBound: NO_GROUP } : sample;
    } catch (error) {
      if (!isRefused(error)) throw error;
      return { values: [pending], lowerBound: summary === undefined ? NO_GROUP : NO_SIGHT };
    }
  };
}
