import { LRUCache } from "lru-cache";
import { grouped, sum } from "../../model/lists.ts";
import { quoted } from "../../model/text.ts";
import type { Connection, Connections } from "../../net/connections.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import { Broker, MAX_BROKERS, type ByPartition, type Leaders, type Selection } from "./broker.ts";
import { MAX_TOPICS } from "./fields.ts";
import type { PartitionState } from "./lag.ts";
import type { Access } from "./login.ts";
import { Wire } from "./wire.ts";

export const MAX_PARTITIONS = 10_000;
/** A partition that is added to a topic is measured within this time. */
export const LEADERS_KEPT_MS = 30_000;
const MOST_KEPT = 100_000;

export interface LagQuery {
  group: string;
  /** With none, those on which the group has commits. */
  topics: readonly string[];
  /** With none, all partitions. */
  ranges: readonly (readonly [number, number])[];
}

export interface Offsets {
  /** One that has no lag, or could not be read, has all its offsets at 0. */
  partitions: PartitionState[];
  /** Why some could not be read. */
  gap: SourceError | undefined;
}

interface Place {
  topic: string;
  partition: number;
  leader: HostPort | undefined;
}

/** Faults of one broker or partition, beside which the others still say how much work there is at least. */
const PASSING_FAULTS: readonly unknown[] = ["connection", "serverError", "partial"];

function selectionOf(places: readonly Place[]): Selection {
  return new Map(
    grouped(places, ({ topic }) => topic).map((all) => [all[0].topic, all.map(({ partition }) => partition)]),
  );
}

/**
 * What the triggers of one cluster know about it. Each broker's connection is a client of its own in the
 * registry, so that a broker that is down fails only the reads that need it.
 */
