import { expect } from "vitest";
import { socketsOf } from "../../dev/machine/proc.ts";
import { eventually, stage, stays } from "../support/stage.ts";

const SLOTS_PER_ORIGIN = 128;

const { test, upbeat, source: crowded } = await stage({ replicas: 2 });

test("hundreds of hung queries leave a healthy one on time, with sockets and query rate flat", async ({
  ns,
}) => {
  const [hung, timeoutMs] = [300, 10_000];
  crowded.answer(ns.query("healthy"), 20);
  await ns.app("healthy", { spec: { triggers: [ns.trigger("healthy")] } });
  for (const name of ["a", "b", "c"]) {
    const triggers = Array.from({ length: hung / 3 }, (_, index) => ns.trigger(`${name}${index}`));
    await ns.app(name, { replicas: 0, spec: { minReplicaCount: 0, pollingInterval: 3, triggers } });
  }
  for (const name of ["a", "b", "c"]) await ns.reports(name, "Active", "False");
  await ns.serves("healthy", 20);

  // The hard case: all were quick until now, so nothing tells them from the healthy one.
  const socketsBefore = upbeat.replicas.map(({ program }) => socketsOf(program.pid).length);
  crowded.otherwise = { fault: "hang" };
  const socketsAreFlat = () => {
    for (const [index, { program }] of upbeat.replicas.entries())
      expect(socketsOf(program.pid).length - socketsBefore[index]!).toBeLessThan(SLOTS_PER_ORIGIN + 16);
  };
  const twoTimeouts = { seconds: (2 * timeoutMs) / 1000, everyMs: 500 };
  // While they are told apart, a stall of this machine would look like a hang. Fake clocks cover that time.
  await stays(socketsAreFlat, twoTimeouts);
  await ns.serves("healthy", 20);
  await stays(async () => {
    expect(await ns.metric("healthy")).toBe(20);
    socketsAreFlat();
  }, twoTimeouts);
  const until = Date.now();

  expect(crowded.inFlight).toBeGreaterThan(SLOTS_PER_ORIGIN / 2);
  const late = crowded.requests.filter(({ start }) => start > until - 2 * timeoutMs);
  // The leader asks once a second. Behind the hung ones, it would ask once per timeout.
  expect(late.filter(({ query }) => query === ns.query("healthy")).length).toBeGreaterThan(10);
  expect(late.length).toBeLessThanOrEqual(2 * SLOTS_PER_ORIGIN * upbeat.replicas.length);

  for (const name of ["a", "b", "c"]) await ns.deleteObject(name);
  await eventually(() => expect(crowded.inFlight).toBe(0), { seconds: timeoutMs / 1000 });
});
