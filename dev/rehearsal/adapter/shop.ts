import assert from "node:assert/strict";
import { API_SERVICES, pathOf } from "../../../src/kube/resources.ts";
import type { KubeObject } from "../../../src/model/object.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { deployment } from "../../cluster/manifests.ts";
import { EXTERNAL_METRICS, Namespace } from "../../cluster/namespace.ts";
import {
  CUSTOM_METRICS,
  externalMetric,
  markRunning,
  objectMetric,
  plainHpa,
  podsMetric,
  seriesOf,
  SUM_BY_OBJECT,
} from "../../cluster/plain-hpas.ts";
import { eventually, sleep } from "../../machine/wait.ts";
import { startPrometheus, type Prometheus } from "../../servers/prometheus.ts";

const READ_EVERY_MS = 100;
const TARGET = 10;
const WAIT = { seconds: 180 };

/** `busy` and `hits` come from the chart's default rules. */
const RULES = {
  custom: [
    {
      seriesQuery: "open_sessions",
      resources: { template: "<<.Resource>>" },
      name: { as: "sessions" },
      metricsQuery: SUM_BY_OBJECT,
    },
  ],
  external: [
    {
      seriesQuery: "queue_depth",
      resources: { template: "<<.Resource>>" },
      metricsQuery: "sum(<<.Series>>{<<.LabelMatchers>>})",
    },
  ],
};

/** Three workloads under plain HPAs: on Pods metrics, on an Object's and on an External one. */
export class Shop {
  readonly prometheus: { address: string; port: string };
  /** The file of the adapter chart's values. */
  readonly values: string;
  readonly #cluster: Cluster;
  readonly #ns: Namespace;
  readonly #gauges: Prometheus["gauges"];
  #count = 2;

  private constructor(cluster: Cluster, ns: Namespace, { url, gauges }: Prometheus) {
    const { hostname: address, port } = new URL(url);
    [this.#cluster, this.#ns, this.#gauges, this.prometheus] = [cluster, ns, gauges, { address, port }];
    this.values = cluster.write("adapter-values.yaml", {
      prometheus: { url: `http://${address}`, port },
      rules: RULES,
    });
  }

  static async open(cluster: Cluster): Promise<Shop> {
    const ns = await new Namespace(cluster, "shop").open();
    const prometheus = await startPrometheus(cluster);
    const shop = new Shop(cluster, ns, prometheus);
    for (const name of ["web", "front", "worker"]) await ns.create(deployment(name, shop.#count));
    const pods = await eventually(async () => {
      const found = await cluster.list<KubeObject>(`${ns.path("v1", "pods")}?labelSelector=app%3Dweb`);
      assert.equal(found.length, shop.#count);
      return found.map(({ metadata }) => metadata.name);
    }, WAIT);
    for (const pod of pods) {
      await markRunning(cluster, ns, pod);
      shop.#expose("busy", { pod }, TARGET);
      shop.#expose("open_sessions", { pod }, 1.5);
    }
    shop.#load();
    await ns.create(plainHpa("web", podsMetric("busy", TARGET), podsMetric("sessions", TARGET)));
    await ns.create(
      plainHpa("front", objectMetric("hits", { apiVersion: "v1", kind: "Service", name: "front" }, TARGET)),
    );
    await ns.create(plainHpa("worker", externalMetric("queue_depth", { queue: "mail" }, TARGET)));
    await eventually(async () => assert(await prometheus.query("queue_depth"), "Prometheus has not scraped"));
    return shop;
  }

  /** Shows that the provider of the moment moves the counts. */
  async followsLoad(): Promise<void> {
    this.#count++;
    this.#load();
    await eventually(async () => assert.deepEqual(await this.#counts(), [2, this.#count, this.#count]), WAIT);
  }

  /** The Services behind the metrics APIs. */
  async providers(): Promise<string[]> {
    const all = await this.#cluster.list<{ spec: { group?: string; service?: { name: string } } }>(
      pathOf(API_SERVICES),
    );
    return [
      ...new Set(
        all.flatMap(({ spec }) => (spec.group?.endsWith(".metrics.k8s.io") && spec.service?.name) || []),
      ),
    ];
  }

  /** Fails if any read fails meanwhile, the HPA controller's or one of ours, or if a count is written. Gives the reads. */
  async undisturbed(step: () => Promise<void>): Promise<number> {
    const since = Date.now();
    const paths = [
      `${CUSTOM_METRICS}/v1beta1/namespaces/shop/pods/*/busy?labelSelector=app%3Dweb`,
      `${EXTERNAL_METRICS}/namespaces/shop/queue_depth?labelSelector=queue%3Dmail`,
    ];
    let isOver = false;
    const reading = (async (): Promise<void> => {
      while (!isOver)
        await Promise.all([sleep(READ_EVERY_MS), ...paths.map((path) => this.#cluster.send("GET", path))]);
    })();
    await Promise.all([step().finally(() => (isOver = true)), reading]);
    const entries = (await this.#cluster.audit(since)).filter(({ namespace }) => namespace === "shop");
    const reads = entries.filter(({ apiGroup }) => apiGroup?.endsWith(".metrics.k8s.io"));
    assert(
      reads.some(({ user }) => user.endsWith("horizontal-pod-autoscaler")),
      "the HPA controller read nothing",
    );
    assert.deepEqual(
      reads.filter(({ status }) => status !== 200),
      [],
      "reads failed",
    );
    assert.deepEqual(
      entries.filter(({ subresource, verb }) => subresource === "scale" && verb !== "get"),
      [],
      "a count was written",
    );
    return reads.length;
  }

  #load(): void {
    this.#expose("hits", { service: "front" }, this.#count * TARGET);
    this.#expose("queue_depth", { queue: "mail" }, this.#count * TARGET);
  }

  #expose(name: string, labels: Record<string, string>, value: number): void {
    this.#gauges.set(seriesOf(name, { namespace: "shop", ...labels }), value);
  }

  #counts(): Promise<number[]> {
    return Promise.all(["web", "front", "worker"].map((name) => this.#ns.replicas(name)));
  }
}
