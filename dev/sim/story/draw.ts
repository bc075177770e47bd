import { Dice } from "../dice.ts";
import { drawApp, drawJobApp } from "./draw-apps.ts";
import { ACTS, drawJobAct, drawLoad, FAULTS, type Draw } from "./draw-happenings.ts";
import { drawPileUp } from "./draw-pile-up.ts";
import {
  CALM_SECONDS,
  EPILOGUE_SECONDS,
  type App,
  type Fault,
  type Happening,
  type Story,
  type UserAct,
} from "./story.ts";

const NAMES = ["web", "cart", "mail", "feed", "chat", "bill"];
const CALM_AT = 3600 - CALM_SECONDS - EPILOGUE_SECONDS;
const SCENES = 26;

/** One hour: a few workloads, scenes of trouble, and then calm. */
export function drawStory(seed: number): Story {
  const dice = new Dice(`story ${seed}`);
  const polled = dice.chance(0.25);
  const apps = NAMES.map((name) => drawApp(dice, name, polled && dice.chance(0.6) ? "Rollout" : undefined));
  const jobs = dice.chance(0.5) ? [drawJobApp(dice)] : [];
  // Each story leaves out some kinds, so that the others come often enough to meet.
  const acts = Object.values(ACTS).filter(() => dice.chance(0.5));
  const faults = Object.values(FAULTS).filter(() => dice.chance(0.35));
  const drawn: Happening[] = [];
  for (const app of apps)
    for (let at = dice.between(20, 300); at < CALM_AT; at += dice.pick([60, 150, 400, 700]))
      drawn.push({ at, ...drawLoad(dice, app) });
  if (dice.chance(0.5))
    for (let scene = 0; scene < SCENES; scene++) drawn.push(...drawScene(dice, apps, acts, faults));
  else {
    // With quick polls and cooldowns, more happens between two visits of the HPA.
    for (const { spec } of apps) if (dice.chance(0.4)) Object.assign(spec, { polling: 5, cooldown: 2 });
    for (let at = dice.between(60, 200); at < CALM_AT; at += dice.between(120, 260))
      drawn.push(...drawPileUp(dice, apps, at));
  }
  for (const job of jobs)
    for (let at = dice.between(20, 200); at < CALM_AT; at += dice.between(5, 240))
      drawn.push({ at, ...drawJobAct(dice, job) });

  const happenings = drawn
    .filter(({ at }) => at < CALM_AT - 10)
    .map((one) => ({
      ...one,
      at: Math.round(one.at * 10) / 10,
      ...("seconds" in one && { seconds: Math.min(one.seconds, Math.floor(CALM_AT - one.at)) }),
    }))
    .sort((a, b) => a.at - b.at);
  const [replicas, syncSeconds] = [dice.pick([2, 2, 2, 3]), dice.pick([15, 15, 50])];
  return { seed, replicas, syncSeconds, polled, apps, jobs, happenings, calmAt: CALM_AT };
}

/** Wrong counts need several things at once. So a scene opens with one, and the others come while that lasts. */
function drawScene(dice: Dice, apps: App[], acts: Draw<UserAct>[], faults: Draw<Fault>[]): Happening[] {
  const at = dice.between(20, CALM_AT);
  const first = dice.pick(apps);
  const draw = (choices: Draw<UserAct | Fault>[], app: App): UserAct | Fault =>
    dice.pick(choices.length > 0 ? choices : [drawLoad])(dice, app);
  const opening = draw(dice.pick([faults, faults, acts]), first);
  const seconds = Math.min(120, "seconds" in opening ? opening.seconds : 20);
  const cast = "app" in opening ? [first] : apps.filter((app) => app === first || dice.chance(0.4));
  const scene: Happening[] = [{ at, ...opening }];
  for (const app of cast)
    for (let left = dice.between(1, 3); left > 0; left--) {
      const start = at + dice.between(-50, seconds * 10) / 10;
      const choices = dice.pick([undefined, undefined, acts, acts, app === first ? faults : acts]);
      scene.push(...(choices ? [{ at: start, ...draw(choices, app) }] : drawMove(dice, app, start)));
    }
  return scene;
}

/** A step, a ramp, a spike or a dip of the load. */
function drawMove(dice: Dice, app: App, start: number): Happening[] {
  const peak = dice.between(60, 240);
  const levels = dice.pick([
    [],
    [],
    [peak / 4, peak / 2, peak],
    [peak, dice.pick([0, 0, 20])],
    [peak, 0, 3],
    [10, peak],
  ]);
  if (levels.length === 0 || app.spec.shape === "value") return [{ at: start, ...drawLoad(dice, app) }];
  const gap = dice.pick([4, 8, 16, 45]);
  return levels.map((level, index) => ({
    at: start + index * gap,
    kind: "load",
    app: app.name,
    series: "a",
    level: Math.round(level),
  }));
}
