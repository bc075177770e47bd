import { grouped } from "../../model/lists.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { hostPort, type HostPort } from "../../net/host-port.ts";
import { quoted } from "../../model/text.ts";
import { Batch } from "./batch.ts";
import type { Wire } from "./wire.ts";

/** Triggers whose questions share one request. It keeps the reply well under its limit. */
const BATCH_SIZE = 50;
export const MAX_BROKERS = 256;
const GROUP_ID_NOT_FOUND = 69;
const TIMESTAMPS = { end: -1n, start: -2n };
const [GROUP_KEY, CONSUMER, READ_UNCOMMITTED, ANY_EPOCH] = [0, -1, 0, -1];

/** By topic, then by partition. */
export type ByPartition<T> = Map<string, Map<number, T>>;
/** The numbers of partitions, by topic. */
export type Selection = ReadonlyMap<string, readonly number[]>;
/** By partition; undefined while it has no leader. */
export type Leaders = ReadonlyMap<number, HostPort | undefined>;

interface GroupQuestion {
  group: string;
  /** Undefined asks for all that the group has committed. */
  selection: Selection | undefined;
}

interface Listed<Partition> {
  name: string;
  partitions: (Partition & { partitionIndex: number; errorCode: number })[];
}

function addressOf({ host, port }: HostPort): HostPort {
  const address = hostPort(host, port);
  if (address) return address;
  badReply("the cluster names a broker by something that is no host and port");
}

function indexed<P>(topics: readonly Listed<P>[]): ByPartition<Listed<P>["partitions"][number]> {
  return new Map(
    topics.map(({ name, partitions }) => [name, new Map(partitions.map((one) => [one.partitionIndex, one]))]),
  );
}

/** Kafka refuses a request that names a partition twice. */
function merged(selections: readonly Selection[]): { name: string; partitionIndexes: number[] }[] {
  return grouped(
    selections.flatMap((selection) => [...selection]),
    ([topic]) => topic,
  ).map((all) => ({
    name: all[0][0],
    partitionIndexes: [...new Set(all.flatMap(([, numbers]) => numbers))],
  }));
}

/** The four questions that upbeat has for a broker. All triggers that use it share their requests. */
export class Broker {
  readonly leaders: Batch<string, Leaders>;
  readonly coordinator: Batch<string, HostPort>;
  /** A commit of -1, like an empty answer, means none. */
  readonly commits: Batch<GroupQuestion, ByPartition<number>>;
  /** For questions without a selection, which cannot share a group's entry with the others. */
  readonly allCommits: Broker["commits"];
  readonly start: Batch<Selection, ByPartition<number>>;
  readonly end: Batch<Selection, ByPartition<number>>;
  readonly #wire: Wire;

  constructor(wire: Wire) {
    this.#wire = wire;
    this.leaders = this.#metadata();
    this.coordinator = this.#findCoordinator();
    this.commits = this.#offsetFetch();
    this.allCommits = this.#offsetFetch();
    this.start = this.#listOffsets("start");
    this.end = this.#listOffsets("end");
  }

