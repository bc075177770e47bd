import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeProblem } from "../../../src/model/problem.ts";
import { findScaler } from "../../../src/scalers/index.ts";
import { reviewScaledObject } from "../../../src/spec/review.ts";
import { planScaledObject } from "../../../src/spec/scaled-object.ts";
import { KEDA_ONLY_TYPES } from "../../../src/spec/trigger-types.ts";
import { MAX_TRIGGERS } from "../../../src/spec/triggers.ts";

const metadata = { serverAddress: "http://prometheus:9090", query: "sum(up)", threshold: "10" };
const prometheus = { type: "prometheus", metadata };
const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };

const object = (spec = {}, name = "web") => ({
  name,
  namespace: "shop",
  spec: { scaleTargetRef: { name: "web" }, triggers: [prometheus], ...spec },
});
const plan = (spec?, name?) => planScaledObject(object(spec, name));
const said = ({ problems }) => problems.map((problem) => `${problem.severity} ${describeProblem(problem)}`);
const hpaConfig = (horizontalPodAutoscalerConfig) => ({ advanced: { horizontalPodAutoscalerConfig } });
const modifiers = (scalingModifiers) => ({
  triggers: [
    { ...prometheus, name: "a" },
    { ...cpu, name: "c" },
  ],
  advanced: { scalingModifiers },
});

