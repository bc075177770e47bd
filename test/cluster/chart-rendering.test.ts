import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import type { Manifest } from "../../dev/cluster/manifests.ts";
import { installTools } from "../../dev/machine/tools.ts";
import manifest from "../../package.json" with { type: "json" };
import { DEPLOY } from "../../scripts/generate/files.ts";
import { CHART, helm, renderChart } from "../../scripts/generate/helm.ts";
import { EVERY_COMPONENT } from "../../scripts/generate/kustomize.ts";

const idOf = ({ kind, metadata }: Manifest) => `${kind}/${metadata.name}`;

function byId(yaml: string): Record<string, Manifest> {
  const objects = parseAllDocuments(yaml).map((document) => document.toJS() as Manifest | null);
  return Object.fromEntries(
    objects.filter((object) => object !== null).map((object) => [idOf(object), object]),
  );
}

let kubectl: string;
const kustomized = (folder: string) =>
  byId(execFileSync(kubectl, ["kustomize", join(DEPLOY, folder)], { encoding: "utf8" }));
const rendered = async (values: object, namespace?: string) => byId(await renderChart(values, namespace));
const podOf = async (values: object) =>
  ((await rendered(values))["Deployment/upbeat"]!.spec as { template: { spec: object } }).template.spec;

beforeAll(async () => {
  kubectl = join(await installTools(), "kubectl");
  await helm(["version"]);
}, 600_000);