  #check(errorCode: number, subject: string): void {
    if (errorCode === 0) return;
    const name = this.#wire.library.protocolErrorsCodesById[errorCode] ?? `error ${errorCode}`;
    if (name.endsWith("AUTHORIZATION_FAILED")) {
      throw new SourceError("rejected", `Kafka answers ${name} for ${subject}; give the user Describe on it`);
    }
    const isLasting = /^(UNKNOWN_TOPIC|INVALID_)/.test(name);
    throw new SourceError(isLasting ? "rejected" : "serverError", `Kafka answers ${name} for ${subject}`);
  }

  /** A partition that the reply leaves out is a failure, never a lag of 0. */
  #offsets<P extends { errorCode: number }>(
    reply: ByPartition<P>,
    selection: Selection,
    offsetOf: (partition: P) => bigint,
  ): ByPartition<number> {
    const offset = (topic: string, number: number): [number, number] => {
      const [found, subject] = [reply.get(topic)?.get(number), `partition ${number} of ${quoted(topic)}`];
      if (!found) throw new SourceError("partial", `Kafka's reply leaves out ${subject}`);
      this.#check(found.errorCode, subject);
      return [number, Number(offsetOf(found))];
    };
    return new Map(
      [...selection].map(([topic, all]) => [topic, new Map(all.map((one) => offset(topic, one)))]),
    );
  }

  #metadata(): Broker["leaders"] {
    const { metadataV12, metadataV4 } = this.#wire.library;
    const api = this.#wire.pick(metadataV12.api, metadataV4.api as unknown as typeof metadataV12.api);
    const send = async (names: string[]): Promise<(name: string) => Leaders> => {
      // Asking about a topic must not create it.
      const { brokers, topics } = await this.#wire.call(api, [...new Set(names)], false, false);
      if (brokers.length > MAX_BROKERS) badReply(`the cluster has over ${MAX_BROKERS} brokers`);
      const addresses = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, hostPort(host, port)]));
      return (name) => {
        const topic = topics.find((one) => one.name === name);
        this.#check(topic?.errorCode ?? 0, `the topic ${quoted(name)}`);
        if (!topic?.partitions.length)
          throw new SourceError("partial", `Kafka lists no partition of ${quoted(name)}`);
        return new Map(
          topic.partitions.map(({ partitionIndex, leaderId }) => [partitionIndex, addresses.get(leaderId)]),
        );
      };
    };
    return new Batch({ size: BATCH_SIZE, send });
  }

  // Before Kafka 3.0, this request and the next take one group, which their replies do not name.
  #findCoordinator(): Broker["coordinator"] {
    const { findCoordinatorV4, findCoordinatorV1 } = this.#wire.library;
    const api = this.#wire.pick(findCoordinatorV4.api, findCoordinatorV1.api);
    const combines = api === findCoordinatorV4.api;
    const send = async (groups: string[]): Promise<(group: string) => HostPort> => {
      const { coordinators } = await this.#wire.call(api, GROUP_KEY, [...new Set(groups)]);
      return (group) => {
        const found = combines ? coordinators.find(({ key }) => key === group) : coordinators[0];
        if (!found) throw new SourceError("partial", `Kafka's reply leaves out the group ${quoted(group)}`);
        this.#check(found.errorCode, `the group ${quoted(group)}`);
        return addressOf(found);
      };
    };
    return new Batch({ size: combines ? BATCH_SIZE : 1, send });
  }

  #offsetFetch(): Broker["commits"] {
    const { offsetFetchV8, offsetFetchV3 } = this.#wire.library;
    const api = this.#wire.pick(offsetFetchV8.api, offsetFetchV3.api);
    const combines = api === offsetFetchV8.api;
    const send = async (questions: GroupQuestion[]): Promise<(one: GroupQuestion) => ByPartition<number>> => {
      const groups = grouped(questions, ({ group }) => group).map((all) => ({
        groupId: all[0].group,
        memberEpoch: ANY_EPOCH,
        topics: all[0].selection ? merged(all.flatMap(({ selection }) => selection ?? [])) : null,
      }));
      const reply = await this.#wire.call(api, groups, false);
      return ({ group, selection }) => {
        const found = combines
          ? reply.groups.find(({ groupId }) => groupId === group)
          : (reply as unknown as (typeof reply.groups)[0]);
        if (!found) throw new SourceError("partial", `Kafka's reply leaves out the group ${quoted(group)}`);
        // Some brokers say so of a group that has yet to start, where Kafka itself lists no commits.
        if (found.errorCode === GROUP_ID_NOT_FOUND) return new Map();
        this.#check(found.errorCode, `the group ${quoted(group)}`);
        const listed = indexed(found.topics);
        const all =
          selection ?? new Map([...listed].map(([topic, partitions]) => [topic, [...partitions.keys()]]));
        return this.#offsets(listed, all, ({ committedOffset }) => committedOffset);
      };
    };
    return new Batch({ size: combines ? BATCH_SIZE : 1, subjectOf: ({ group }) => group, send });
  }

  #listOffsets(which: keyof typeof TIMESTAMPS): Broker["end"] {
    const { listOffsetsV7, listOffsetsV2 } = this.#wire.library;
    const api = this.#wire.pick(listOffsetsV7.api, listOffsetsV2.api);
    const send = async (selections: Selection[]): Promise<(one: Selection) => ByPartition<number>> => {
      const ask = { currentLeaderEpoch: ANY_EPOCH, timestamp: TIMESTAMPS[which] };
      const topics = merged(selections).map(({ name, partitionIndexes }) => ({
        name,
        partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, ...ask })),
      }));
      const listed = indexed((await this.#wire.call(api, CONSUMER, READ_UNCOMMITTED, topics)).topics);
      return (selection) =>
        this.#offsets(listed, selection, ({ offset }) => {
          if (offset >= 0n) return offset;
          throw new SourceError("serverError", `Kafka does not know a partition's ${which} offset yet`);
        });
    };
    return new Batch({ size: BATCH_SIZE, send });
  }
}