describe("a plan", () => {
  test("has KEDA's defaults", () => {
    expect(plan().plan).toMatchObject({
      target: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
      pollingIntervalMs: 30_000,
      cooldownMs: 300_000,
      initialCooldownMs: 0,
      minReplicas: 0,
      maxReplicas: 100,
      idleReplicas: undefined,
      triggers: [
        { index: 0, metricType: "AverageValue", useCachedMetrics: false, authentication: undefined },
      ],
    });
  });

  test("shares its empty list of problems", () => {
    expect(plan().problems).toBe(plan().problems);
  });

  test("takes the empty strings and blocks of a chart as absent", () => {
    const rendered = plan({
      scaleTargetRef: { name: "web", kind: "", apiVersion: "", envSourceContainerName: "" },
      advanced: { scalingModifiers: { formula: "" }, horizontalPodAutoscalerConfig: { name: "" } },
      triggers: [{ ...prometheus, name: "", metricType: "", authenticationRef: { name: "" } }],
    });
    expect(rendered).toEqual(plan());
  });

  test.each([
    ["66.6667", 66.666],
    ["0.0019", 0.001],
    ["2.5", 2.5],
    ["1e306", 1e306],
  ])("cuts a formula's target of %s as KEDA does", (target, kept) => {
    expect(plan(modifiers({ formula: "a", target })).plan!.modifiers!.target).toBe(kept);
  });

  test("numbers triggers among all of them", () => {
    const triggers = [cpu, { ...prometheus, metricType: "Value", authenticationRef: { name: "token" } }];
    expect(plan({ triggers }).plan!.triggers[1]).toMatchObject({
      index: 1,
      metricType: "Value",
      authentication: { kind: "TriggerAuthentication", name: "token" },
    });
  });

  test("leaves out an empty list of policies, which an HPA would refuse", () => {
    const behavior = { scaleUp: { policies: [], selectPolicy: "Min" }, scaleDown: {} };
    expect(plan(hpaConfig({ behavior })).plan!.behavior).toEqual({
      scaleUp: { selectPolicy: "Min" },
      scaleDown: {},
    });
  });

  test("compiles a formula over the named triggers", () => {
    const planned = plan(modifiers({ formula: "a * 2", target: ".5", activationTarget: "-1" })).plan!
      .modifiers!;
    expect(planned).toMatchObject({ target: 0.5, activationTarget: -1, metricType: "AverageValue" });
    expect(planned.formula.evaluate(new Map([["a", 4]]), 0)).toEqual({ ok: true, value: 8 });
  });

  test.each([
    { idleReplicaCount: 0, minReplicaCount: 0 },
    { idleReplicaCount: 1, minReplicaCount: 2 },
    { minReplicaCount: 100 },
    { cooldownPeriod: 0, fallback: { failureThreshold: 0, replicas: 0 } },
    { triggers: [{ ...prometheus, metadata: { ...metadata, metricName: "old" } }] },
    {
      ...modifiers({ formula: "a", target: "1" }),
      triggers: [{ ...prometheus, name: "a", metricType: "value" }],
    },
  ])("is made of %j, as in KEDA", (spec) => expect(plan(spec).plan).toBeDefined());

  test("is absent exactly when a problem is an error", () => {
    const count = fc.integer({ min: -1, max: 4 });
    const text = fc.oneof(fc.constantFrom("", "1", "a", "Value", "Utilization"), fc.string());
    const some = (fields) => fc.record(fields, { requiredKeys: [] });
    const trigger = fc.tuple(
      fc.constantFrom(prometheus, cpu, { type: "cron" }, { type: "pulsar" }),
      some({ name: text, metricType: text, useCachedMetrics: fc.boolean() }),
    );
    const specs = some({
      minReplicaCount: count,
      maxReplicaCount: count,
      idleReplicaCount: count,
      triggers: fc.array(
        trigger.map(([base, more]) => ({ ...base, ...more })),
        { maxLength: 3 },
      ),
      advanced: some({ scalingModifiers: some({ formula: text, target: text, activationTarget: text }) }),
    });
    fc.assert(
      fc.property(specs, (spec) => {
        const planned = plan(spec);
        expect(planned.plan === undefined).toBe(
          planned.problems.some(({ severity }) => severity === "error"),
        );
        if (!planned.plan) return;
        expect(planned.plan.triggers).toHaveLength(object(spec).spec.triggers.length);
        expect(planned.plan.minReplicas).toBeLessThanOrEqual(planned.plan.maxReplicas);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe("a fault", () => {
  const policies = [{ type: "Pods", value: 1, periodSeconds: 3600 }];

  test.each([
    [{ minReplicaCount: 101 }, /spec\.minReplicaCount: 101 is above maxReplicaCount \(100\)/],
    [{ idleReplicaCount: 0 }, /spec\.idleReplicaCount: .*not set/],
    [{ idleReplicaCount: 2, minReplicaCount: 2 }, /spec\.idleReplicaCount/],
    [{ pollingInterval: 0 }, /spec\.pollingInterval: .*at least 1/],
    [{ scaleTargetRef: { name: "" } }, /scaleTargetRef\.name: is required/],
    [{ triggers: [] }, /spec\.triggers: has 0/],
    [{ triggers: Array(MAX_TRIGGERS + 1).fill(cpu) }, /between 1 and 200/],
    [
      { triggers: [cpu, { ...prometheus, metadata: { ...metadata, threshold: "ten" } }] },
      /triggers\[1\]\.metadata\.threshold: must.*"ten"/,
    ],
    [{ triggers: [{ ...prometheus, metadata: { ...metadata, threshold: "0.0001" } }] }, /threshold/],
    [{ triggers: [{ type: "promethues", metadata: {} }] }, /"promethues".*did you mean prometheus\?/],
    [{ triggers: [{ type: "pulsar", metadata: {} }] }, /pulsar.*exporter.*external scaler.*--forward-url/],
    [{ triggers: [{ type: "casandra", metadata: {} }] }, /"casandra".*does not have KEDA's cassandra/],
    [{ triggers: [{ type: "zzzzzzzzzzzz", metadata: {} }] }, /use one of .*cron/],
    [{ triggers: [{ ...prometheus, metricType: "Utilization" }] }, /metricType: Utilization is only for/],
    [{ triggers: [{ ...prometheus, metricType: "value" }] }, /metricType: "value"/],
    [{ triggers: [{ ...cpu, useCachedMetrics: true }] }, /useCachedMetrics/],
    [
      {
        triggers: [
          { ...cpu, name: "a" },
          { ...prometheus, name: "a" },
        ],
      },
      /triggers\[1\]\.name: "a" already/,
    ],
    [{ fallback: { failureThreshold: 1, replicas: 1, behavior: "scalingModifiers" } }, /fallback\.behavior/],
    [{ fallback: { failureThreshold: 1, replicas: -1 } }, /fallback\.replicas/],
    [hpaConfig({ name: "Web_HPA" }), /name: "Web_HPA" cannot name an HPA/],
    [hpaConfig({ behavior: { scaleDown: { policies } } }), /policies\[0\]\.periodSeconds: .*1 and 1800/],
    [hpaConfig({ behavior: { scaleUp: { selectPolicy: "max" } } }), /selectPolicy: .*Max, Min, Disabled/],
    [modifiers({ target: "1" }), /formula: is required/],
    [modifiers({ formula: "a" }), /target: is required/],
    [modifiers({ formula: "a", target: "0.0004" }), /target: .*at least 0\.001/],
    [modifiers({ formula: "a", target: "1", activationTarget: "low" }), /activationTarget: "low"/],
    [modifiers({ formula: "a + c", target: "1" }), /scalingModifiers\.formula: /],
  ])("is named: %#", (spec, message) => {
    const planned = plan(spec);
    expect(planned.plan).toBeUndefined();
    expect(said(planned)).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    ["loki", { serverAddress: "http://loki", query: "up" }, "treshold", "threshold"],
    ["metrics-api", { url: "http://api", valueLocation: "a" }, "targetvalue", "targetValue"],
    ["kubernetes-workload", { podSelector: "app=web" }, "valeu", "value"],
    ["loki", { serverAddress: "http://loki", query: "up" }, "treshhold", "threshold"],
  ])("in the spelling of a %s trigger's target is named in the refusal", (type, rest, typo, key) => {
    const refusal = (more) =>
      said(plan({ triggers: [{ type, metadata: { ...rest, ...more } }] })).find((line) =>
        line.startsWith("error"),
      );
    expect(refusal({ [typo]: "5" })).toMatch(new RegExp(`"${typo}".*; did you mean ${key}\\?`));
    expect(refusal({ colour: "5" })).toMatch(/has a formula$/);
  });

  test("in a name that no label can hold is named", () => {
    expect(said(plan({}, "x".repeat(64)))).toEqual([expect.stringMatching(/^error metadata\.name/)]);
  });

  test("is never claimed of a trigger type that upbeat has", () => {
    expect(KEDA_ONLY_TYPES.filter((type) => findScaler(type))).toEqual([]);
  });
});

describe("a review", () => {
  test.each([
    [object({}, "x".repeat(55)), /horizontalPodAutoscalerConfig\.name/],
    [object({ triggers: [cpu] }), /minReplicaCount: cpu and memory alone/],
    [
      object({ triggers: [cpu], minReplicaCount: 1, fallback: { failureThreshold: 1, replicas: 1 } }),
      /fallback/,
    ],
  ])("refuses in a new object what a stored one runs with: %#", (manifest, message) => {
    expect(planScaledObject(manifest).problems).toEqual([]);
    expect(said(reviewScaledObject(manifest))).toEqual([expect.stringMatching(message)]);
    expect(reviewScaledObject(manifest, object()).problems).toMatchObject([{ severity: "error" }]);
    expect(reviewScaledObject(manifest, manifest).problems).toMatchObject([{ severity: "warning" }]);
  });

  test("warns of settings that will not do what they seem to", () => {
    const annotations = { "autoscaling.keda.sh/paused": "never" };
    expect(
      said(reviewScaledObject({ ...object({ minReplicaCount: 1, cooldownPeriod: 60 }), annotations })),
    ).toEqual([
      expect.stringMatching(/^note spec\.cooldownPeriod: has no effect/),
      'warning metadata.annotations["autoscaling.keda.sh/paused"]: "never" counts as true; write "true" or "false"',
    ]);
  });
});

test.each([
  ["apps/v1beta2", undefined, "apps/v1"],
  ["apps/v1beta1", "StatefulSet", "apps/v1"],
  ["apps/v1beta2", "ReplicaSet", "apps/v1beta2"],
  ["extensions/v1beta1", "Deployment", "extensions/v1beta1"],
  ["apps.kruise.io/v1beta1", "StatefulSet", "apps.kruise.io/v1beta1"],
])("a target in %s of kind %s is looked for in %s", (apiVersion, kind, expected) => {
  expect(plan({ scaleTargetRef: { name: "web", apiVersion, kind } }).plan?.target.apiVersion).toBe(expected);
});

describe("a formula", () => {
  const under = (formula: string, ...names: (string | undefined)[]) =>
    plan({
      triggers: [...names.map((name) => ({ ...prometheus, name })), { ...cpu, name: "busy" }],
      advanced: { scalingModifiers: { formula, target: "1" } },
    });

  test.each<[string, (string | undefined)[], RegExp[]]>([
    ["a + b", ["a", "b"], []],
    ['$env["a-1"] + $env.b', ["a-1", "b"], []],
    ['sum(map(["a", "b"], $env[#]))', ["a", "b"], []],
    ["a // + b", ["a", "b"], [/^warning spec.triggers\[1\]: is left out.*use "b"/]],
    ['$env["b"]', ["a", "b"], [/^warning spec.triggers\[0\]: is left out/]],
    ["a", ["a", undefined], [/^warning spec.triggers\[1\]: .*give it a name/]],
    ["a + busy", ["a"], [/^error .*formula: .*busy; it is a cpu trigger/]],
    ['a + ($env["busy"] ?? 0)', ["a"], [/^warning .*always nil; it is a cpu trigger/]],
    ['a + ($env["typo"] ?? 0)', ["a"], [/^warning .*always nil; the triggers .* are "a"/]],
    ['a * now().In(timezone("BST")).Hour()', ["a"], [/^error .*IANA name/]],
    ['a > 0 ? now().In(timezone("IST")).Hour() : 0', ["a"], [/^error .*IANA name/]],
    ['a * now().In(timezone("B" + "ST")).Hour()', ["a"], [/^error .*IANA name/]],
    ['a * now().In(timezone("EST")).Hour()', ["a"], [/^warning .*no summer time/]],
  ])("%s over %j", (formula, names, expected) => {
    const planned = under(formula, ...names);
    expect(said(planned)).toEqual(expected.map((one) => expect.stringMatching(one)));
    expect(planned.plan === undefined).toBe(said(planned).some((one) => one.startsWith("error")));
  });
});

describe("a costly object", () => {
  const pairs = (count: number) => Array.from({ length: count }, (_, at) => [`key${at}`, "1"]);
  const having = (count: number, more: object) => ({
    triggers: Array(count).fill({ ...prometheus, metadata: { ...metadata, ...more } }),
  });
  const policies = Array(51).fill({ type: "Pods", value: 1, periodSeconds: 1 });

  test.each([
    [having(30, Object.fromEntries(pairs(190))), /over 5000 keys/],
    [having(9, { query: "x".repeat(60_000) }), /characters of metadata in all/],
    [having(1, { customHeaders: "a=b,".repeat(200) }), /customHeaders: has over 100 items/],
    [having(1, { authModes: "tls,".repeat(2000) }), /authModes: has over 1000 items/],
    [hpaConfig({ behavior: { scaleUp: { policies } } }), /over 50 policies/],
  ])("is refused with its limit (%#)", (spec, message) => {
    expect(said(plan(spec))).toEqual([expect.stringMatching(message)]);
  });

  test("has its errors named before a flood of warnings", () => {
    const { triggers } = having(100, Object.fromEntries(pairs(20)));
    const lines = said(
      plan({ triggers: [...triggers, { type: "prometheus", metadata: { ...metadata, query: "" } }] }),
    );
    expect(lines).toHaveLength(51);
    expect([lines[0], lines[50]]).toEqual([
      expect.stringMatching(/^error .*query/),
      expect.stringMatching(/more problems/),
    ]);
  });
});
