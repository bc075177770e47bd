import { join } from "node:path";
import { mkdirSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import type { Status } from "../../src/cli/status/report.ts";
import type { Explanation, Overview } from "../../src/explain/answers.ts";
import { helm } from "../../scripts/generate/helm.ts";
import { deployment, eventually, stage } from "../support/stage.ts";

const { test, cluster, upbeat, namespace } = await stage();

const METRICS_API = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.external.metrics.k8s.io";
const EXPLAIN_API = "/apis/explain.upbeat.sh/v1alpha1";

// A command costs a process, so the waits ask the API, and each command runs once.
const explained = (ns: { name: string }, name: string, summary: RegExp) =>
  eventually(async () => {
    const path = `${EXPLAIN_API}/namespaces/${ns.name}/explanations/${name}`;
    expect((await cluster.api<Explanation>("GET", path)).summary).toMatch(summary);
  });

async function status(...args: string[]) {
  const { code, stdout } = await upbeat.cli(["status", "-o", "json", ...args]);
  const report = JSON.parse(stdout) as Status;
  const lines = report.findings.map(
    ({ kind, name, namespace, message }) => `${kind} ${name ?? namespace ?? "-"}: ${message}`,
  );
  return { code, report, lines };
}

test.concurrent("explain gives the value, the sum, the bound and then the failure", async ({ ns }) => {
  await ns.app("web", { load: 57.5, spec: { maxReplicaCount: 4 } });
  await explained(ns, "web", /has 4 replicas/);
  const good = await upbeat.cli(["explain", "web", "-n", ns.name]);
  expect(good.stdout.split("\n")[0]).toBe(
    "Deployment web has 4 replicas: s0-prometheus is 57.5, which asks for 6, but maxReplicaCount is 4",
  );
  for (const part of [ns.query("web"), "57.5 ÷ 10 = 5.75 → 6", "█", "Answered by upbeat-0."])
    expect(good.stdout).toContain(part);
  expect(good.code).toBe(0);

  ns.load("web", { status: 503 });
  await explained(ns, "web", /has 4 replicas: the count is held while this fails: .*503/);
  const bad = await upbeat.cli(["explain", "web", "-n", ns.name, "-o", "json"]);
  expect(JSON.parse(bad.stdout).triggers[0]).toMatchObject({
    state: "failed",
    history: expect.arrayContaining([null]),
  });
  expect(bad.code).toBe(1);
});

test.concurrent(
  "explain names a cooldown, a pause, a fallback and a stabilization window",
  async ({ ns }) => {
    const behavior = { scaleDown: { stabilizationWindowSeconds: 600 } };
    await Promise.all([
      ns.app("cooling", { load: 10, spec: { minReplicaCount: 0, cooldownPeriod: 600 } }),
      ns.app("paused", { metadata: { annotations: { "autoscaling.keda.sh/paused-replicas": "2" } } }),
      ns.app("backed", { load: { status: 503 }, spec: { fallback: { failureThreshold: 1, replicas: 3 } } }),
      ns.app("steady", { load: 30, spec: { advanced: { horizontalPodAutoscalerConfig: { behavior } } } }),
    ]);
    await Promise.all([ns.reports("cooling", "Active", "True"), ns.scalesTo("steady", 3)]);
    ns.load("cooling", 0);
    ns.load("steady", 10);
    await Promise.all([
      explained(ns, "cooling", /has 1 replica: .* the cooldown before it goes to 0 ends in (9|10) min/),
      explained(ns, "paused", /has 2 replicas: it is paused at 2/),
      explained(ns, "backed", /has 3 replicas: s0-prometheus is failing, and its fallback asks for 3/),
      explained(
        ns,
        "steady",
        /has 3 replicas: .*asks for 1, but .*scale-down stabilization window \(10 min\)/,
      ),
    ]);
  },
);

const explanationOf = (ns: { name: string }, name: string) =>
  cluster.api<Explanation>("GET", `${EXPLAIN_API}/namespaces/${ns.name}/explanations/${name}`);
const windowEnd = (ns: { name: string }, headline: RegExp) =>
  eventually(async () => {
    const { summary, holds } = await explanationOf(ns, "web");
    expect(summary).toMatch(headline);
    return Date.now() + holds.find(({ kind }) => kind === "stabilization")!.endsInSeconds! * 1000;
  });
// The HPA's window runs from one of its own syncs, which may be seconds apart on a busy machine.
const expectAbout = (time: string, wallMs: number) =>
  expect(Math.abs(Date.parse(time) - wallMs)).toBeLessThan(10_000);
const hpaAlone = { annotations: { "upbeat.sh/early-scale-up": "false" } };
const behaving = (behavior: object) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior } } });

