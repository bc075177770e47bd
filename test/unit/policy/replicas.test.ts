import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_MEMORY } from "../../../src/policy/object/memory.ts";
import { ownCount } from "../../../src/policy/object/replicas.ts";
import { objectWith } from "../controller/object.ts";

const NOW = 1_000_000;
const base = objectWith();
const time = fc.constantFrom(0, NOW - 300_001, NOW - 299_000, NOW - 1, NOW);

const facts = fc
  .record({
    minReplicas: fc.nat(5),
    idle: fc.option(fc.nat(4), { nil: undefined }),
    initialCooldownMs: fc.constantFrom(0, 0, 1000, 2 * NOW),
    scaleInPaused: fc.boolean(),
    scaleOutPaused: fc.boolean(),
    activity: fc.constantFrom("active", "idle", "idle", "unknown"),
    askedAt: time,
    plannedAt: time,
    stampedAt: fc.option(time, { nil: undefined }),
    replicas: fc.nat(7),
    // Any minimum at all, since the spec may have been edited.
    hpaMinReplicas: fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }),
  })
  .map(({ minReplicas, idle, initialCooldownMs, scaleInPaused, scaleOutPaused, stampedAt, ...rest }) => ({
    ...rest,
    object: { ...base, intent: { ...base.intent, scaleInPaused, scaleOutPaused } },
    plan: {
      ...base.plan,
      minReplicas,
      initialCooldownMs,
      idleReplicas: idle! < minReplicas ? idle : undefined,
    },
    reading: rest,
    cooldown: {
      ...NO_MEMORY.cooldown,
      active: rest.activity === "active",
      startedAt: stampedAt ?? -Infinity,
    },
  }));

type ReplicaFacts = typeof facts extends fc.Arbitrary<infer T> ? T : never;

function decide({ object, plan, replicas, activity, reading, cooldown, hpaMinReplicas }: ReplicaFacts) {
  const hpa = hpaMinReplicas && { content: { spec: { minReplicas: hpaMinReplicas } } };
  const running = { object, plan, target: { replicas }, assessment: reading, hpa };
  const memory = { ...NO_MEMORY, cooldown, plannedAt: reading.plannedAt };
  return ownCount(running as never, activity, memory, { now: NOW, wallMs: NOW });
}

const floorOf = ({ plan }: ReplicaFacts) => Math.max(1, plan.minReplicas);

function forAll(applies: (given: ReplicaFacts) => boolean, check: (given: ReplicaFacts) => void) {
  const holds = fc.property(facts.filter(applies), (given) => void check(given));
  fc.assert(holds, { seed: 1, numRuns: 300 });
}

/** Whether the decision writes a lower count, or lets the HPA go below both its present minimum and the spec's. */
function lowers(given: ReplicaFacts) {
  const { write, hpaMinReplicas } = decide(given);
  const guaranteed = Math.min(given.hpaMinReplicas ?? given.replicas, floorOf(given));
  return (write?.replicas ?? Infinity) < given.replicas || hpaMinReplicas < guaranteed;
}

function hasCooledDown({ activity, object, plan, reading, cooldown }: ReplicaFacts) {
  const initial = plan.initialCooldownMs && plan.initialCooldownMs + 1000;
  const end = Math.max(cooldown.startedAt + plan.cooldownMs, initial, reading.plannedAt);
  return activity === "idle" && !object.intent.scaleInPaused && reading.askedAt >= end;
}

test("nothing is lowered while activity is unknown", () => {
  forAll(
    ({ activity }) => activity === "unknown",
    (given) => expect(lowers(given)).toBe(false),
  );
});

test("lowering needs an idle reading from after the cooldown and the last edit, and no paused-scale-in", () => {
  forAll(
    (given) => !hasCooledDown(given),
    (given) => expect(lowers(given)).toBe(false),
  );
});

test("once cooled down, zero is written, and any other idle count is left to the HPA", () => {
  forAll(
    (given) => hasCooledDown(given) && given.replicas >= floorOf(given),
    (given) => {
      const { idleReplicas = given.plan.minReplicas } = given.plan;
      const { write, hpaMinReplicas } = decide(given);
      const expected = idleReplicas === 0 ? [0, floorOf(given)] : [undefined, idleReplicas];
      expect([write?.replicas, hpaMinReplicas]).toEqual(expected);
    },
  );
});

test("no edit of the idle count or the cooldown raises a workload that is not active", () => {
  forAll(
    ({ activity, plan, replicas, hpaMinReplicas }) =>
      activity !== "active" &&
      plan.idleReplicas !== undefined &&
      replicas > 0 &&
      hpaMinReplicas !== undefined,
    (given) =>
      expect(decide(given).hpaMinReplicas).toBeLessThanOrEqual(
        Math.max(given.hpaMinReplicas!, given.plan.idleReplicas!, given.replicas),
      ),
  );
});

test("until the cooldown has ended, the HPA takes no workload below a minimum that was raised", () => {
  forAll(
    (given) => !hasCooledDown(given) && given.hpaMinReplicas! > (given.plan.idleReplicas ?? 0),
    (given) =>
      expect(decide(given).hpaMinReplicas).toBeGreaterThanOrEqual(Math.min(floorOf(given), given.replicas)),
  );
});

test("activity brings the workload to its minimum, and so does its absence unless an idle count is set", () => {
  forAll(
    ({ object, activity, plan }) =>
      !object.intent.scaleOutPaused &&
      (activity === "active" || (plan.minReplicas > 0 && plan.idleReplicas === undefined)),
    (given) => {
      const { write, hpaMinReplicas } = decide(given);
      expect(write?.replicas ?? given.replicas).toBe(Math.max(given.replicas, floorOf(given)));
      expect(hpaMinReplicas).toBe(floorOf(given));
    },
  );
});

test("paused-scale-out raises no count, not even through the minimum of an HPA that may rest at an idle count", () => {
  forAll(
    ({ object }) => object.intent.scaleOutPaused,
    (given) => {
      const { write, hpaMinReplicas } = decide(given);
      expect(write?.replicas ?? 0).toBeLessThanOrEqual(given.replicas);
      if (given.plan.idleReplicas && given.hpaMinReplicas === given.plan.idleReplicas)
        expect(hpaMinReplicas).toBe(given.plan.idleReplicas);
      // The idle count may just have been lowered.
      if (given.plan.idleReplicas !== undefined && given.hpaMinReplicas !== undefined)
        expect(hpaMinReplicas).toBeLessThanOrEqual(
          Math.max(given.hpaMinReplicas, given.plan.idleReplicas, given.replicas),
        );
    },
  );
});