describe("the chart", { timeout: 60_000 }, () => {
  test.each([
    [".", {}],
    ["core", { crds: { install: false }, apiService: { install: false } }],
  ])("makes the same objects as the kustomization %s, but for the namespace", async (folder, values) => {
    const { "Namespace/upbeat": namespace, ...rest } = kustomized(folder);
    expect(namespace).toBeDefined();
    expect(await rendered(values)).toEqual(rest);
  });

  test("takes the values of prometheus-adapter's chart, and no APIService unasked", async () => {
    const own = { seriesQuery: "busy", metricsQuery: "<<.Series>>" };
    const adapter = async (values: object) => {
      const objects = await rendered({ adapter: { enabled: true, ...values } });
      const config = (objects["ConfigMap/upbeat-adapter"]?.data as Record<string, string> | undefined)?.[
        "config.yaml"
      ];
      const apis = Object.keys(objects).filter((id) => id.includes(".custom."));
      return { config: config && parse(config), apis, pod: JSON.stringify(objects["Deployment/upbeat"]) };
    };
    expect(Object.keys(await rendered({})).filter((id) => /custom|adapter/.test(id))).toEqual([]);

    const usual = await adapter({
      prometheus: { url: "http://p.{{ .Release.Namespace }}", path: "/x" },
      rules: { custom: [own] },
    });
    expect([usual.config.rules.length, usual.config.rules[6], usual.apis.length]).toEqual([7, own, 2]);
    expect(usual.pod).toContain("--prometheus-url=http://p.upbeat:9090/x");

    const external = await adapter({
      prometheus: { port: 0 },
      rules: { default: false, custom: null, external: [own] },
    });
    expect(external).toMatchObject({ config: { rules: [], externalRules: [own] }, apis: [] });
    expect(external.pod).toContain('prometheus.default.svc"');

    const existing = await adapter({ apiService: { install: false }, rules: { existing: "mine" } });
    expect(existing).toMatchObject({
      config: undefined,
      apis: [],
      pod: expect.stringContaining('"configMap":{"name":"mine"}'),
    });
  });

  test("grants no right over Jobs with rbac.jobs off", async () => {
    const grants = async (values: object) => JSON.stringify(await rendered(values)).includes('"batch"');
    expect([await grants({}), await grants({ rbac: { jobs: false } })]).toEqual([true, false]);
  });

  test("takes a frozen replica out of the Service within 10 s, and ends it within 30", async () => {
    type Probe = Record<"periodSeconds" | "timeoutSeconds" | "failureThreshold", number> & {
      terminationGracePeriodSeconds?: number;
    };
    const { containers } = (await podOf({})) as { containers: [Record<string, Probe>] };
    const { readinessProbe, livenessProbe } = containers[0];
    const longest = ({ periodSeconds, timeoutSeconds, failureThreshold }: Probe) =>
      failureThreshold * Math.max(periodSeconds, timeoutSeconds) + Math.min(periodSeconds, timeoutSeconds);
    expect(longest(readinessProbe!)).toBeLessThan(10);
    expect(longest(livenessProbe!) + livenessProbe!.terminationGracePeriodSeconds!).toBeLessThan(30);
  });

  test("keeps AKS from editing the webhooks", async () => {
    const objects = await rendered({});
    for (const kind of ["Validating", "Mutating"]) {
      const { annotations } = objects[`${kind}WebhookConfiguration/upbeat`]!.metadata;
      expect(annotations).toMatchObject({ "admissions.enforcer/disabled": "true" });
    }
  });

  test("narrows the cloud identity only when asked to", async () => {
    const flags = async (values: object) =>
      JSON.stringify((await rendered(values))["Deployment/upbeat"]).match(/--allow-cloud-identity[^"]*/g);
    expect(await flags({})).toBeNull();
    expect(await flags({ allowCloudIdentity: ["*.a.test", "10.0.0.0/8"] })).toEqual([
      "--allow-cloud-identity=*.a.test",
      "--allow-cloud-identity=10.0.0.0/8",
    ]);
  });

  test("leaves out of core exactly what KEDA also owns", () => {
    const core = kustomized("core");
    const others = Object.keys(kustomized(".")).filter((id) => !core[id]);
    expect(others).toEqual([
      "CustomResourceDefinition/clustertriggerauthentications.keda.sh",
      "CustomResourceDefinition/scaledjobs.keda.sh",
      "CustomResourceDefinition/scaledobjects.keda.sh",
      "CustomResourceDefinition/triggerauthentications.keda.sh",
      "APIService/v1beta1.external.metrics.k8s.io",
    ]);
    expect(Object.keys({ ...kustomized("crds"), ...kustomized("apiservice") })).toEqual(others);
    expect(Object.keys(core).filter((id) => !id.includes("upbeat"))).toEqual([]);
  });

  test("has the package's version", () => {
    const { version } = manifest;
    expect(parse(readFileSync(join(CHART, "Chart.yaml"), "utf8"))).toMatchObject({
      version,
      appVersion: version,
    });
  });

  test("passes helm lint", async () => {
    expect(await helm(["lint", "--strict", "--kube-version=1.34.0", CHART])).toContain("0 chart(s) failed");
  });

  test("follows the release's namespace everywhere, even one that reads as a number", async () => {
    const monitoring = { serviceMonitor: true, alerts: true, dashboard: true };
    const values = {
      crds: { install: false },
      rbac: { pods: true },
      networkPolicy: { enabled: true },
      monitoring,
    };
    const text = JSON.stringify(await rendered(values, "2024"));
    const namespaces = [...text.matchAll(/"namespace":("[^"]*"|\d+)/g)].map(([, name]) => name);
    expect(new Set(namespaces)).toEqual(new Set(['"2024"', '"kube-system"']));
    expect(text).toContain('"--namespace=2024"');
    expect(text).toContain('"values":["kube-system","2024"]');
  });

  test("puts the values into the pod, and keeps the label that selects it", async () => {
    const digest = `sha256:${"a".repeat(64)}`;
    const objects = await rendered({
      image: { repository: "registry.example.com/upbeat", digest, pullSecrets: ["pull"] },
      replicas: 3,
      serviceAccount: { annotations: { "eks.amazonaws.com/role-arn": "arn" } },
      podLabels: { "azure.workload.identity/use": "true", "app.kubernetes.io/name": "other" },
      hostNetwork: true,
      ports: { secure: 16443 },
      extraCAs: { configMap: "roots" },
      extraArgs: ["--watch-namespace=!jobs"],
      extraEnv: [{ name: "TZ", value: "UTC" }],
      extraVolumes: [{ name: "token", secret: { secretName: "token" } }],
      extraVolumeMounts: [{ name: "token", mountPath: "/token" }],
    });
    expect(objects["ServiceAccount/upbeat"]).toMatchObject({
      metadata: { annotations: { "eks.amazonaws.com/role-arn": "arn" } },
    });
    const container = {
      image: `registry.example.com/upbeat@${digest}`,
      args: expect.arrayContaining([
        "--secure-port=16443",
        "--ca-dir=/etc/upbeat/ca",
        "--watch-namespace=!jobs",
      ]),
      env: [{ name: "POD_NAME" }, { name: "POD_IP" }, { name: "TZ" }],
      ports: [{ containerPort: 16443 }, { containerPort: 8080 }],
      volumeMounts: [{ name: "extra-cas", mountPath: "/etc/upbeat/ca" }, { name: "token" }],
    };
    expect(objects["Deployment/upbeat"]!.spec).toMatchObject({
      replicas: 3,
      strategy: { rollingUpdate: { maxSurge: 0 } },
      template: {
        metadata: { labels: { "azure.workload.identity/use": "true", "app.kubernetes.io/name": "upbeat" } },
        spec: {
          hostNetwork: true,
          dnsPolicy: "ClusterFirstWithHostNet",
          imagePullSecrets: [{ name: "pull" }],
          containers: [container],
          volumes: [{ projected: { sources: [{ configMap: { name: "roots" } }] } }, { name: "token" }],
        },
      },
    });
  });

  test("puts the common labels and annotations on every object and pod, and changes nothing else", async () => {
    const plain = await rendered(EVERY_COMPONENT);
    const [labels, annotations] = [{ team: "platform", tier: "1" }, { "example.com/owner": "a: {{ b }}" }];
    const objects = await rendered({
      ...EVERY_COMPONENT,
      commonLabels: labels,
      commonAnnotations: annotations,
    });
    const { template } = plain["Deployment/upbeat"]!.spec as { template: Manifest };
    for (const { metadata } of [...Object.values(plain), template]) {
      Object.assign(metadata, {
        labels: { ...metadata.labels, ...labels },
        annotations: { ...metadata.annotations, ...annotations },
      });
    }
    expect(objects).toEqual(plain);
  });

  test("lets no common label or annotation replace an object's own", async () => {
    const objects = await rendered({
      commonLabels: { "app.kubernetes.io/name": "other", tier: "common" },
      commonAnnotations: { "argocd.argoproj.io/sync-options": "Replace=true" },
      podLabels: { tier: "pod" },
    });
    expect(objects["Deployment/upbeat"]).toMatchObject({
      metadata: { labels: { "app.kubernetes.io/name": "upbeat", tier: "common" } },
      spec: { template: { metadata: { labels: { "app.kubernetes.io/name": "upbeat", tier: "pod" } } } },
    });
    expect(objects["CustomResourceDefinition/scaledobjects.keda.sh"]!.metadata.annotations).toMatchObject({
      "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    });
  });

  test.each([true, false])(
    "runs as the named ServiceAccount and binds no other (create: %s)",
    async (create) => {
      // The ServiceMonitor has an account of its own, for Prometheus.
      const monitoring = { serviceMonitor: false };
      const values = { ...EVERY_COMPONENT, monitoring, serviceAccount: { create, name: "2024" } };
      const objects = Object.values(await rendered(values));
      expect(objects.filter(({ kind }) => kind === "ServiceAccount").map(idOf)).toEqual(
        create ? ["ServiceAccount/2024"] : [],
      );
      const subjects = objects.flatMap((object) => (object.subjects ?? []) as { name: string }[]);
      expect(new Set(subjects.map(({ name }) => name))).toEqual(new Set(["2024"]));
      expect(await podOf(values)).toMatchObject({
        serviceAccountName: "2024",
        ...(!create && { automountServiceAccountToken: true }),
      });
    },
  );

  test("spreads the pods as told, and selects them where a constraint does not", async () => {
    const strict = { topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule" };
    const own = { topologyKey: "rack", maxSkew: 2, labelSelector: { matchLabels: { team: "platform" } } };
    expect(await podOf({ topologySpreadConstraints: [strict, own] })).toHaveProperty(
      "topologySpreadConstraints",
      [
        {
          ...strict,
          maxSkew: 1,
          labelSelector: { matchLabels: { "app.kubernetes.io/name": "upbeat" } },
          matchLabelKeys: ["pod-template-hash"],
        },
        { ...own, whenUnsatisfiable: "ScheduleAnyway" },
      ],
    );
    expect(await podOf({ topologySpreadConstraints: [] })).not.toHaveProperty("topologySpreadConstraints");
  });

  test.each([
    [{}, { maxUnavailable: 1 }],
    [{ maxUnavailable: 0 }, { maxUnavailable: 0 }],
    [{ minAvailable: "50%" }, { minAvailable: "50%" }],
    [{ enabled: false }, undefined],
  ])("makes of the disruption budget %j the bound %j", async (podDisruptionBudget, bound) => {
    expect((await rendered({ podDisruptionBudget }))["PodDisruptionBudget/upbeat"]?.spec).toEqual(
      bound && { ...bound, selector: expect.anything(), unhealthyPodEvictionPolicy: "AlwaysAllow" },
    );
  });

  test("passes the DNS settings to the pod, also on the host's network", async () => {
    const dns = {
      dnsPolicy: "None",
      dnsConfig: { nameservers: ["192.0.2.10"], options: [{ name: "ndots", value: "2" }] },
      hostAliases: [{ ip: "192.0.2.20", hostnames: ["prometheus.test"] }],
    };
    expect(await podOf({ ...dns, hostNetwork: true })).toMatchObject(dns);
  });

  test("adds extra objects as they are, and renders those given as text", async () => {
    const map = (name: string, data: object) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name },
      data,
    });
    const text = [
      "# none",
      ...["b", "c"].map((name) => JSON.stringify(map(name, { home: "{{ .Release.Namespace }}" }))),
    ];
    const objects = await rendered({
      commonLabels: { team: "platform" },
      extraObjects: [map("a", { summary: "{{ $labels.pod }}" }), text.join("\r\n--- # next\r\n")],
    });
    const metadata = { labels: { team: "platform" } };
    expect(objects).toMatchObject({
      "ConfigMap/a": { metadata, data: { summary: "{{ $labels.pod }}" } },
      "ConfigMap/b": { metadata, data: { home: "upbeat" } },
      "ConfigMap/c": { metadata, data: { home: "upbeat" } },
    });
  });

  test.each([
    [{ podDisruptionBudget: { minAvailable: 1, maxUnavailable: 1 } }, "minAvailable or maxUnavailable"],
    [{ podDisruptionBudget: { minAvailable: "half" } }, "/podDisruptionBudget/minAvailable"],
    [{ serviceAccount: { create: false, annotations: { role: "arn" } } }, "serviceAccount.annotations"],
    [{ dnsPolicy: "clusterFirst" }, "/dnsPolicy"],
    [{ extraObjects: [{ metadata: { name: "a" } }] }, "extraObjects[0]"],
    [{ extraObjects: ["", "kind: [ConfigMap"] }, "extraObjects[1]"],
    [{ replicaCount: 3 }, "replicaCount"],
    [{ crds: { install: "false" } }, "/crds/install"],
    [{ ports: { secure: 443 } }, "/ports/secure"],
    [{ podLabels: { enabled: true } }, "/podLabels/enabled"],
  ])("refuses %j by name", async (values, name) => {
    await expect(renderChart(values)).rejects.toMatchObject({ stderr: expect.stringContaining(name) });
  });
});
