import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createWebhooks } from "../../../src/admission/index.ts";
import { MAX_LOOK_UP_MS } from "../../../src/admission/scaled-object.ts";
import { ScaledObjects } from "../../../src/objects/scaled-objects.ts";
import { Hpas } from "../../../src/targets/hpas.ts";
import { createLogger } from "../../../src/telemetry/logger.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";

const VALIDATE = "/validate-keda-sh-v1alpha1";
const cron = {
  type: "cron",
  metadata: { timezone: "UTC", start: "0 8 * * *", end: "0 9 * * *", desiredReplicas: "2" },
};
const hpaName = (name) => ({ advanced: { horizontalPodAutoscalerConfig: { name } } });

const scaledObject = (name, spec = {}, metadata = {}) => ({
  kind: "ScaledObject",
  metadata: { name, namespace: "shop", uid: name, resourceVersion: "1", ...metadata },
  spec: { scaleTargetRef: { name: "web" }, triggers: [cron], ...spec },
});

const hpa = (name, metadata = {}, target = "web") => ({
  kind: "HorizontalPodAutoscaler",
  metadata: { name, namespace: "shop", uid: name, resourceVersion: "1", ...metadata },
  spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: target }, maxReplicas: 5 },
});

const owned = { ownerReferences: [{ apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", name: "web" }] };

function setUp(...watched) {
  const log = createLogger("silent");
  const stored = new Map();
  const store = (it) => stored.set(`${it.kind.toLowerCase()}s/${it.metadata.name}`, it);
  const kube = { clock, find: vi.fn(async (path) => stored.get(path.split("/namespaces/shop/")[1])) };
  const [objects, hpas] = [new ScaledObjects(kube as never, log), new Hpas(kube as never, log)];
  for (const it of watched) {
    store(it);
    (it.kind === "ScaledObject" ? objects : hpas).observe(it);
  }
  const targets = {
    lookUp: vi.fn(async () => ({ phase: "found", target: { kind: { namespaced: true } } })),
    manifestOf: vi.fn(),
  };
  const scope = { observing: undefined, runs: (namespace) => namespace !== "left-to-keda" };
  const metrics = createMetrics();
  const credentials = { authentications: () => [{ namespace: "shop", name: "token" }] };
  const parts = {
    credentials,
    schedules: { roomFor: () => 500 },
    objects,
    hpas,
    targets,
    scope,
    kube,
    metrics,
    log,
    replicaGuard: "scaled-objects",
  };
  const webhooks = createWebhooks(parts as never);
  const send = async (path, object, more = {}) => {
    const request = { uid: "7", namespace: object.metadata.namespace, object, oldObject: null, ...more };
    return (await webhooks[path]({ request })).response;
  };
  const admit = (object, more?) => send(`${VALIDATE}-scaledobject`, object, more);
  return { ...parts, webhooks, stored, store, send, admit };
}

afterEach(() => void vi.useRealTimers());

test.each([
  [{ tier: "api" }, 3, {}, [/^spec.selector: matches no ScaledObject/]],
  [{ tier: "api" }, 3, { "upbeat.sh/ignore": "schedule-selects-nothing" }, []],
  [{ tier: "web" }, 9, {}, [/minReplicas: 9 is above the maximum of ScaledObject web \(5\)/]],
  [{ tier: "web" }, 5, {}, []],
])(
  "a schedule for %j with a minimum of %i and %j draws %s",
  async (matchLabels, minReplicas, annotations, warnings) => {
    const elsewhere = scaledObject("api", {}, { namespace: "mail", labels: { tier: "api" } });
    const { send } = setUp(
      scaledObject("web", { maxReplicaCount: 5 }, { labels: { tier: "web" } }),
      elsewhere,
    );
    const windows = [{ start: "0 8 * * *", end: "0 9 * * *", timezone: "UTC", minReplicas }];
    const response = await send("/validate-scalingschedule", {
      metadata: { name: "sale", namespace: "shop", annotations },
      spec: { selector: { matchLabels }, windows },
    });
    expect([response.allowed, response.warnings ?? []]).toEqual([
      true,
      warnings.map((one) => expect.stringMatching(one)),
    ]);
  },
);

describe("a ScaledObject", () => {
  const faulty = scaledObject("web", { triggers: [{ type: "crn", metadata: {} }] });

  test("that is sound passes with no call to kube-apiserver", async () => {
    const { admit, kube } = setUp(
      scaledObject("api", { scaleTargetRef: { name: "api" } }),
      hpa("keda-hpa-web", owned),
    );
    expect(await admit(scaledObject("web"))).toEqual({ uid: "7", allowed: true });
    expect(kube.find).not.toHaveBeenCalled();
  });

  test("with a fault is refused, and counted under KEDA's names", async () => {
    const { admit, metrics } = setUp();
    expect(await admit(faulty)).toMatchObject({
      allowed: false,
      status: {
        code: 403,
        message: expect.stringMatching(/^spec\.triggers\[0\]\.type: .*did you mean cron/),
      },
    });
    const text = await metrics.registry.metrics();
    expect(text).toContain('scaled_object_validations_total{namespace="shop",action="create"} 1');
    expect(text).toContain('errors_total{namespace="shop",action="create",reason="incorrect-triggers"} 1');
  });

  test("with a fault only draws a warning while upbeat observes", async () => {
    const { admit, scope } = setUp();
    scope.observing = "KEDA runs";
    expect(await admit(faulty)).toMatchObject({
      allowed: true,
      warnings: [expect.stringMatching(/would refuse.*crn/)],
    });
  });

  test("with a fault passes where it is not ours, or where the spec is unchanged", async () => {
    const { admit } = setUp();
    expect(await admit(faulty, { namespace: "left-to-keda" })).toEqual({ uid: "7", allowed: true });
    expect(await admit(faulty, { oldObject: faulty })).toEqual({ uid: "7", allowed: true });
  });

  test("with a misspelt annotation is let in, with a warning", async () => {
    const annotations = { "autoscaling.keda.sh/pause": "true" };
    for (const oldObject of [undefined, scaledObject("web")]) {
      const reply = await setUp().admit(scaledObject("web", {}, { annotations }), { oldObject });
      expect(reply).toMatchObject({ allowed: true, warnings: [expect.stringMatching(/mean .*\/paused\?/)] });
    }
  });

  test("draws a warning for a pause that is no count", async () => {
    const annotations = { "autoscaling.keda.sh/paused-replicas": "none" };
    const reply = await setUp().admit(scaledObject("web", {}, { annotations }), {
      oldObject: scaledObject("web"),
    });
    expect(reply).toMatchObject({ allowed: true, warnings: [expect.stringMatching(/no replica count/)] });
  });

  test("draws warnings for a missing target and an unknown key, with no control code", async () => {
    const { admit, targets } = setUp();
    targets.lookUp.mockResolvedValue({ phase: "problem", message: "web\u001b does not exist" });
    const triggers = [{ ...cron, metadata: { ...cron.metadata, timeZone: "UTC" } }];
    expect(await admit(scaledObject("web", { triggers }))).toMatchObject({
      allowed: true,
      warnings: [expect.stringMatching(/did you mean timezone/), "web\\u001b does not exist"],
    });
  });

  test.each([
    [{ timezon: "UTC" }, 'is required, and the metadata has "timezon"; did you mean timezone?'],
    [{ colour: "UTC" }, "is required; add it to the metadata"],
  ])("is refused for a missing key, naming a misspelling of it: %j", async (given, fault) => {
    const triggers = [{ ...cron, metadata: { ...cron.metadata, timezone: undefined, ...given } }];
    const { status } = await setUp().admit(scaledObject("web", { triggers }));
    expect(status.message).toBe(`spec.triggers[0].metadata.timezone: ${fault}`);
  });

  test("draws a warning for an authentication object that does not exist", async () => {
    const triggers = ["TriggerAuthentication", "ClusterTriggerAuthentication"].map((kind) => ({
      ...cron,
      authenticationRef: { kind, name: "token" },
    }));
    expect(await setUp().admit(scaledObject("web", { triggers }))).toMatchObject({
      allowed: true,
      warnings: [expect.stringMatching(/triggers\[1\].*ClusterTriggerAuthentication token was not found/)],
    });
  });

  test("draws no warning for a workload and an authentication object that are too new for the watch", async () => {
    const { admit, targets, kube } = setUp();
    targets.lookUp.mockResolvedValue({ phase: "problem", problem: "missing", message: "web does not exist" });
    const object = scaledObject("web", { triggers: [{ ...cron, authenticationRef: { name: "new" } }] });
    expect((await admit(object)).warnings).toEqual([
      "web does not exist",
      expect.stringMatching(/new was not found/),
    ]);
    targets.manifestOf.mockResolvedValue({});
    kube.find.mockImplementation(
      async (path) => path.endsWith("/shop/triggerauthentications/new") || undefined,
    );
    expect((await admit(object)).warnings ?? []).toEqual([]);
  });

  test("draws warnings for containers that the HPA could not measure", async () => {
    const { admit, targets } = setUp();
    const containers = [{ name: "app", resources: { limits: { cpu: "1" } } }, { name: "proxy" }];
    targets.manifestOf.mockResolvedValue({ spec: { template: { spec: { containers } } } });
    const triggers = ["app", "", "ap"].map((containerName) => ({
      type: "cpu",
      metricType: "Utilization",
      metadata: { value: "60", containerName },
    }));
    expect((await admit(scaledObject("web", { triggers, minReplicaCount: 1 }))).warnings).toEqual([
      expect.stringMatching(/triggers\[1\]: container "proxy" requests no cpu/),
      expect.stringMatching(/triggers\[2\].*no container "ap"/),
    ]);
  });

  test("is judged on its own when the cluster does not answer", async () => {
    vi.useFakeTimers();
    const { admit, targets, kube } = setUp(scaledObject("first"));
    kube.find.mockRejectedValue(new Error("connection refused"));
    targets.lookUp.mockReturnValue(new Promise(() => {}));
    const replies = Promise.all([
      admit(scaledObject("web")),
      admit(scaledObject("web", { minReplicaCount: 200 })),
    ]);
    await vi.advanceTimersByTimeAsync(MAX_LOOK_UP_MS);
    expect(await replies).toMatchObject([{ allowed: true }, { allowed: false }]);
  });
});

describe("a rival", () => {
  const transfer = { annotations: { "scaledobject.keda.sh/transfer-hpa-ownership": "true" } };
  const lowerCase = { scaleTargetRef: { name: "web", kind: "deployment" } };

  test.each([
    [scaledObject("first", lowerCase), scaledObject("web"), /already scaled by ScaledObject first/],
    [
      scaledObject("api", { scaleTargetRef: { name: "api" } }),
      scaledObject("web", hpaName("keda-hpa-api")),
      /belongs to ScaledObject api/,
    ],
    [hpa("by-hand"), scaledObject("web"), /HPA by-hand.*transfer-hpa-ownership/],
    [hpa("by-hand"), scaledObject("web", {}, transfer), /must be by-hand/],
    [hpa("keda-hpa-web", {}, "api"), scaledObject("web"), /scales another workload/],
    [
      hpa("keda-hpa-web", { annotations: { "validations.keda.sh/hpa-ownership": "false" } }),
      scaledObject("web"),
      /HPA keda-hpa-web.*transfer-hpa-ownership/,
    ],
  ])("is named: %#", async (rival, object, message) => {
    expect((await setUp(rival).admit(object)).status.message).toMatch(message);
  });

  test.each([
    [scaledObject("first", { scaleTargetRef: { name: "web", kind: "StatefulSet" } }), scaledObject("web")],
    [scaledObject("first", {}, { deletionTimestamp: "2026-01-01T00:00:00Z" }), scaledObject("web")],
    [hpa("keda-hpa-web", owned), scaledObject("renamed")],
    [hpa("by-hand"), scaledObject("web", hpaName("by-hand"), transfer)],
    [hpa("by-hand", { annotations: { "validations.keda.sh/hpa-ownership": "false" } }), scaledObject("web")],
  ])("is not seen where there is none: %#", async (other, object) => {
    expect(await setUp(other).admit(object)).toEqual({ uid: "7", allowed: true });
  });

  test("is seen before the watch delivers it, and even before it is stored", async () => {
    const { admit, store } = setUp();
    const [first, second] = [admit(scaledObject("first")), admit(scaledObject("second"))];
    expect((await first).allowed).toBe(true);
    store(scaledObject("first"));
    expect((await second).status.message).toMatch(/ScaledObject first/);
  });

  test("that was never stored, or is gone already, refuses nothing", async () => {
    const { admit, stored } = setUp(hpa("by-hand"), scaledObject("deleted"));
    stored.clear();
    await admit(scaledObject("never-stored"));
    expect((await admit(scaledObject("web"))).allowed).toBe(true);
  });

  test("is not made by a dry run", async () => {
    const { admit, kube } = setUp();
    await admit(scaledObject("first"), { dryRun: true });
    await admit(scaledObject("second"));
    expect(kube.find).not.toHaveBeenCalled();
  });

  test("that came later does not block an edit", async () => {
    const reply = await setUp(hpa("by-hand")).admit(scaledObject("web", { maxReplicaCount: 200 }), {
      oldObject: scaledObject("web"),
    });
    expect(reply).toMatchObject({ allowed: true, warnings: [expect.stringMatching(/by-hand/)] });
  });

  test.each([
    ["found", false],
    ["problem", true],
  ])("for a cluster-scoped target counts only from an allowed namespace: %s", async (phase, allowed) => {
    const spec = { scaleTargetRef: { apiVersion: "example.com/v1", kind: "Pool", name: "gpu" } };
    const { admit, targets } = setUp(scaledObject("first", spec, { namespace: "other" }));
    targets.lookUp.mockResolvedValueOnce({ phase: "found", target: { kind: { namespaced: false } } });
    targets.lookUp.mockResolvedValueOnce({ phase });
    expect((await admit(scaledObject("web", spec))).allowed).toBe(allowed);
  });
});

describe.each(["triggerauthentication", "clustertriggerauthentication"])("a %s", (kind) => {
  const admit = (spec, more?) => setUp().send(`${VALIDATE}-${kind}`, { metadata: { name: "a" }, spec }, more);

  test("with a fault is refused, unless its spec is unchanged", async () => {
    const spec = { podIdentity: { provider: "aws", externalID: "x" } };
    expect((await admit(spec)).status.message).toMatch(/externalID.*roleArn/);
    expect((await admit(spec, { oldObject: { spec } })).allowed).toBe(true);
  });

  test("with a secret store that has no way to sign in is refused", async () => {
    expect((await admit({ awsSecretManager: { secrets: [] } })).status.message).toMatch(
      /awsSecretManager.*sign in/,
    );
  });
});

test("the guard answers with a JSON patch, and leaves /scale and other kinds alone", async () => {
  const { send } = setUp(hpa("keda-hpa-web", owned));
  const workload = (replicas) => ({ metadata: { name: "web", namespace: "shop" }, spec: { replicas } });
  const kind = { group: "apps", version: "v1", kind: "Deployment" };
  const lower = (more) => send("/guard-replicas", workload(1), { kind, oldObject: workload(9), ...more });
  const reply = await lower({});
  expect(reply).toMatchObject({ allowed: true, patchType: "JSONPatch" });
  expect(JSON.parse(atob(reply.patch))).toEqual([{ op: "add", path: "/spec/replicas", value: 9 }]);
  expect((await lower({ subResource: "scale" })).patch).toBeUndefined();
  expect((await lower({ kind: { ...kind, kind: "StatefulSet" } })).patch).toBeUndefined();
});

test("any body gets a review back, and the guard always allows", async () => {
  const { webhooks } = setUp();
  const object = fc.record({ metadata: fc.jsonValue(), spec: fc.jsonValue() });
  const request = fc.record({
    uid: fc.jsonValue(),
    kind: fc.jsonValue(),
    object,
    oldObject: fc.option(object),
  });
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.jsonValue(), fc.record({ request })), async (body) => {
      for (const [path, handle] of Object.entries(webhooks)) {
        const allowed = path === "/guard-replicas" || expect.any(Boolean);
        expect(await handle(body)).toMatchObject({ kind: "AdmissionReview", response: { allowed } });
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});
