import fc from "fast-check";
import { expect, test } from "vitest";
import { conditionOf } from "../../../src/model/scaled-object.ts";
import { conditionEvents } from "../../../src/policy/events.ts";
import { STATUS_EVENTS, statusAfter, type Outcome } from "../../../src/policy/object/status.ts";
import { assessmentOf, objectWith, targetAt, type State } from "../controller/object.ts";
import { trigger } from "../controller/world.ts";

const triggers = [trigger("a"), trigger("b")];
const plain = objectWith({ triggers });
const withFallback = objectWith({ triggers, fallback: { failureThreshold: 2, replicas: 4 } });

function running({ plan }: typeof plain, states: State[]): Outcome {
  const assessment = assessmentOf(plan, states);
  return {
    kind: "running",
    plan,
    assessment,
    lastActiveTime: undefined,
    cooling: false,
    hpa: undefined,
    hpaProblem: undefined,
  };
}

test("after any history, a stored status is a fixed point, and the original count is written once", () => {
  const state = fc.constantFrom<State[]>(0, 5, "pending", "failed", "fallback");
  const outcome = fc.oneof(
    fc.tuple(state, state).map((states) => running(withFallback, states)),
    fc.boolean().map((holds): Outcome => ({ kind: "paused", holds })),
    fc.nat(3).map((cut): Outcome => {
      return {
        kind: "refused",
        reason: "ScaledObjectCheckFailed",
        message: "x".repeat(cut) + "😀".repeat(1500),
      };
    }),
  );
  const settles = fc.property(fc.array(outcome), (outcomes) => {
    let status = {};
    for (const [index, next] of outcomes.entries()) {
      const written = statusAfter({ ...withFallback, status }, next, targetAt(1), index);
      // kube-apiserver keeps text as UTF-8.
      status = JSON.parse(JSON.stringify(written), (_, it) =>
        typeof it === "string" ? Buffer.from(it).toString() : it,
      );
      const again = statusAfter({ ...withFallback, status }, next, targetAt(1), index);
      expect(again).toStrictEqual(status);
      expect([again.originalReplicaCount, conditionEvents(STATUS_EVENTS, status, again)]).toEqual([0, []]);
    }
  });
  fc.assert(settles, { seed: 1 });
});

test.each<[typeof plain, State[], string]>([
  [plain, [0, 5], "ScaledObjectReady ScalerActive NoFallbackFound"],
  [plain, [0, 0], "ScaledObjectReady ScalerNotActive NoFallbackFound"],
  [plain, [5, "failed"], "PartialTriggerError ScalerActive NoFallbackFound"],
  [plain, [0, "failed"], "TriggerError UnknownState NoFallbackFound"],
  [withFallback, [0, "failed"], "ScaledObjectReady UnknownState NoFallbackFound"],
  [withFallback, [0, "fallback"], "ScaledObjectReady ScalerActive FallbackExists"],
])("case %#: the readings give the conditions", (object, states, reasons) => {
  const { conditions } = statusAfter(object, running(object, states), targetAt(1), 1);
  expect(conditions?.map(({ reason }) => reason).join(" ")).toBe(`${reasons} ScaledObjectUnpaused`);
});

test.each([
  [5, "True"],
  [0, "False"],
])("an outage after a value of %d leaves Active %s", (value, active) => {
  const status = statusAfter(plain, running(plain, [value, 0]), targetAt(1), 1);
  const after = statusAfter({ ...plain, status }, running(plain, ["failed", 0]), targetAt(1), 1);
  expect(conditionOf(after, "Active")?.status).toBe(active);
});
