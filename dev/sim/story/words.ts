import type { ApiFault, App, Happening, Pause, Rules, SourceFault, Spec, Story, Who } from "./story.ts";

/** 75,500 ms is "1:15.5". */
export function timeOf(ms: number): string {
  const tenths = Math.floor(ms / 100);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const SHAPES: Record<Spec["shape"], string> = {
  one: "the trigger a",
  value: "the Value trigger a",
  two: "the triggers a and b",
  sum: "the formula a + b",
  difference: "the formula a - b, of two counters",
};
const WHO: Record<Who, string> = { leader: "the leader", follower: "a follower", all: "every replica" };
const SOURCE_FAULTS: Record<SourceFault, string> = {
  slow: "is slow",
  down: "is down",
  hangs: "hangs",
  flaky: "fails every other query",
  partial: "gives partial results",
  blind: "has lost its series",
};
const API_FAULTS: Record<ApiFault, string> = {
  slow: "is slow",
  down: "is down",
  conflicts: "answers writes with conflicts",
  throttles: "throttles",
  losesReplies: "loses the replies to writes",
  dropsWatches: "drops watches",
  lags: "delivers watches late",
};

function rulesIn({ stabilizationWindowSeconds: window, selectPolicy, policies = [] }: Rules): string {
  const limits = policies.map(
    ({ type, value, periodSeconds }) => `${value}${type === "Pods" ? " pods" : "%"} in ${periodSeconds} s`,
  );
  return [window === undefined ? [] : `window ${window} s`, limits, selectPolicy ?? []].flat().join(", ");
}

const REMOVALS = {
  unit: "the first queries and thresholds",
  up: "no scaleUp",
  down: "no scaleDown",
  fallback: "no fallback",
};

function fieldsIn(spec: Partial<Spec>): string {
  const { shape, cron, fallback, up, down, cached, noEarlySteps } = spec;
  const numbers = {
    threshold: spec.threshold,
    activationThreshold: spec.activation,
    minReplicaCount: spec.min,
    maxReplicaCount: spec.max,
    idleReplicaCount: spec.idle,
    pollingInterval: spec.polling,
    cooldownPeriod: spec.cooldown,
  };
  return [
    shape && SHAPES[shape],
    ...Object.entries(numbers).map(([name, value]) => value !== undefined && `${name} ${value}`),
    spec.unit && `queries and thresholds times ${spec.unit}`,
    cached && "useCachedMetrics",
    noEarlySteps && "no early scale-up",
    cron && `a cron trigger for ${cron.replicas} from ${cron.start}:00 to ${cron.end}:00`,
    fallback &&
      `fallback (${fallback.behavior}, ${fallback.replicas}, after ${fallback.failureThreshold} failures)`,
    up && `scaleUp (${rulesIn(up)})`,
    down && `scaleDown (${rulesIn(down)})`,
  ]
    .filter(Boolean)
    .join(", ");
}

const pauseIn = (how: Pause): string =>
  typeof how === "number" ? `paused at ${how}` : how === "all" ? "paused" : `paused for scaling ${how}`;

function sentenceOf(one: Happening): string {
  switch (one.kind) {
    case "load":
      return `${one.app}'s ${one.series} becomes ${one.level}${one.noise ? ", with noise" : ""}`;
    case "edit":
      return `${one.app} is edited: ${fieldsIn(one.change)}`;
    case "remove":
      return `${one.app} is edited: ${REMOVALS[one.field]}`;
    case "editJob":
      return `${one.app} is edited: ${JSON.stringify(one.change)}`;
    case "scale":
      return `${one.app} is scaled by hand to ${one.replicas}`;
    case "deleteHpa":
      return `${one.app}'s HPA is deleted`;
    case "recreate":
      return `${one.app}'s ScaledObject is deleted and made anew`;
    case "pause":
      return `${one.app} is ${pauseIn(one.how)}`;
    case "window":
      return `a schedule gives ${one.app} a minimum of ${one.min}${one.max ? ` and a maximum of ${one.max}` : ""}`;
    case "surge":
      return `a rollout of ${one.app} has extra pods`;
    case "stall":
      return `${one.app} gets no new pods`;
    case "source":
      return `the source of ${one.app ?? "every workload"}${one.series ? `'s ${one.series}` : ""} ${SOURCE_FAULTS[one.how]} for ${WHO[one.who]}`;
    case "api":
      return `kube-apiserver ${API_FAULTS[one.how]} for ${WHO[one.who]}`;
    case "crash":
      return `${WHO[one.who]} crashes, and is away`;
    case "freeze":
      return `${WHO[one.who]} freezes`;
    case "skew":
      return `the clock of ${WHO[one.who]} is ${Math.abs(one.by)} s ${one.by > 0 ? "ahead" : "behind"}`;
    case "cut":
      return "the replicas cannot reach each other";
    case "roll":
      return "upbeat's pods are replaced one by one";
    case "hpaSlow":
      return "the HPA controller's writes are slow";
    case "hpaRestart":
      return "the HPA controller restarts, and is away";
    case "hpaRefused":
      return "writes to HPAs are refused";
  }
}

const appIn = ({ name, kind, replicas, loads: [a, b], spec }: App): string =>
  `The ${kind} ${name} has ${replicas} replicas, a = ${a}${b ? `, b = ${b}` : ""}, and ${fieldsIn(spec)}.`;

/** The story in the words of upbeat's users. */
export function tell({ replicas, syncSeconds, polled, apps, jobs, happenings }: Story): string[] {
  return [
    `upbeat has ${replicas} replicas, and the HPA controller visits every ${syncSeconds} s.`,
    ...(polled ? ["upbeat may not watch custom kinds, and polls them."] : []),
    ...apps.map(appIn),
    ...jobs.map(
      ({ name, load, spec }) => `The ScaledJob ${name} has a = ${load}, and ${JSON.stringify(spec)}.`,
    ),
    ...happenings.map(
      (one) =>
        `${timeOf(one.at * 1000)}  ${sentenceOf(one)}${"seconds" in one ? `, for ${one.seconds} s` : ""}`,
    ),
  ];
}
