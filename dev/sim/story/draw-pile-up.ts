// Some wrong counts need three things within seconds. A pile-up has them for every workload at once.

import type { Dice } from "../dice.ts";
import { ACTS, drawLoad, FAULTS, type Draw } from "./draw-happenings.ts";
import type { App, Fault, Happening, UserAct } from "./story.ts";

type Move = (dice: Dice, app: App, start: number) => Happening[];

const LASTING: (Draw<Fault> | undefined)[] = [
  undefined,
  undefined,
  () => ({ kind: "hpaSlow", seconds: 120 }),
  () => ({ kind: "hpaRefused", seconds: 120 }),
  (dice) => ({ kind: "source", how: dice.pick(["partial", "blind", "down"]), who: "all", seconds: 120 }),
  () => ({ kind: "source", how: "down", who: "follower", seconds: 120 }),
  FAULTS.api,
];

const ABRUPT: (Draw<Fault> | undefined)[] = [
  undefined,
  undefined,
  (dice) => ({ kind: "crash", who: "all", seconds: dice.between(1, 5) }),
  (dice) => ({ kind: "crash", who: "leader", seconds: dice.between(1, 5) }),
  (dice, app) => dice.pick<Draw<Fault>>([FAULTS.roll, FAULTS.cut, FAULTS.freeze, FAULTS.hpa])(dice, app),
];

/** Levels of the load, as shares of a peak, each for a few polls at most. */
const loads =
  (...shares: number[]): Move =>
  (dice, app, start) => {
    if (app.spec.shape === "value") return [{ at: start, ...drawLoad(dice, app) }];
    const peak = dice.between(100, 240);
    let at = start;
    return shares.map((share, index) => ({
      at: (at += index === 0 ? 0 : dice.pick(share > 0 ? [6, 12, 25] : [6])),
      kind: "load",
      app: app.name,
      series: "a",
      level: Math.round(share * peak),
    }));
  };

const act =
  (draw: Draw<UserAct>): Move =>
  (dice, app, at) => [{ at, ...draw(dice, app) }];

const MOVES: Move[] = [
  loads(1, 0.1),
  loads(0.3, 1, 0.1),
  loads(1, 0.1, 1),
  loads(1, 0, 0.02),
  act(ACTS.bounds),
  act(ACTS.window),
  act(ACTS.rollout),
  (dice, app, at) => act(dice.pick(Object.values(ACTS)))(dice, app, at),
];

/** While one fault lasts, every workload makes the same move, and another fault comes just after. */
export function drawPileUp(dice: Dice, apps: App[], at: number): Happening[] {
  const [lasting, move, abrupt] = [dice.pick(LASTING), dice.pick(MOVES), dice.pick(ABRUPT)];
  const start = at + dice.between(2, 20);
  const fault = (draw: Draw<Fault> | undefined, when: number): Happening[] =>
    draw ? [{ at: when, ...draw(dice, dice.pick(apps)) }] : [];
  return [
    ...fault(lasting, at),
    ...apps.flatMap((app) => move(dice, app, start + dice.between(0, 50) / 10)),
    ...fault(abrupt, start + dice.between(6, 25)),
  ];
}
