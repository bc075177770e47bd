import type { Dice } from "../dice.ts";
import { drawDown, drawFallback, drawLevel, drawUp } from "./draw-apps.ts";
import type { App, Fault, JobApp, Removable, Spec, UserAct } from "./story.ts";

export type Draw<T> = (dice: Dice, app: App) => T;

export function drawLoad(dice: Dice, { name, spec }: App): UserAct {
  const series = spec.shape === "two" || spec.shape === "sum" ? dice.pick(["a", "a", "b"]) : "a";
  const level = series === "b" && dice.chance(0.5) ? 0 : drawLevel(dice, spec);
  return { kind: "load", app: name, series, level, ...(level > 0 && dice.chance(0.25) && { noise: 0.3 }) };
}

const drawSeconds = (dice: Dice): number => dice.between(3, dice.pick([12, 40, 90, 240]));
const drawWho = (dice: Dice): "leader" | "follower" | "all" =>
  dice.pick(["leader", "leader", "follower", "all"]);

const setOrRemove = <Field extends Removable>(app: string, field: Field, value: Spec[Field]): UserAct =>
  value === undefined ? { kind: "remove", app, field } : { kind: "edit", app, change: { [field]: value } };

export const ACTS = {
  bounds: (dice, { name, spec }) => ({
    kind: "edit",
    app: name,
    change: dice.chance(0.6)
      ? { min: dice.pick(spec.idle === undefined ? [0, 1, 2, 8] : [2, 8]) }
      : { max: dice.pick([8, 12, 24]) },
  }),
  meaning: (dice, { name, spec }) =>
    dice.chance(0.5) && spec.shape !== "value"
      ? { kind: "edit", app: name, change: { threshold: dice.pick([5, 10, 20]) } }
      : setOrRemove(name, "unit", dice.pick([100, undefined])),
  rules: (dice, { name }) =>
    dice.pick<UserAct>([
      setOrRemove(name, "up", drawUp(dice)),
      setOrRemove(name, "down", drawDown(dice)),
      setOrRemove(name, "fallback", drawFallback(dice)),
      { kind: "edit", app: name, change: { cooldown: dice.pick([10, 60, 300]) } },
      { kind: "edit", app: name, change: { polling: dice.pick([5, 30]) } },
    ]),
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
} satisfies Record<string, Draw<UserAct>>;

export const FAULTS = {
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
  hpa: (dice) => ({ kind: dice.pick(["hpaSlow", "hpaSlow", "hpaRestart"]), seconds: dice.between(10, 90) }),
  hpaRefused: (dice) => ({ kind: "hpaRefused", seconds: drawSeconds(dice) }),
} satisfies Record<string, Draw<Fault>>;

export const drawJobAct = (dice: Dice, { name: app }: JobApp): UserAct =>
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