test.concurrent("the HPA descends when the headline says, and each change is on record", async ({ ns }) => {
  const triggers = [ns.trigger("hits", {}, { name: "hits" }), ns.trigger("web", {}, { name: "backlog" })];
  const spec = {
    triggers,
    maxReplicaCount: 6,
    ...behaving({ scaleDown: { stabilizationWindowSeconds: 25 } }),
  };
  ns.load("hits", 11);
  await ns.app("web", { replicas: 4, load: 90, spec, metadata: hpaAlone });
  await explained(ns, "web", /has 6 replicas: backlog is 90, which asks for 9, but maxReplicaCount is 6/);
  ns.load("web", 17.25);
  const endsAt = await windowEnd(
    ns,
    /backlog is 17.25, which asks for 2, but .* window \(25 s\), which ends in about/,
  );
  await ns.scalesTo("web", 2);
  await ns.patch("web", { metadata: { annotations: { "autoscaling.keda.sh/paused": "true" } } });
  await ns.reports("web", "Paused", "True");
  await cluster.kubectl(["scale", "deployment/web", "--replicas=5", "-n", ns.name]);

  const changes = await eventually(async () => {
    const found = (await explanationOf(ns, "deploy:web")).changes!;
    expect(found.map(({ from, to, why }) => `${from} → ${to}: ${why}`)).toEqual([
      // Until the HPA has read the count that upbeat found, no value may ask for less.
      "4 → 6: the HPA followed backlog, which asks for 9, limited by its maximum; hits = 11 (target 10, given to the HPA as 40), backlog = 90 (target 10)",
      "6 → 2: the HPA followed backlog, which asks for 2; hits = 11 (target 10), backlog = 17.25 (target 10)",
      '2 → 5: the client "kubectl" set it',
    ]);
    return found;
  });
  expectAbout(changes[1]!.time, endsAt);
  expect((await upbeat.cli(["explain", "hpa/keda-hpa-web", "-n", ns.name])).stdout).toMatch(
    /Changes\n.* 4 → 6 /,
  );
  expect((await upbeat.cli(["status", "-n", ns.name])).stdout).toMatch(
    /Pauses.*\n.*\/web +paused, for at least/,
  );
});

test.concurrent(
  "the HPA takes an empty result, and a Value without ready pods, as the headline says",
  async ({ ns }) => {
    const held = behaving({ scaleDown: { selectPolicy: "Disabled" } });
    const triggers = [ns.trigger("unready", {}, { metricType: "Value" })];
    await ns.app("unready", { replicas: 3, load: 50, spec: { triggers, ...held } });
    const lenient = [ns.trigger("empty", { ignoreNullValues: "true" })];
    await ns.app("empty", { replicas: 3, load: NaN, spec: { triggers: lenient, ...held } });
    await explained(
      ns,
      "unready",
      /has 3 .* is 50, which asks for 0, since .* it has none, but .* is disabled/,
    );
    await explained(
      ns,
      "empty",
      /has 3 .* an empty result, which counts as 0 and asks for 0, but .* is disabled/,
    );
    for (const name of ["unready", "empty"])
      await ns.patch(name, {
        spec: behaving({ scaleDown: { selectPolicy: "Max", stabilizationWindowSeconds: 0 } }),
      });
    for (const name of ["unready", "empty"])
      await explained(ns, name, /has 1 replica: .*, but minReplicaCount is 1/);
  },
);

test.concurrent(
  "a new HPA keeps the count that it found for as long as the headline says",
  async ({ ns }) => {
    await ns.app("web", {
      replicas: 5,
      load: 20,
      spec: behaving({ scaleDown: { stabilizationWindowSeconds: 25 } }),
    });
    const endsAt = await windowEnd(ns, /has 5 replicas: .* asks for 2, but .* which ends in about/);
    const { time } = await eventually(async () => {
      const { changes } = await explanationOf(ns, "web");
      expect(changes).toMatchObject([{ from: 5, to: 2, reason: "ScaledByHPA" }]);
      return changes![0]!;
    });
    expectAbout(time, endsAt);
  },
);

