import { afterEach, expect, test } from "vitest";
import { nextFlip, windowAt } from "../../../src/lang/cron/window.ts";
import { cron } from "../../../src/scalers/cron.ts";
import { trigger, World } from "../controller/world.ts";
import { pass, stopClock } from "../kube/clock.ts";
import { explanationOf } from "./asking.ts";

afterEach(stopClock);

const summaryOf = async (world: World) => (await explanationOf(world))!.summary;
const window = (start: string, end: string, timezone = "Etc/UTC") => ({
  type: "cron",
  metadata: { timezone, start, end, desiredReplicas: "2" },
});
const behaving = (behavior: object) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior } } });

test("of two triggers that give the same count, the one with more load is named", async () => {
  const triggers = [trigger("a", { name: "hits" }), trigger("b", { name: "backlog" })];
  const world = await World.start({ replicas: 4, loads: { a: 31, b: 43 }, spec: { triggers } });
  expect(await summaryOf(world)).toBe("Deployment web has 4 replicas: backlog is 43, which asks for 4");
});

test("a Value metric without a ready pod asks for none, and the headline says why", async () => {
  const world = await World.start({
    loads: { a: 50 },
    spec: { triggers: [trigger("a", { metricType: "Value" })] },
  });
  world.scale(2, { replicas: 2, readyReplicas: 0 });
  await pass(100);
  expect(await summaryOf(world)).toMatch(/is 50, which asks for 0, since .* only ready pods and it has none/);
});

test("the next step is the one that the HPA then makes", async () => {
  const world = await World.start({ loads: { a: 200 }, spec: { maxReplicaCount: 9 }, remembers: true });
  for (const [next, rest] of [
    [4, " on its way to 9"],
    [8, " on its way to 9"],
    [9, ""],
  ]) {
    expect(await summaryOf(world)).toContain(`due to go to ${next}${rest}, as maxReplicaCount is 9`);
    await world.rounds(1);
    expect(world.replicas).toBe(next);
  }
});

test.each([
  ["stabilization", { stabilizationWindowSeconds: 120 }],
  ["policy", { stabilizationWindowSeconds: 0, policies: [{ type: "Pods", value: 1, periodSeconds: 120 }] }],
])("a %s hold ends when it is said to", async (kind, scaleDown) => {
  const world = await World.start({
    replicas: 8,
    loads: { a: 80 },
    spec: behaving({ scaleDown }),
    remembers: true,
  });
  await world.rounds(1);
  world.loads.a = 10;
  await world.rounds(3);
  const held = world.replicas;
  const hold = (await explanationOf(world))!.holds.find((one) => one.kind === kind)!;
  expect(await summaryOf(world)).toContain(`but ${hold.message}`);
  let waited = 0;
  for (; world.replicas === held && waited < 300; waited += 15) await world.rounds(1);
  expect(Math.abs(waited - 15 - hold.endsInSeconds!)).toBeLessThanOrEqual(15);
});

test("a cron trigger's next edge is given, open or shut", async () => {
  const open = await World.start({ spec: { triggers: [window("0 22 * * *", "0 6 * * *")] } });
  expect(await summaryOf(open)).toContain(
    "s0-cron is open until 2030-01-01T06:00:00Z (in 6 h) and asks for 2",
  );
  const triggers = [
    window("0 8 * * 5", "0 9 * * 5"),
    { ...window("0 8 * * *", "0 9 * * *"), name: "office" },
  ];
  const shut = await World.start({ replicas: 0, spec: { triggers } });
  expect(await summaryOf(shut)).toContain(
    "no trigger is active; office is shut until 2030-01-01T08:00:00Z (in 8 h)",
  );
});

test.each([
  ["0 8 1 7 *", "0 8 2 7 *", "2030-01-01T00:00:00Z", "2030-07-01T06:00:00Z"],
  ["0 8 1 12 *", "0 8 2 12 *", "2030-07-01T00:00:00Z", "2030-12-01T07:00:00Z"],
  ["30 2 * * *", "0 9 * * *", "2030-03-30T12:00:00Z", "2030-03-31T01:00:00Z"],
  ["0 9 * * *", "00 9 * * *", "2030-01-01T00:00:00Z", undefined],
])("in Paris, %s to %s flips after %s at %s", (startText, endText, from, expected) => {
  const { start, end } = cron.parse(window(startText, endText, "Europe/Paris").metadata, {} as never).config!;
  const flip = nextFlip(start, end, Date.parse(from));
  expect(flip?.at).toBe(expected && Date.parse(expected));
  if (flip) expect(windowAt(start, end, flip.at - 1).open).toBe(!flip.opens);
});

test.each([
  ["deploy:api", "web"],
  ["Deployment:api", "web"],
  ["deployments.apps:api", "web"],
  ["hpa:keda-hpa-web", "web"],
  ["so:web", "web"],
  ["deploy:web", undefined],
  ["sts:api", undefined],
  ["deploy.example.com:api", undefined],
  ["hpa:web", undefined],
])("%s finds %s", async (wanted, name) => {
  const world = await World.start({ spec: { scaleTargetRef: { name: "api" } } });
  world.api.create("deployments", { metadata: { namespace: "shop", name: "api" }, spec: { replicas: 1 } });
  await pass(2000);
  expect((await explanationOf(world, wanted))?.name).toBe(name);
});
