import { Dice } from "../dice.ts";
import {
  CALM_SECONDS,
  EPILOGUE_SECONDS,
  type App,
  type Fault,
  type Happening,
  type JobApp,
  type Rules,
  type Spec,
  type Story,
  type UserAct,
} from "./story.ts";

const NAMES = ["web", "cart", "mail", "feed", "chat", "bill"];
const CALM_AT = 3600 - CALM_SECONDS - EPILOGUE_SECONDS;
const SCENES = 32;

/** One hour: a few workloads, scenes of trouble, and then calm. */
export function drawStory(seed: number): Story {
  const dice = new Dice(`story ${seed}`);
  const apps = NAMES.map((name) => drawApp(dice, name));
  const jobs = dice.chance(0.5) ? [drawJobApp(dice)] : [];
  // Each story leaves out some kinds, so that the others come often enough to meet.
  const acts = Object.values(ACTS).filter(() => dice.chance(0.6));
  const faults = Object.values(FAULTS).filter(() => dice.chance(0.45));
  const happenings: Happening[] = [];
  const add = (at: number, what: UserAct | Fault): void => {
    const lasting = "seconds" in what && { seconds: Math.min(what.seconds, Math.floor(CALM_AT - at)) };
    if (at < CALM_AT - 10) happenings.push({ at, ...what, ...lasting });
  };
  for (const app of apps)
    for (let at = dice.between(20, 300); at < CALM_AT; at += dice.pick([20, 60, 150, 400, 700]))
      add(at, drawLoad(dice, app));
  // Wrong counts need several things at once, so a scene is a few of them, close together and about one workload.
  for (let scene = 0; scene < SCENES; scene++) {
    const app = dice.pick(apps);
    let at = dice.between(20, CALM_AT);
    for (let left = dice.between(2, 5); left > 0; left--) {
      const choices = dice.pick([[drawLoad], [drawLoad], acts, acts, faults]);
      if (choices.length > 0) add(at, dice.pick<Draw<UserAct | Fault>>(choices)(dice, app));
      at += dice.between(0, dice.pick([10, 60, 200, 600])) / 10;
    }
  }
  for (const job of jobs)
    for (let at = dice.between(20, 200); at < CALM_AT; at += dice.between(5, 240))
      add(at, drawJobAct(dice, job));
  for (const happening of happenings) happening.at = Math.round(happening.at * 10) / 10;
  happenings.sort((a, b) => a.at - b.at);
  const [replicas, syncSeconds] = [dice.pick([2, 2, 2, 3]), dice.pick([15, 15, 50])];
  return { seed, replicas, syncSeconds, polled: dice.chance(0.25), apps, jobs, happenings, calmAt: CALM_AT };
}

type Draw<T> = (dice: Dice, app: App) => T;

function drawApp(dice: Dice, name: string): App {
  const maybe = <T extends object>(share: number, part: T): T | undefined =>
    dice.chance(share) ? part : undefined;
  const shape = dice.pick(["one", "one", "one", "two", "two", "sum", "difference", "value"]);
  const kind = dice.pick(["Deployment", "Deployment", "Deployment", "StatefulSet", "Rollout", "Pool"]);
  const min = dice.pick([0, 0, 0, 1, 2, 3]);
  const start = dice.between(2, 30);
  const spec: Spec = {
    shape: kind === "Pool" && shape === "value" ? "one" : shape,
    threshold: 10,
    min,
    max: dice.pick([12, 24, 24]),
    polling: dice.pick([5, 15, 30, 30, 60]),
    cooldown: dice.pick([10, 60, 300]),
    ...maybe(0.15, { activation: 5 }),
    ...maybe(min > 1 ? 0.5 : 0, { idle: dice.between(0, 1) }),
    ...maybe(0.1, { cached: true as const }),
    ...maybe(0.15, { noEarlySteps: true as const }),
    ...maybe(shape === "one" || shape === "two" ? 0.25 : 0, {
      cron: { start, end: start + dice.between(2, 10), replicas: dice.between(2, 14) },
    }),
    ...maybe(0.4, { fallback: drawFallback(dice) }),
    ...maybe(0.35, { up: drawUp(dice) }),
    ...maybe(0.6, { down: drawDown(dice) }),
  };
  const loads: App["loads"] = [drawLevel(dice, spec), dice.pick([0, 0, 25])];
  return { name, kind, replicas: dice.between(0, 12), loads, podStartSeconds: dice.pick([2, 10, 40]), spec };
}

