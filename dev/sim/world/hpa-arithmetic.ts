// What Kubernetes' HPA controller works out in one sync. It shares nothing with `policy/`, so that an error there
// cannot cancel out, and `test/long/hpa-step.test.ts` holds it to the real controller.

import type { Rules } from "../story/story.ts";

export interface HpaRules {
  minReplicas?: number | undefined;
  maxReplicas: number;
  /** With kube-apiserver's defaults filled in. */
  behavior?: { scaleUp?: Tolerant | undefined; scaleDown?: Tolerant | undefined } | undefined;
}

type Tolerant = Rules & { tolerance?: string | number };

export interface Scale {
  /** `spec.replicas`, `status.replicas` and the ready pods. */
  count: number;
  pods: number;
  ready: number;
}

interface Stamped {
  at: number;
  count: number;
}

export interface Memory {
  recommendations: readonly Stamped[];
  added: readonly Stamped[];
  removed: readonly Stamped[];
}

export interface Outcome {
  desired: number;
  /** Undefined if the metrics were not read, or gave no answer. */
  recommended: number | undefined;
  /** The recommendation after the windows. */
  stabilized: number | undefined;
  limit: "ScaleUpLimit" | "ScaleDownLimit" | "TooManyReplicas" | "TooFewReplicas" | undefined;
  memory: Memory;
}

const SUFFIXES: Record<string, number> = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9 };

/** A quantity in whole thousandths, rounded up. */
export function thousandths(quantity: string | number): number {
  const text = `${quantity}`;
  return Math.ceil(parseFloat(text) * (SUFFIXES[text.at(-1) ?? ""] ?? 1) * 1000 - 1e-6);
}

/** The count that one external metric asks for. Both numbers are in thousandths. */
export function askedBy(
  usage: number,
  target: number,
  isAverage: boolean,
  scale: Scale,
  rules?: HpaRules,
): number {
  const ratio = usage / (isAverage ? target * scale.pods : target);
  const { scaleUp, scaleDown } = rules?.behavior ?? {};
  const [above, below] = [scaleUp?.tolerance ?? 0.1, scaleDown?.tolerance ?? 0.1];
  if (1 - thousandths(below) / 1000 <= ratio && ratio <= 1 + thousandths(above) / 1000)
    return isAverage ? scale.pods : scale.count;
  return Math.ceil(isAverage ? usage / target : ratio * scale.ready);
}

/** The controller starts with the count that it finds, so that a restart shrinks nothing at once. */
export const firstMemory = (count: number, now: number): Memory => ({
  recommendations: [{ at: now, count }],
  added: [],
  removed: [],
});

export const readsMetrics = ({ minReplicas = 1, maxReplicas }: HpaRules, count: number): boolean =>
  count >= minReplicas && count <= maxReplicas;