test.concurrent("explain shows a formula's result, and no credential", async ({ ns }) => {
  const authentication = await ns.credentials("token", { bearerToken: "hunter2-token" });
  const metadata = { authModes: "bearer", customHeaders: "X-Key=hunter2-header" };
  const triggers = [ns.trigger("mixed", metadata, { name: "load", ...authentication })];
  const advanced = { scalingModifiers: { formula: "load * 2", target: "10" } };
  await ns.app("mixed", { load: 15, spec: { triggers, advanced } });
  await explained(ns, "mixed", /has 3 replicas: the formula is 30, which asks for 3$/);
  const { stdout } = await upbeat.cli(["explain", "mixed", "-n", ns.name, "-o", "json"]);
  expect(JSON.parse(stdout).formula).toMatchObject({ text: "load * 2", value: 30, target: 10 });
  expect(stdout).not.toContain("hunter2");
});

test.concurrent("view in a namespace allows explain there, and a status of it", async ({ ns }) => {
  await ns.app("web", { load: { status: 503 } });
  await ns.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "guest" } });
  const env = { KUBECONFIG: cluster.writeKubeconfig("guest", await cluster.token(ns.name, "guest")) };
  const explain = (home = ns.name) => upbeat.cli(["explain", "web", "-n", home], env);
  expect(await explain()).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/forbidden.*role view/),
  });

  const kubectl = (line: string) => cluster.kubectl([...line.split(" "), "-n", ns.name]);
  await kubectl("create role objects --verb=list --resource=scaledobjects.keda.sh");
  await kubectl(`create rolebinding objects --role=objects --serviceaccount=${ns.name}:guest`);
  await kubectl(`create rolebinding explain --clusterrole=upbeat-explain --serviceaccount=${ns.name}:guest`);
  await ns.reports("web", "Ready", "False");
  await eventually(async () => expect((await explain()).stdout).toMatch(/^Deployment web has/));
  expect((await explain("default")).stderr).toMatch(/forbidden/);
  const top = (...args: string[]) => upbeat.cli(["top", ...args], env);
  expect(await top("-n", ns.name, "-l", "!absent")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^NAME .*STATE\nweb +1 +0 +1-20 +s0-prometheus +- +10 each +- +failing\n$/),
  });
  expect(await top("-A")).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/try -n/) });
  const everywhere = await cluster.api<Overview>("GET", `${EXPLAIN_API}/overviews/upbeat`);
  expect(everywhere.rows).toContainEqual(expect.objectContaining({ namespace: ns.name, name: "web" }));
  expect((await cluster.send("GET", `${EXPLAIN_API}/overviews/upbeat?labelSelector=a=b=c`)).status).toBe(400);
  expect((await upbeat.cli(["status", "-n", ns.name], env)).stdout).toMatch(
    /^upbeat runs 1 ScaledObject in [^]*\/web .*503/,
  );
  expect(await upbeat.cli(["status"], env)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/try -n/),
  });
});

test.concurrent(
  "status shows the installation, and each object in trouble with its cause",
  async ({ ns }) => {
    await ns.app("fine", { load: 10 });
    await explained(ns, "fine", /asks for 1$/);
    await ns.reports("fine", "Ready", "True");
    const well = await upbeat.cli(["status", "-n", ns.name]);
    expect(well.stdout).toMatch(/^upbeat runs 1 ScaledObject in .*: nothing needs mending/);
    expect(well.stdout).toMatch(
      /external metrics +available[^]*leader +upbeat-0\n +certificate +expires \d{4}/,
    );
    expect(well.code).toBe(0);

    await ns.app("wobbly", { load: { status: 503 } });
    await ns.create(ns.scaledObject("orphan"));
    await explained(ns, "wobbly", /503/);
    const { code, lines } = await status("-n", ns.name);
    expect(lines.sort()).toEqual([
      expect.stringMatching(/^refused orphan: .*does not exist/),
      expect.stringMatching(/^source wobbly: .*503/),
    ]);
    expect(code).toBe(1);
  },
);

test.concurrent("check reads the cluster's objects and runs their queries", async ({ ns }) => {
  await ns.app("web", { load: 37.5 });
  const check = () => upbeat.cli(["check", "--cluster", "--query", "-n", ns.name]);
  expect(await check()).toMatchObject({ code: 0, stdout: expect.stringMatching(/is 37\.5 \(target 10\)/) });
  ns.load("web", { status: 503 });
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringMatching(/503/) });
});

