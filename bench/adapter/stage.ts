import { createServer } from "node:http";
import { Readable } from "node:stream";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { forEachApp } from "../../dev/cluster/fleet.ts";
import { Namespace } from "../../dev/cluster/namespace.ts";
import { withComponents } from "../../dev/cluster/overlay.ts";
import { plainHpa, podsMetric, runningApp, seriesOf, SUM_BY_OBJECT } from "../../dev/cluster/plain-hpas.ts";
import { Upbeat } from "../../dev/cluster/upbeat.ts";
import { startPrometheusLink, type PrometheusLink } from "../../dev/faults/prometheus-link.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { listen, LOOPBACK } from "../../dev/machine/ports.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { startPrometheus } from "../../dev/servers/prometheus.ts";
import type { Settings } from "./figures.ts";

const HPAS_PER_NAMESPACE = 50;
const OTHER_NAMES = 500;
/** At this load, each HPA is content with its two pods. */
export const TARGET = 10;

export interface App {
  ns: Namespace;
  name: string;
  setLoad(value: number): void;
}

export interface Stage {
  cluster: Cluster;
  upbeat: Upbeat;
  link: PrometheusLink;
  apps: App[];
  rulesFile: string;
}

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** Plain HPAs on a Pods metric, under a rule as wide as the adapter chart's default, among many other series. */
export async function buildStage(cluster: Cluster, bin: string, settings: Settings): Promise<Stage> {
  const upbeat = await Upbeat.install(cluster, { bin, kustomization: withComponents(cluster, "adapter") });
  const prometheus = await startPrometheus(cluster, [], [await otherSeries(cluster, settings.series)]);
  const link = await startPrometheusLink(prometheus.url);
  cluster.onStop(link.close);
  link.faults.set("/api/v1/query", { delayMs: settings.delay });

  progress(`creating ${settings.objects} HPAs and ${settings.otherPods} other pods`);
  const teams = await Promise.all(
    range(Math.ceil(settings.objects / HPAS_PER_NAMESPACE)).map((index) =>
      new Namespace(cluster, `team-${index}`).open(),
    ),
  );
  const teamOf = (index: number): Namespace => teams[index % teams.length] as Namespace;
  const apps = range(settings.objects).map((index): App => {
    const [ns, name] = [teamOf(index), `app-${index}`];
    const series = range(2).map((pod) => seriesOf("busy", { namespace: ns.name, pod: `${name}-${pod}` }));
    return { ns, name, setLoad: (value) => series.forEach((one) => prometheus.gauges.set(one, value)) };
  });
  await forEachApp(apps, async (app) => {
    app.setLoad(TARGET);
    await runningApp(cluster, app.ns, app.name, 2);
    await app.ns.create(plainHpa(app.name, podsMetric("busy", TARGET)));
  });
  await forEachApp(range(settings.otherPods), (index) => {
    const workload = Math.floor(index / 5);
    return cluster.api("POST", teamOf(workload).path("v1", "pods"), otherPod(`other-${workload}`, index));
  });
  await eventually(
    async () => {
      if (settings.series > 0 && !(await prometheus.query("count(other_0)")))
        throw new Error("the other series are not in");
    },
    { seconds: 600, everyMs: 1000 },
  );

  const rule = (seriesQuery: string): object => ({
    seriesQuery,
    resources: { template: "<<.Resource>>" },
    metricsQuery: SUM_BY_OBJECT,
  });
  const rulesFile = cluster.write("rules.yaml", {
    rules: [rule('{namespace!=""}')],
    externalRules: [rule("busy")],
  });
  return { cluster, upbeat, link, apps, rulesFile };
}

/** Five to a workload, with the labels that a Helm chart gives. */
function otherPod(workload: string, index: number): object {
  const labels = {
    "app.kubernetes.io/name": workload,
    "app.kubernetes.io/instance": workload,
    "app.kubernetes.io/version": "1.2.3",
    "app.kubernetes.io/managed-by": "Helm",
    "helm.sh/chart": `${workload}-1.2.3`,
    "pod-template-hash": "5d8f7c9b6",
  };
  return {
    metadata: { name: `${workload}-5d8f7c9b6-${index}`, labels },
    spec: { containers: [{ name: "app", image: "app:1" }] },
  };
}

/** Gives the job that scrapes them. */
async function otherSeries(cluster: Cluster, count: number): Promise<object> {
  function* pods(): Iterable<string> {
    for (const pod of range(Math.ceil(count / OTHER_NAMES)))
      yield range(OTHER_NAMES)
        .map((name) => `other_${name}{namespace="ns-${pod % 37}",pod="pod-${pod}",container="app"} 1\n`)
        .join("");
  }
  const exporter = createServer((_, response) => {
    Readable.from(pods()).pipe(response.writeHead(200, { "content-type": "text/plain; version=0.0.4" }));
  });
  const targets = [`${LOOPBACK}:${await listen(exporter)}`];
  cluster.onStop(() => exporter.close().closeAllConnections());
  return { job_name: "other", scrape_interval: "30s", scrape_timeout: "30s", static_configs: [{ targets }] };
}