/** `asks` has undefined for each metric that could not be read. */
export function decide(
  rules: HpaRules,
  count: number,
  asks: readonly (number | undefined)[],
  memory: Memory,
  now: number,
  defaultWindowSeconds = 300,
): Outcome {
  const { minReplicas = 1, maxReplicas, behavior } = rules;
  const unread = { recommended: undefined, stabilized: undefined, limit: undefined, memory };
  if (count === 0) return { ...unread, desired: 0 };
  if (!readsMetrics(rules, count))
    return { ...unread, desired: count > maxReplicas ? maxReplicas : minReplicas };
  const answers = asks.filter((ask) => ask !== undefined);
  const recommended = Math.max(...answers);
  if (answers.length === 0 || (answers.length < asks.length && recommended < count))
    return { ...unread, desired: count };

  const upFrom = now - (behavior?.scaleUp?.stabilizationWindowSeconds ?? 0) * 1000;
  const downFrom = now - (behavior?.scaleDown?.stabilizationWindowSeconds ?? defaultWindowSeconds) * 1000;
  let [lowest, highest] = [recommended, recommended];
  const recommendations = memory.recommendations.filter(({ at }) => at > Math.min(upFrom, downFrom));
  for (const one of recommendations) {
    if (one.at > upFrom) lowest = Math.min(lowest, one.count);
    if (one.at > downFrom) highest = Math.max(highest, one.count);
  }
  recommendations.push({ at: now, count: recommended });
  const stabilized = !behavior || count > highest ? highest : Math.max(count, lowest);

  const startOf = (seconds: number): number =>
    count - total(memory.added, seconds, now) + total(memory.removed, seconds, now);
  const ceiling = behavior
    ? Math.max(count, highestAllowed(behavior.scaleUp, startOf))
    : Math.max(2 * count, 4);
  const floor = behavior ? Math.min(count, lowestAllowed(behavior.scaleDown, startOf)) : 0;
  const desired = Math.max(Math.min(stabilized, ceiling, maxReplicas), floor, minReplicas);
  const above = maxReplicas > ceiling ? "ScaleUpLimit" : "TooManyReplicas";
  const below = minReplicas < floor ? "ScaleDownLimit" : "TooFewReplicas";
  const limit = desired < stabilized ? above : desired > stabilized ? below : undefined;
  return { desired, recommended, stabilized, limit, memory: { ...memory, recommendations } };
}

/** The memory after the controller has written a count. */
export function afterWrite(
  { behavior }: HpaRules,
  memory: Memory,
  from: number,
  to: number,
  now: number,
): Memory {
  if (!behavior || from === to) return memory;
  const [side, rules] =
    to > from ? (["added", behavior.scaleUp] as const) : (["removed", behavior.scaleDown] as const);
  const longestMs = Math.max(0, ...(rules?.policies ?? []).map(({ periodSeconds }) => periodSeconds * 1000));
  // It reuses the last slot that this direction no longer needs, though a policy of the other may still count it.
  const events = [...memory[side]];
  const slot = events.findLastIndex(({ at }) => at < now - longestMs);
  events[slot < 0 ? events.length : slot] = { at: now, count: Math.abs(to - from) };
  return { ...memory, [side]: events };
}

const total = (events: readonly Stamped[], seconds: number, now: number): number =>
  events.reduce((sum, { at, count }) => (at > now - seconds * 1000 ? sum + count : sum), 0);

/** `startOf` gives the count at the start of a period of so many seconds. */
export function highestAllowed(rules: Rules | undefined, startOf: (seconds: number) => number): number {
  if (!rules?.policies || rules.selectPolicy === "Disabled") return 0;
  const limits = rules.policies.map(({ type, value, periodSeconds }) =>
    type === "Pods" ? startOf(periodSeconds) + value : Math.ceil(startOf(periodSeconds) * (1 + value / 100)),
  );
  return rules.selectPolicy === "Min" ? Math.min(...limits) : Math.max(...limits);
}

function lowestAllowed(rules: Rules | undefined, startOf: (seconds: number) => number): number {
  if (!rules?.policies || rules.selectPolicy === "Disabled") return Infinity;
  const limits = rules.policies.map(({ type, value, periodSeconds }) =>
    type === "Pods" ? startOf(periodSeconds) - value : Math.trunc(startOf(periodSeconds) * (1 - value / 100)),
  );
  return rules.selectPolicy === "Min" ? Math.max(...limits) : Math.min(...limits);
}

/** What kube-apiserver stores for a `behavior` that leaves something out. */
export function withDefaults(up: Rules | undefined, down: Rules | undefined): HpaRules["behavior"] {
  const all = { type: "Percent", value: 100, periodSeconds: 15 } as const;
  const four = { type: "Pods", value: 4, periodSeconds: 15 } as const;
  return {
    scaleUp: { stabilizationWindowSeconds: 0, selectPolicy: "Max", policies: [four, all], ...up },
    scaleDown: { selectPolicy: "Max", policies: [all], ...down },
  };
}