const drawLevel = (dice: Dice, { shape }: Spec): number =>
  shape === "value"
    ? dice.pick([0, 5, 10, 10, 15])
    : dice.pick([0, 0, 3, 20, dice.between(10, 130), dice.between(60, 260)]);

function drawLoad(dice: Dice, { name, spec }: App): UserAct {
  const series = spec.shape === "two" || spec.shape === "sum" ? dice.pick(["a", "a", "b"]) : "a";
  const level = series === "b" && dice.chance(0.5) ? 0 : drawLevel(dice, spec);
  return { kind: "load", app: name, series, level, ...(level > 0 && dice.chance(0.25) && { noise: 0.3 }) };
}

const drawFallback = (dice: Dice): Spec["fallback"] => ({
  failureThreshold: dice.pick([0, 1, 3]),
  replicas: dice.pick([1, 2, 6, 11]),
  behavior: dice.pick([
    "static",
    "static",
    "currentReplicas",
    "currentReplicasIfHigher",
    "currentReplicasIfLower",
  ]),
});

function drawUp(dice: Dice): Rules {
  const pods = { type: "Pods", value: dice.pick([2, 4]), periodSeconds: dice.pick([20, 45]) } as const;
  const percent = {
    type: "Percent",
    value: dice.pick([50, 100]),
    periodSeconds: dice.pick([20, 90]),
  } as const;
  return dice.pick<Rules>([
    { policies: [pods] },
    { policies: [{ type: "Pods", value: 6, periodSeconds: 140 }] },
    { policies: [percent] },
    { policies: [pods, percent], selectPolicy: dice.pick(["Max", "Min"]) },
    { stabilizationWindowSeconds: dice.pick([20, 70]) },
  ]);
}

function drawDown(dice: Dice): Rules {
  const policy = dice.pick([
    { type: "Pods", value: 4, periodSeconds: 40 },
    { type: "Percent", value: 50, periodSeconds: 70 },
  ] as const);
  return {
    stabilizationWindowSeconds: dice.pick([0, 0, 40, 130]),
    ...dice.pick<Rules>([
      {},
      {},
      {},
      {},
      { policies: [policy] },
      { policies: [policy] },
      { selectPolicy: "Disabled" },
    ]),
  };
}

const drawSeconds = (dice: Dice): number => dice.between(3, dice.pick([12, 40, 90, 240]));
const drawWho = (dice: Dice): "leader" | "follower" | "all" =>
  dice.pick(["leader", "leader", "follower", "all"]);