export class Cluster {
  readonly #access: Access;
  readonly #connections: Connections;
  readonly #brokers = new LRUCache<string, { connection: Connection<Broker>; claim: AbortController }>({
    maxSize: 2 * MAX_BROKERS,
    sizeCalculation: () => 1,
    dispose: ({ claim }) => claim.abort(),
  });
  readonly #leaders = new LRUCache<string, Leaders>({
    maxSize: MOST_KEPT,
    sizeCalculation: (leaders) => leaders.size,
    ttl: LEADERS_KEPT_MS,
  });
  readonly #coordinators = new LRUCache<string, HostPort>({ maxSize: MOST_KEPT, sizeCalculation: () => 1 });
  /** The one that answered last comes first. */
  #bootstrap: readonly HostPort[];
  #closed = false;

  constructor(bootstrap: readonly HostPort[], access: Access, connections: Connections) {
    this.#bootstrap = bootstrap;
    this.#access = access;
    this.#connections = connections;
  }

  close(): void {
    this.#closed = true;
    this.#brokers.clear();
  }

  /** Commits are read before the ends, so that a busy consumer cannot seem to be ahead of its topic. */
  async read(query: LagQuery, signal: AbortSignal): Promise<Offsets> {
    let { topics } = query;
    try {
      let commits: ByPartition<number> | undefined;
      if (topics.length === 0) {
        commits = await this.#commits(query.group, undefined, signal);
        topics = committedTopics(query.group, commits);
      }
      const places = await this.#places(topics, query.ranges, signal);
      commits ??= await this.#commits(query.group, selectionOf(places), signal);
      const commitAt = ({ topic, partition }: Place): number => commits.get(topic)?.get(partition) ?? -1;
      const gaps: SourceError[] = [];
      const ends = await this.#offsets("end", places, gaps, signal);
      const behind = places.filter((place) => ends.has(place) && ends.get(place) !== commitAt(place));
      const starts = await this.#offsets("start", behind, gaps, signal);
      const [gap] = gaps;
      if (gap && ends.size === behind.length && starts.size === 0) throw gap;
      if (gap) this.#forget(query.group, topics);
      const partitions = places.map((place) => {
        const [id, start, commit] = [`${place.topic}/${place.partition}`, starts.get(place), commitAt(place)];
        if (start === undefined) return { id, commit: 0, start: 0, end: 0 };
        return { id, commit: commit < 0 ? undefined : commit, start, end: ends.get(place) as number };
      });
      return { partitions, gap };
    } catch (error) {
      this.#forget(query.group, topics);
      throw error;
    }
  }

  /** A leader or the coordinator may have moved, so the next attempt asks again. */
  #forget(group: string, topics: readonly string[]): void {
    this.#coordinators.delete(group);
    for (const topic of topics) this.#leaders.delete(topic);
  }

  async #places(
    topics: readonly string[],
    ranges: LagQuery["ranges"],
    signal: AbortSignal,
  ): Promise<Place[]> {
    const known = await Promise.all(topics.map((topic) => this.#leadersOf(topic, signal)));
    if (sum(known.map(({ size }) => size)) > MAX_PARTITIONS) {
      badReply(`the topics have over ${MAX_PARTITIONS} partitions; name fewer`);
    }
    const places = topics.flatMap((topic, index) =>
      [...(known[index] as Leaders)]
        .filter(
          ([number]) =>
            ranges.length === 0 || ranges.some(([first, last]) => first <= number && number <= last),
        )
        .map(([partition, leader]) => ({ topic, partition, leader })),
    );
    if (places.length > 0) return places;
    throw new SourceError(
      "rejected",
      "partitionLimitation selects none of the topic's partitions; correct it",
    );
  }

  async #leadersOf(topic: string, signal: AbortSignal): Promise<Leaders> {
    let leaders = this.#leaders.get(topic);
    if (!leaders)
      this.#leaders.set(topic, (leaders = await this.#askAny(signal, (any) => any.leaders.ask(topic))));
    return leaders;
  }

  async #commits(
    group: string,
    selection: Selection | undefined,
    signal: AbortSignal,
  ): Promise<ByPartition<number>> {
    const coordinator =
      this.#coordinators.get(group) ?? (await this.#askAny(signal, (any) => any.coordinator.ask(group)));
    this.#coordinators.set(group, coordinator);
    return this.#broker(coordinator).use(signal, (broker) =>
      (selection ? broker.commits : broker.allCommits).ask({ group, selection }),
    );
  }

  /** Leaves out the places of a broker that has a passing fault, and adds the fault to `gaps`. */
  async #offsets(
    which: "start" | "end",
    places: readonly Place[],
    gaps: SourceError[],
    signal: AbortSignal,
  ): Promise<Map<Place, number>> {
    const offsets = new Map<Place, number>();
    const ask = async (led: [Place, ...Place[]]): Promise<void> => {
      const [{ leader, partition, topic }] = led;
      if (!leader)
        throw new SourceError("serverError", `partition ${partition} of ${quoted(topic)} has no leader`);
      const reply = await this.#broker(leader).use(signal, (broker) => broker[which].ask(selectionOf(led)));
      for (const place of led) offsets.set(place, reply.get(place.topic)?.get(place.partition) as number);
    };
    const asked = grouped(places, ({ leader }) => leader && spell(leader)).map((led) =>
      ask(led).catch((error: SourceError) => {
        if (!PASSING_FAULTS.includes(error.kind)) throw error;
        gaps.push(error);
      }),
    );
    await Promise.all(asked);
    return offsets;
  }

  async #askAny<T>(deadline: AbortSignal, ask: (broker: Broker) => Promise<T>): Promise<T> {
    const [server, answer] = await firstAnswer(
      this.#bootstrap,
      deadline,
      async (one, signal) => [one, await this.#broker(one).use(signal, ask)] as const,
    );
    this.#bootstrap = [server, ...this.#bootstrap.filter((other) => other !== server)];
    return answer;
  }

  #broker(address: HostPort): Connection<Broker> {
    const peer = spell(address);
    const known = this.#brokers.get(peer);
    if (known) return known.connection;
    const { tls, allowedSources, login } = this.#access;
    const connection = this.#connections.to({
      identity: ["kafka broker", peer, login],
      tls,
      allowedSources,
      peer,
      open: async (dialer, broken) => new Broker(await Wire.open(address, this.#access, dialer, broken)),
    });
    if (this.#closed) return connection;
    const claim = new AbortController();
    connection.retain(claim.signal);
    this.#brokers.set(peer, { connection, claim });
    return connection;
  }
}

function committedTopics(group: string, commits: ByPartition<number>): string[] {
  const topics = [...commits].flatMap(([topic, all]) =>
    [...all.values()].some((commit) => commit >= 0) ? topic : [],
  );
  if (topics.length > 0 && topics.length <= MAX_TOPICS) return topics;
  const fault =
    topics.length > 0 ? `has commits on over ${MAX_TOPICS} topics` : "has no commits to tell its topics by";
  throw new SourceError("empty", `the group ${quoted(group)} ${fault}; add topic to the trigger`);
}
