// Early scale-up beside the real HPA controller, which visits only every 10 s, with two replicas.
import fc from "fast-check";
import { expect } from "vitest";
import { customKind, customTarget, definitionOf } from "../support/kinds.ts";
import type { TestNamespace } from "../support/namespace.ts";
import { eventually, sleep, stage, stays, workload } from "../support/stage.ts";

const [SYNC_SECONDS, WINDOW_SECONDS] = [10, 25];
/** How far off the time of a count may be, since the test polls. */
const SLACK_MS = 3000;

const POOL = customKind("Pool", { scale: "without selector" });

const { test, cluster, upbeat } = await stage({
  replicas: 2,
  flags: ["--shutdown-delay=1"],
  controllers: { syncSeconds: SYNC_SECONDS },
  before: ({ cluster }) => cluster.apply(definitionOf(POOL)),
});

const behavior = (scaleUp?: object) => ({
  advanced: {
    horizontalPodAutoscalerConfig: {
      behavior: { scaleUp, scaleDown: { stabilizationWindowSeconds: WINDOW_SECONDS } },
    },
  },
});

async function stepsOf(ns: TestNamespace, name: string) {
  const events = (await ns.events(name)).filter(({ reason }) => reason === "EarlyScaleUp");
  return events.map((event) => {
    const [, from, to] = /from (\d+) to (\d+)/.exec(event.note)!.map(Number);
    return { from: from!, to: to!, at: Date.parse((event as never)["eventTime"]), note: event.note };
  });
}

/** Waits for a read by the HPA in this namespace, so that the next is a whole period away. */
async function afterVisit(ns: TestNamespace) {
  const since = Date.now();
  await eventually(async () => {
    const reads = (await cluster.audit(since)).filter(
      ({ namespace, user }) => namespace === ns.name && user.includes("horizontal-pod"),
    );
    expect(reads).not.toEqual([]);
  });
}

/** Raises the load between two visits. If the HPA came first, as on a busy machine, it tries a higher one. */
async function stepUp(ns: TestNamespace, name: string, from: number) {
  for (let count = from + 2; ; count += 2) {
    await afterVisit(ns);
    ns.load(name, count * 10);
    const made = async () => expect((await stepsOf(ns, name)).map(({ to }) => to)).toContain(count);
    if (
      await eventually(made, { seconds: 7 }).then(
        () => true,
        () => false,
      )
    )
      return count;
    expect(count, "no early step was made").toBeLessThan(from + 10);
  }
}

test.concurrent(
  "a spike that ends before the HPA looks is kept for the scale-down window, and no longer",
  async ({ ns }) => {
    await ns.app("web", { replicas: 2, load: 20, spec: behavior() });
    const count = await stepUp(ns, "web", 2);
    ns.load("web", 10);
    const { at, note } = (await stepsOf(ns, "web")).at(-1)!;
    expect(note).toMatch(`asks for ${count} at a target of 10; s0-prometheus = ${count * 10}`);
    await ns.staysAt("web", count, { seconds: (at - Date.now() - SLACK_MS) / 1000 + WINDOW_SECONDS });
    await ns.scalesTo("web", 1);
  },
);

test.concurrent("a rollout's surge draws no step, and does not undo one", async ({ ns }) => {
  await ns.app("web", { replicas: 8, load: 80, spec: behavior() });
  await afterVisit(ns);
  // Pods stay Pending, so the rollout stops at its surge.
  await cluster.api("PATCH", ns.deploymentPath("web"), {
    spec: { template: { metadata: { annotations: { release: "2" } } } },
  });
  await ns.staysAt("web", 8, { seconds: SYNC_SECONDS + 2 });
  expect(await stepsOf(ns, "web")).toEqual([]);
  const count = await stepUp(ns, "web", 10);
  ns.load("web", 10);
  await stays(async () => expect(await ns.replicas("web")).toBeGreaterThanOrEqual(count), {
    seconds: SYNC_SECONDS + 2,
  });
});

test.concurrent("a StatefulSet whose pods come one by one keeps its step", async ({ ns }) => {
  const path = ns.path("apps/v1", "statefulsets", "db");
  ns.load("db", 20);
  await ns.create(workload("StatefulSet", "db", 2));
  await ns.create(
    ns.scaledObject("db", { scaleTargetRef: { kind: "StatefulSet", name: "db" }, ...behavior() }),
  );
  const count = await stepUp(ns, "db", 2);
  ns.load("db", 10);
  await ns.readyPods("db", 1);
  await stays(
    async () =>
      expect((await cluster.api<{ spec: object }>("GET", path)).spec).toMatchObject({ replicas: count }),
    { seconds: SYNC_SECONDS + 2 },
  );
});

