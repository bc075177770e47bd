import fc from "fast-check";
import { expect, test } from "vitest";
import { readIntent } from "../../../src/spec/intent.ts";

const read = (annotations: Record<string, string>) =>
  readIntent(
    Object.fromEntries(
      Object.entries(annotations).map(([key, text]) => [`autoscaling.keda.sh/${key}`, text]),
    ),
  );

test("no annotation asks for nothing", () => {
  const nothing = {
    pause: { kind: "none" },
    pausedBy: [],
    scaleInPaused: false,
    scaleOutPaused: false,
    forceActivation: false,
  };
  expect([readIntent(undefined), readIntent({ other: "true" })]).toEqual([nothing, nothing]);
});

test.each([
  ["true", true],
  ["1", true],
  ["", true],
  ["never", true],
  ["no", false],
  ["Off", false],
  [" false\n", false],
  ["false", false],
  ["False", false],
  ["0", false],
])("a flag of %j is %s", (text, on) => {
  expect(read({ paused: text }).pause.kind).toBe(on ? "inPlace" : "none");
  expect(read({ "paused-scale-in": text })).toMatchObject({ scaleInPaused: on, scaleOutPaused: false });
  expect(read({ "paused-scale-out": text })).toMatchObject({ scaleOutPaused: on, forceActivation: false });
  expect(read({ "force-activation": text })).toMatchObject({
    forceActivation: on,
    pausedBy: [],
    scaleInPaused: false,
  });
});

test("any count pauses, whatever paused says", () => {
  fc.assert(
    fc.property(fc.nat(), fc.constantFrom("", "+", "0", " "), fc.string(), (replicas, prefix, paused) => {
      expect(read({ "paused-replicas": `${prefix}${replicas}`, paused }).pause).toEqual({
        kind: "atCount",
        replicas,
      });
    }),
    { seed: 1 },
  );
});

test.each(["", " ", "-1", "1.5", "1e3", "0x10", "true", "2147483648"])("%j is no count", (text) => {
  expect(read({ "paused-replicas": text }).pause).toEqual({
    kind: "unreadable",
    message: expect.stringContaining(`paused-replicas is "${text}"`),
  });
});