const ACTS: Record<string, Draw<UserAct>> = {
  bounds: (dice, { name, spec }) => ({
    kind: "edit",
    app: name,
    change: dice.chance(0.6)
      ? { min: dice.pick(spec.idle === undefined ? [0, 1, 2, 8] : [2, 8]) }
      : { max: dice.pick([8, 12, 24]) },
  }),
  meaning: (dice, { name, spec }) => ({
    kind: "edit",
    app: name,
    change:
      dice.chance(0.5) && spec.shape !== "value"
        ? { threshold: dice.pick([5, 10, 20]) }
        : { unit: dice.pick([100, undefined]) },
  }),
  rules: (dice, { name }) => ({
    kind: "edit",
    app: name,
    change: dice.pick<Partial<Spec>>([
      { up: drawUp(dice) },
      { down: drawDown(dice) },
      { fallback: drawFallback(dice) },
      { cooldown: dice.pick([10, 60, 300]) },
      { polling: dice.pick([5, 30]) },
    ]),
  }),
  pause: (dice, { name }) => ({
    kind: "pause",
    app: name,
    how: dice.pick(["all", "in", "out", 0, 5]),
    seconds: drawSeconds(dice),
  }),
  scale: (dice, { name }) => ({ kind: "scale", app: name, replicas: dice.pick([0, 1, 5, 12, 12]) }),
  rollout: (dice, { name }) => ({
    kind: dice.pick(["surge", "surge", "stall"]),
    app: name,
    seconds: 2 * drawSeconds(dice),
  }),
  window: (dice, { name }) => ({
    kind: "window",
    app: name,
    min: dice.pick([2, 5, 8]),
    ...(dice.chance(0.2) && { max: dice.pick([9, 20]) }),
    seconds: 2 * drawSeconds(dice),
  }),
  anew: (dice, { name }) => ({ kind: dice.pick(["deleteHpa", "deleteHpa", "recreate"]), app: name }),
};

const FAULTS: Record<string, Draw<Fault>> = {
  failure: (dice, { name }) => ({
    kind: "source",
    how: dice.pick(["slow", "down", "down", "hangs", "flaky"]),
    who: "all",
    app: name,
    ...(dice.chance(0.5) && { series: dice.pick(["a", "b"]) }),
    seconds: 2 * drawSeconds(dice),
  }),
  doubt: (dice, { name }) => ({
    kind: "source",
    how: dice.pick(["partial", "blind"]),
    who: "all",
    app: name,
    ...(dice.chance(0.5) && { series: dice.pick(["a", "b"]) }),
    seconds: 2 * drawSeconds(dice),
  }),
  everySource: (dice) => ({
    kind: "source",
    how: dice.pick(["slow", "down", "down", "hangs", "partial", "blind"]),
    who: dice.pick(["leader", "follower", "all"]),
    seconds: 2 * drawSeconds(dice),
  }),
  api: (dice) => ({
    kind: "api",
    how: dice.pick(["slow", "down", "conflicts", "throttles", "losesReplies", "dropsWatches", "lags"]),
    who: drawWho(dice),
    seconds: dice.between(3, 60),
  }),
  crash: (dice) => ({ kind: "crash", who: drawWho(dice), seconds: dice.between(1, 30) }),
  freeze: (dice) => ({ kind: "freeze", who: drawWho(dice), seconds: dice.between(1, 40) }),
  skew: (dice) => ({
    kind: "skew",
    who: drawWho(dice),
    by: dice.pick([-20, -3, 3, 20]),
    seconds: drawSeconds(dice),
  }),
  cut: (dice) => ({ kind: "cut", seconds: drawSeconds(dice) }),
  roll: () => ({ kind: "roll", seconds: 30 }),
  hpa: (dice) => ({ kind: dice.pick(["hpaSlow", "hpaRestart"]), seconds: dice.between(10, 60) }),
  hpaRefused: (dice) => ({ kind: "hpaRefused", seconds: drawSeconds(dice) }),
};

function drawJobApp(dice: Dice): JobApp {
  const spec = {
    strategy: dice.pick(["default", "default", "accurate", "eager"]),
    max: dice.pick([3, 8]),
    polling: dice.pick([10, 30]),
    image: "v1",
    ...(dice.chance(0.5) && { rollout: dice.pick(["gradual", "immediate"]) }),
  };
  return { name: "batch", load: dice.pick([0, 40]), spec };
}

const drawJobAct = (dice: Dice, { name: app }: JobApp): UserAct =>
  dice.pick<UserAct>([
    { kind: "load", app, series: "a", level: 0 },
    { kind: "load", app, series: "a", level: dice.between(5, 120) },
    { kind: "load", app, series: "a", level: dice.between(5, 120) },
    {
      kind: "editJob",
      app,
      change: dice.pick([{ max: dice.pick([3, 8]) }, { image: `v${dice.between(1, 9)}` }]),
    },
  ]);
