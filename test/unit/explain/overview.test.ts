import { afterEach, expect, test } from "vitest";
import { byTrouble, formatOverview } from "../../../src/cli/top/report.ts";
import type { Overview } from "../../../src/explain/answers.ts";
import { inSlices } from "../../../src/explain/slices.ts";
import { parseLabelSelector } from "../../../src/model/label-selector.ts";
import { selects } from "../../../src/policy/schedule/selector.ts";
import { trigger, World } from "../controller/world.ts";
import { pass, stopClock } from "../kube/clock.ts";
import { overviewOf } from "./asking.ts";

afterEach(stopClock);

const asking = (name: string, text = "true") => ({ [`autoscaling.keda.sh/${name}`]: text });
const fallback = { failureThreshold: 1, replicas: 3 };

test.each<[Parameters<typeof World.start>[0], string[]]>([
  [{ loads: { a: 20 } }, ["ok"]],
  [{ replicas: 0 }, ["asleep"]],
  [{ loads: { a: 90 }, spec: { maxReplicaCount: 2 } }, ["atMaximum"]],
  [{ loads: { a: 5 }, spec: { minReplicaCount: 2, maxReplicaCount: 2 } }, ["ok"]],
  [{ loads: { a: "down" } }, ["failing"]],
  [{ loads: { a: "down" }, spec: { fallback } }, ["fallback"]],
  [{ annotations: asking("paused-replicas", "7") }, ["paused"]],
  [{ loads: { a: "down" }, annotations: asking("paused-scale-in") }, ["failing", "scaleInPaused"]],
  [{ spec: { scaleTargetRef: { name: "absent" } } }, ["refused"]],
])("%j is %j", async (setup, states) => {
  const world = await World.start(setup);
  await pass(40_000);
  expect((await overviewOf(world)).rows).toMatchObject([{ name: "web", states }]);
});

test("a row has the deciding trigger and the last change, and flaps only while the count keeps turning", async () => {
  const triggers = [trigger("a"), trigger("b", { name: "backlog" })];
  const world = await World.start({ loads: { a: 31, b: 38 }, spec: { triggers, maxReplicaCount: 9 } });
  const row = async () => (await overviewOf(world)).rows[0];
  expect(await row()).not.toHaveProperty("lastChange");
  for (const replicas of [3, 4, 5, 6, 7, 8, 2, 4, 2, 4, 2]) world.scale(replicas);
  await pass(1000);
  expect(await row()).toMatchObject({ states: ["ok"] });
  world.scale(4);
  await pass(60_000);
  expect(await row()).toMatchObject({
    replicas: 4,
    bounds: { min: 0, max: 9 },
    trigger: { name: "backlog", value: 38, target: 10 },
    lastChange: { from: 2, to: 4, ageSeconds: 60 },
    states: ["flapping"],
  });
  await pass(1_800_000);
  expect(await row()).toMatchObject({ states: ["ok"] });
});

test("only the namespace and the labels that were asked for are shown", async () => {
  const world = await World.start();
  world.api.edit("scaledobjects", "web", ({ metadata }) => (metadata.labels = { team: "a" }));
  await pass(100);
  const count = async (namespace?: string, selector?: string) =>
    (await overviewOf(world, namespace, selector)).rows.length;
  expect([
    await count(),
    await count("shop", "team=a"),
    await count("bank"),
    await count("shop", "team=b"),
  ]).toEqual([1, 1, 0, 0]);
});

test.each([
  ["", true],
  ["team=a, tier == front", true],
  ["team!=a", false],
  ["other!=a", true],
  ["team in (b, a),tier", true],
  ["team notin (a,b)", false],
  ["!team", false],
  ["constructor", false],
  ["team=", false],
])("-l %j selects: %s", (text, expected) => {
  expect(selects(parseLabelSelector(text), { team: "a", tier: "front" })).toBe(expected);
});

test.each(["a=b=c", "a,,b", "a in b", "a in (b", "=b"])("-l %j is refused", (text) => {
  expect(() => parseLabelSelector(text)).toThrow(/is no label selector; write/);
});

test("the table puts trouble first, fits a screen, and prints no control code", () => {
  const row = (name: string, state: string) => ({ namespace: "shop", name, replicas: 2, states: [state] });
  const trigger = { name: "\u001b[2J", value: 57.5, target: 10, metricType: "AverageValue" };
  const rows = [
    row("a", "asleep"),
    row("b", "ok"),
    { ...row("c", "atMaximum"), trigger },
    row("d", "failing"),
  ];
  const overview = { rows: (rows as Overview["rows"]).sort(byTrouble) } as Overview;
  expect(formatOverview(overview, "shop", 7).split("\n")).toEqual([
    "NAME  COUNT  READY  BOUNDS  TRIGGER    VALUE  TARGET   LAST CHANGE  STATE",
    "d     2      -      -       -          -      -        -            failing",
    "c     2      -      -       \\u001b[2J  57.5   10 each  -            at maximum",
    "b     2      -      -       -          -      -        -            ok",
    "… and 1 more",
  ]);
});

const clockAt = (now: () => number) =>
  Object.assign(() => ({ now: now(), wallMs: 0 }), { turn: () => Promise.resolve() }) as never;

test("work on the fleet is cut into slices by the clock", async () => {
  let now = 0;
  const slices = [];
  for await (const slice of inSlices(
    { clock: clockAt(() => now), kept: {} },
    [1, 2, 3, 4, 5],
    (item) => ((now += 3), item),
  ))
    slices.push(slice);
  expect(slices).toEqual([[1, 2], [3, 4], [5]]);
});

test("on a busy replica a slice is as long as the wait for it, up to 25 ms", async () => {
  let now = 0;
  const [waits, sizes] = [[10, 100], [] as number[]];
  const items = Array.from({ length: 50 }, (_, index) => index);
  for await (const slice of inSlices({ clock: clockAt(() => now), kept: {} }, items, () => now++)) {
    sizes.push(slice.length);
    now += waits.shift() ?? 0;
  }
  expect(sizes).toEqual([5, 11, 26, 5, 3]);
});
