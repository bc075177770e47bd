import { STALL_MS, type Config } from "./fields.ts";

export interface PartitionState {
  /** Names the topic and the partition. */
  id: string;
  /** Undefined if the group has never committed here. */
  commit: number | undefined;
  /** The oldest offset that is kept. */
  start: number;
  end: number;
}

/** By partition: a commit that lags, and since when it has been seen so. */
export type Stalls = ReadonlyMap<string, { commit: number; since: number }>;

export const LAG_RULES = [
  "lagThreshold",
  "activationLagThreshold",
  "offsetResetPolicy",
  "allowIdleConsumers",
  "excludePersistentLag",
  "scaleToZeroOnInvalidOffset",
  "limitToPartitionsWithLag",
  "ensureEvenDistributionOfPartitions",
] as const;

export type LagRules = Pick<Config, (typeof LAG_RULES)[number]>;

export interface Lag {
  value: number;
  active: boolean;
  /** Whether the value stands for a count that the partitions set. */
  exact: boolean;
  /** Whether records wait in a partition that counts 0 for having no commit. */
  hidesRecords: boolean;
  /** For the next call. */
  stalls: Stalls;
}

/** A commit past the end, as in a topic that was made anew, is none: the consumer starts by its reset policy. */
function validCommit({ commit, end }: PartitionState): number | undefined {
  return commit !== undefined && commit <= end ? commit : undefined;
}

function lagOf(partition: PartitionState, rules: LagRules): number {
  const [commit, { start, end }] = [validCommit(partition), partition];
  // Records before the start have expired, and no consumer will get them.
  if (commit !== undefined) return Math.max(0, end - Math.max(commit, start));
  if (rules.scaleToZeroOnInvalidOffset) return 0;
  return rules.offsetResetPolicy === "latest" ? 1 : Math.max(0, end - start);
}

function stallsAt(partitions: readonly PartitionState[], before: Stalls, now: number): Stalls {
  return new Map(
    partitions.flatMap(({ id, commit, end }) => {
      if (commit === undefined || commit >= end) return [];
      const known = before.get(id);
      return [[id, known?.commit === commit ? known : { commit, since: now }]];
    }),
  );
}

/** The least divisor of the number of partitions that is enough. */
function evenCount(wanted: number, partitions: number): number {
  let count = Math.min(Math.max(1, Math.ceil(wanted)), partitions);
  while (partitions % count > 0) count++;
  return count;
}

export function measureLag(
  partitions: readonly PartitionState[],
  rules: LagRules,
  before: Stalls,
  now: number,
): Lag {
  const { lagThreshold } = rules;
  const stalls = rules.excludePersistentLag ? stallsAt(partitions, before, now) : before;
  let [whole, value, lagging] = [0, 0, 0];
  for (const partition of partitions) {
    const lag = lagOf(partition, rules);
    whole += lag;
    if (lag === 0 || now - (stalls.get(partition.id)?.since ?? now) >= STALL_MS) continue;
    value += lag;
    lagging++;
  }
  if (rules.ensureEvenDistributionOfPartitions)
    value = evenCount(value / lagThreshold, partitions.length) * lagThreshold;
  const mostReplicas = rules.limitToPartitionsWithLag ? lagging : partitions.length;
  const cap = rules.allowIdleConsumers ? Infinity : mostReplicas * lagThreshold;
  // However great the lag, 12 partitions ask 11 replicas for 9% more, which is within the HPA's tolerance.
  const exact = value > 0 && (value >= cap || rules.ensureEvenDistributionOfPartitions);
  const hidesRecords =
    rules.scaleToZeroOnInvalidOffset &&
    partitions.some((one) => validCommit(one) === undefined && one.end > one.start);
  const active = whole > rules.activationLagThreshold;
  return { value: Math.min(value, cap), active, exact, hidesRecords, stalls };
}
