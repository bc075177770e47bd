import type { Dice } from "../dice.ts";
import type { App, JobApp, Kind, Rules, Spec } from "./story.ts";

export function drawApp(dice: Dice, name: string, common: Kind | undefined): App {
  const maybe = <T extends object>(share: number, part: T): T | undefined =>
    dice.chance(share) ? part : undefined;
  const shape = dice.pick(["one", "one", "one", "two", "two", "sum", "difference", "value"]);
  const kind =
    common ?? dice.pick(["Deployment", "Deployment", "Deployment", "StatefulSet", "Rollout", "Pool"]);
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

export const drawLevel = (dice: Dice, { shape }: Spec): number =>
  shape === "value"
    ? dice.pick([0, 5, 10, 10, 15])
    : dice.pick([0, 0, 3, 20, dice.between(10, 130), dice.between(60, 260)]);

export const drawFallback = (dice: Dice): Spec["fallback"] => ({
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

export function drawUp(dice: Dice): Rules {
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

export function drawDown(dice: Dice): Rules {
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

export function drawJobApp(dice: Dice): JobApp {
  const spec = {
    strategy: dice.pick(["default", "default", "accurate", "eager"]),
    max: dice.pick([3, 8]),
    polling: dice.pick([10, 30]),
    image: "v1",
    ...(dice.chance(0.5) && { rollout: dice.pick(["gradual", "immediate"]) }),
  };
  return { name: "batch", load: dice.pick([0, 40]), spec };
}