test("beside another provider, status is the pre-flight", async ({ ns }) => {
  await Promise.all(["same", "edited", "woken"].map((name) => ns.app(name, { load: 10 })));
  await Promise.all(["same", "edited", "woken"].map((name) => ns.hpa(name)));
  const keda = await namespace("keda");
  const operator = deployment("keda-operator", 1) as {
    spec: { template: { spec: { containers: object[] } } };
  };
  Object.assign(operator.spec.template.spec.containers[0]!, {
    env: [{ name: "WATCH_NAMESPACE", value: "other" }],
  });
  await keda.create(operator as never);
  await cluster.api("PATCH", METRICS_API, { spec: { service: { namespace: "keda", name: "keda-metrics" } } });
  await eventually(async () => expect(await upbeat.replica.metric("upbeat_observing")).toBe(1));

  await ns.patch("edited", { spec: { maxReplicaCount: 7 } });
  await ns.scale("woken", 0);
  const triggers = [ns.trigger("locked", { authModes: "bearer" }, { authenticationRef: { name: "absent" } })];
  await ns.app("locked", { spec: { triggers } });
  const external = { metric: { name: "queue_depth" }, target: { type: "Value", value: "1" } };
  await ns.create({
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name: "plain" },
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "plain" },
      maxReplicas: 3,
      metrics: [{ type: "External", external }],
    },
  });
  await explained(ns, "locked", /absent/);
  const { code, lines, report } = await status("-n", ns.name);
  expect(lines.filter((line) => !line.startsWith("installation")).sort()).toEqual([
    "countChange woken: 0 → 1: it is active",
    expect.stringMatching(/^credentials locked: .*absent/),
    "hpaChange edited: keda-hpa-edited: spec.maxReplicas 20 → 7",
    "hpaChange locked: the HPA keda-hpa-locked would be created",
    `runByNeither ${ns.name}: upbeat only observes, and KEDA's operator is not running`,
    expect.stringMatching(/^unserved plain: .*queue_depth.*--forward-url/),
  ]);
  expect(report.installation).toMatchObject({ replica: "upbeat-0", keda: { namespaces: ["other"] } });
  expect(code).toBe(1);
});

test("status warns until helm uninstall would really spare the APIService", async () => {
  const chart = cluster.file("chart");
  const stored = await cluster.api<{ spec: object }>("GET", METRICS_API);
  const spec = { ...stored.spec, service: { namespace: "elsewhere", name: "upbeat" } };
  const name = "v1beta1.external.metrics.k8s.io";
  const manifest = { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", metadata: { name }, spec };
  mkdirSync(join(chart, "templates"), { recursive: true });
  writeFileSync(join(chart, "Chart.yaml"), "apiVersion: v2\nname: keda\nversion: 1.0.0\n");
  writeFileSync(
    join(chart, "templates/api.yaml"),
    `{{ if not .Values.off }}\n${JSON.stringify(manifest)}\n{{ end }}`,
  );
  const home = cluster.file("helm");
  const env = { KUBECONFIG: cluster.kubeconfig, HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home };
  const release = (command: string, ...args: string[]) => helm([command, "keda", ...args, "-n", "keda"], env);
  const warnings = async () =>
    (await status("-n", "keda")).lines.filter((line) => line.startsWith("unprotected"));
  const installAndAnnotate = async () => {
    await release("install", chart);
    const advice = (await warnings()).join("\n").match(/run: kubectl (.*)/)![1]!;
    await cluster.kubectl(advice.split(" "));
  };

  await cluster.api("DELETE", METRICS_API);
  await installAndAnnotate();
  expect(await warnings()).toEqual([
    expect.stringContaining(`helm uninstall keda -n keda would delete apiservice/${name}`),
  ]);
  await release("uninstall");
  expect(await cluster.find(METRICS_API)).toBeUndefined();

  await installAndAnnotate();
  await release("upgrade", chart, "--set", "off=true");
  expect(await warnings()).toEqual([]);
  await release("uninstall");
  expect(await cluster.find(METRICS_API)).toBeDefined();
});

test("with upbeat down or removed, both commands say so", async () => {
  await upbeat.stop("SIGKILL");
  const down = await status();
  expect(down.lines[0]).toMatch(/^installation -: upbeat does not answer/);
  expect(down.lines).toContainEqual(expect.stringMatching(/^source wobbly: .*503/));
  expect(down.code).toBe(1);

  await cluster.api("DELETE", "/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.explain.upbeat.sh");
  await eventually(async () => expect((await status()).lines[0]).toMatch(/upbeat is not installed/));
  expect(await upbeat.cli(["explain", "web"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/not installed/),
  });
});
