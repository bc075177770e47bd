import fc from "fast-check";
import { afterEach, expect, test } from "vitest";
import { CHANGES_KEPT, MOST_CHANGES, withChanges } from "../../../src/policy/record.ts";
import { explanationOf, overviewOf } from "../explain/asking.ts";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { World } from "./world.ts";

afterEach(stopClock);

const DAY_MS = 86_400_000;
const changesOf = async (world: World, since?: number) =>
  (await explanationOf(world, "web", since))!.changes.map(({ from, to }) => `${from}>${to}`);
const writes = ({ own }: World) =>
  own.calls.filter(({ method, path }) => method !== "GET" && path.includes("scalingrecords")).length;

test("changes outlive a restart, at one write each, and a settled object causes none", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  await world.rounds(1);
  const between = Date.now();
  world.loads.a = 60;
  await world.rounds(3);
  world.restart();
  await world.rounds(20);
  expect([await changesOf(world), await changesOf(world, between), writes(world)]).toEqual([
    ["4>2", "2>6"],
    ["2>6"],
    2,
  ]);
  expect((await overviewOf(world)).rows[0]!.lastChange).toMatchObject({ from: 2, to: 6 });
});

test("top shows no last change that is not the last", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  await world.rounds(1);
  world.replica.kill();
  world.scale(7);
  world.restart();
  await pass(1000);
  expect((await overviewOf(world)).rows[0]!.lastChange).toBeUndefined();
});

test("a ramp is one entry", async () => {
  const world = await World.start({ loads: { a: 20 }, spec: { minReplicaCount: 2 } });
  const [from, until] = [60, 600].map((seconds) => new Date(Date.now() + seconds * 1000).toISOString());
  const spec = { selector: {}, windows: [{ from, until, minReplicas: 12, rampUp: "20s" }] };
  world.api.create("scalingschedules", { metadata: { namespace: "shop", name: "sale" }, spec });
  await pass(70_000);
  expect((await explanationOf(world))!.changes).toMatchObject([{ from: 2, to: 12, steps: 5 }]);
});

test("a write whose reply is lost records nothing twice", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  const { faultOf } = world.own;
  world.own.faultOf = (call) =>
    call.method === "POST" && call.path.includes("scalingrecords") ? "lost" : faultOf(call);
  await world.rounds(2);
  expect(await changesOf(world)).toEqual(["4>2"]);
});

test.each([
  [1, ["9>4", "4>2"]],
  [2, []],
])("a stored record of format %d is kept whole", async (formatVersion, shown) => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  const change = { time: "2029-12-31T03:12:00.000Z", from: 9, to: 4, reason: "ScaledByHPA", why: "it did" };
  const metadata = { namespace: "shop", name: "web", ownerReferences: [{ uid: world.object.metadata.uid }] };
  world.own.create("scalingrecords", { metadata, spec: { formatVersion, changes: [change] } });
  await world.rounds(1);
  const { spec }: Json = world.own.get("scalingrecords", "web");
  expect([spec.formatVersion, spec.changes[0], await changesOf(world)]).toEqual([
    formatVersion,
    change,
    shown,
  ]);
});

test("a record covers a day and its last 100 changes, within its size", () => {
  const covers = fc.property(
    fc.integer({ min: 1, max: 900 }),
    fc.constantFrom(15_000, 120_000, 3_600_000),
    (count, gapMs) => {
      const all = Array.from({ length: count }, (_, at) => {
        return {
          time: new Date(at * gapMs).toISOString(),
          from: at % 2,
          to: 1 - (at % 2),
          reason: "ScaledByHPA",
          why: "",
        };
      });
      const now = count * gapMs;
      const kept = withChanges(all.slice(0, -1), all.slice(-1), now);
      expect(kept.length).toBeLessThanOrEqual(MOST_CHANGES);
      expect(kept.slice(-CHANGES_KEPT)).toEqual(all.slice(-CHANGES_KEPT));
      const ofTheDay = all.filter(({ time }) => now - Date.parse(time) < DAY_MS).length;
      expect(kept.reduce((sum, { steps = 1 }) => sum + steps, 0)).toBe(
        Math.max(ofTheDay, Math.min(count, CHANGES_KEPT)),
      );
    },
  );
  fc.assert(covers, { seed: 1, numRuns: 30 });
});