test.concurrent(
  "a step reaches a target behind a ScaleProxy, and the HPA leaves it there",
  async ({ ns }) => {
    const pool = customTarget(cluster, ns, POOL, "main");
    await pool.create(2);
    await pool.autoscale({ load: 20, spec: behavior() });
    const count = await stepUp(ns, "main", 2);
    ns.load("main", 10);
    await pool.staysAt(count, SYNC_SECONDS + 2);
  },
);

test("under seeded random loads and behavior, through a change of leader, every promise holds", async ({
  ns,
}) => {
  const periodSeconds = fc.constantFrom(15, 30);
  const policy = fc.oneof(
    fc.record({ type: fc.constant("Pods"), value: fc.integer({ min: 1, max: 4 }), periodSeconds }),
    fc.record({ type: fc.constant("Percent"), value: fc.constantFrom(30, 100), periodSeconds }),
  );
  const scene = fc.record({
    policy: fc.option(policy, { nil: undefined, freq: 3 }),
    paused: fc.constantFrom(false, false, false, false, false, true),
    // Loads change at any moment of the HPA's period, so some steps meet a sync in flight.
    moves: fc.array(fc.tuple(fc.integer({ min: 1, max: 200 }), fc.integer({ min: 1200, max: 9000 })), {
      minLength: 40,
      maxLength: 40,
    }),
  });
  const apps = fc
    .sample(scene, { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: 14, unbiased: true })
    .map((given, index) => ({
      ...given,
      name: `app-${index}`,
      counts: [] as { at: number; count: number }[],
    }));
  for (const { name, policy, paused } of apps) {
    const annotations = paused ? { "autoscaling.keda.sh/paused-scale-out": "true" } : {};
    await ns.app(name, {
      replicas: 2,
      load: 20,
      spec: { maxReplicaCount: 14, ...behavior(policy && { policies: [policy] }) },
      metadata: { annotations },
    });
  }
  await afterVisit(ns);

  const end = Date.now() + 90_000;
  const drive = async ({ name, moves }: (typeof apps)[number]) => {
    for (const [load, ms] of moves) if (Date.now() < end) await sleep(ms, ns.load(name, load));
  };
  const watch = async () => {
    for (; Date.now() < end + 9000; await sleep(250)) {
      const all = await cluster.list<{ metadata: { name: string }; spec: { replicas: number } }>(
        ns.deploymentPath(),
      );
      for (const { metadata, spec } of all)
        apps
          .find(({ name }) => name === metadata.name)!
          .counts.push({ at: Date.now(), count: spec.replicas });
    }
  };
  const changeLeader = () => sleep(35_000).then(async () => (await upbeat.leader()).restart());
  await Promise.all([...apps.map(drive), watch(), changeLeader()]);

  let made = 0;
  for (const { name, policy, paused, counts } of apps) {
    const steps = await stepsOf(ns, name);
    const story = `${name}, ${JSON.stringify({ policy, steps, counts: counts.filter((one, at) => one.count !== counts[at - 1]?.count) })}`;
    const between = (from: number, to: number) =>
      counts.filter(({ at }) => at > from && at < to).map(({ count }) => count);
    made += steps.length;
    expect(Math.max(...between(0, Infinity)), story).toBeLessThanOrEqual(paused ? 2 : 14);
    for (const { from, to, at } of steps) {
      expect(to, story).toBeGreaterThan(from);
      expect(
        Math.min(...between(at + SLACK_MS, at + WINDOW_SECONDS * 1000 - SLACK_MS)),
        story,
      ).toBeGreaterThanOrEqual(to);
    }
    if (!policy) continue;
    for (const [index, { at, count }] of counts.entries()) {
      if (count <= (counts[index - 1]?.count ?? count)) continue;
      const periodBegan = at - policy.periodSeconds * 1000;
      const start = Math.max(2, ...between(periodBegan - SLACK_MS, periodBegan + SLACK_MS));
      const limit =
        policy.type === "Pods" ? start + policy.value : Math.ceil(start * (1 + policy.value / 100));
      expect(count, story).toBeLessThanOrEqual(limit);
    }
  }
  console.log(`${made} early steps`);
  expect(made).toBeGreaterThan(10);
});
