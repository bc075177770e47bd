import { Cluster } from "./cluster/cluster.ts";
import { deployment, scaledObject } from "./cluster/manifests.ts";
import { Namespace } from "./cluster/namespace.ts";
import { startPrometheus, type Prometheus } from "./servers/prometheus.ts";
import { Upbeat } from "./cluster/upbeat.ts";
import { eventually, sleep } from "./machine/wait.ts";

const APP = "worker";
const GAUGE = "orders_waiting";
const ORDERS_PER_REPLICA = 10;
const MANIFEST_FILE = `${APP}.yaml`;
/** Long enough for an early step to come well before the HPA's next visit. */
const HPA_PERIOD_SECONDS = 10;
const STORY = [
  { load: 0, caption: "The queue is empty, so nothing runs." },
  { load: 10, caption: "Orders arrive, and upbeat wakes the Deployment.", untilHpaVisits: true },
  { load: 40, caption: "A rush, just after the HPA's visit. upbeat scales up without waiting for the next." },
  // The replay's HPA visits at other moments than the real one, so the peak outlasts a period.
  {
    load: 80,
    lastsSeconds: HPA_PERIOD_SECONDS + 2,
    caption: "The rush grows. upbeat has made its step, and the HPA makes this one.",
  },
  { load: 20, caption: "The rush passes. Scaling down is the HPA's job." },
  { load: 0, caption: "The queue is empty again. After the cooldown, upbeat scales to zero." },
];

/** Scales a Deployment from zero up and back on a local cluster. Gives the exit code; with `keep`, runs until Ctrl-C. */
export async function runDemo({ keep = false }: { keep?: boolean } = {}): Promise<number> {
  try {
    console.log("Starting etcd, kube-apiserver, the HPA controller, Prometheus and upbeat on loopback.");
    const cluster = await Cluster.start();
    await cluster.orStop(async () => {
      const [prometheus, upbeat] = await Promise.all([startPrometheus(cluster), startUpbeat(cluster)]);
      const shop = await createApp(cluster, prometheus);
      const startedAt = Date.now();
      await play(shop, prometheus);
      await lookBack(cluster, upbeat, shop, startedAt);
      if (keep) await stayUp(cluster, shop, prometheus);
    });
    await cluster.stop();
    console.log("\nDone. To look around the cluster afterwards, run the demo with --keep.");
    return 0;
  } catch (error) {
    console.error(`The demo failed: ${error instanceof Error ? error.message : String(error)}`);
    return 1;
  }
}

async function startUpbeat(cluster: Cluster): Promise<Upbeat> {
  const upbeat = await Upbeat.install(cluster);
  cluster.startControllers({ syncSeconds: HPA_PERIOD_SECONDS });
  await upbeat.start();
  return upbeat;
}

async function createApp(cluster: Cluster, prometheus: Prometheus): Promise<Namespace> {
  prometheus.gauges.set(GAUGE, 0);
  const metadata = {
    serverAddress: prometheus.url,
    query: `sum(${GAUGE})`,
    threshold: `${ORDERS_PER_REPLICA}`,
  };
  const manifest = scaledObject(APP, {
    minReplicaCount: 0,
    maxReplicaCount: 10,
    pollingInterval: 1,
    cooldownPeriod: 5,
    triggers: [{ type: "prometheus", metadata }],
  });
  const shop = await new Namespace(cluster, "shop").open();
  await shop.create(deployment(APP, 0));
  await shop.create(manifest);

  const { stringify } = await import("yaml");
  cluster.write(MANIFEST_FILE, stringify(manifest));
  console.log(`\nThis ScaledObject asks for one replica for every ${ORDERS_PER_REPLICA} waiting orders:\n`);
  console.log(stringify(manifest).replace(/^(?=.)/gm, "    "));
  console.log(
    `To keep it short, the HPA visits every ${HPA_PERIOD_SECONDS} s and scales down at once. No node runs the pods.\n`,
  );
  return shop;
}

function row(
  time: string,
  load: number | string,
  served: number | string,
  replicas: number | string,
): string {
  const bar = typeof replicas === "number" ? "█".repeat(replicas) : "";
  return `${[time, load, served, replicas].map((cell) => `${cell}`.padStart(10)).join("")} ${bar}`.trimEnd();
}

async function play(shop: Namespace, prometheus: Prometheus): Promise<void> {
  const started = performance.now();
  console.log(row("time", "load", "served", "replicas"));
  for (const { load, caption, untilHpaVisits, lastsSeconds = 0 } of STORY) {
    console.log(caption);
    prometheus.gauges.set(GAUGE, load);
    const lasted = sleep(lastsSeconds * 1000);
    const wanted = Math.ceil(load / ORDERS_PER_REPLICA);
    let shown = "";
    await eventually(async () => {
      const [replicas, served = "-"] = [await shop.replicas(APP), await shop.metric(APP)];
      if (shown !== `${served} ${replicas}`) {
        console.log(row(`${((performance.now() - started) / 1000).toFixed(1)} s`, load, served, replicas));
        shown = `${served} ${replicas}`;
      }
      if (served !== load || replicas !== wanted) {
        throw new Error(
          `a load of ${load} calls for ${wanted} replicas; served ${served}, running ${replicas}`,
        );
      }
      if (untilHpaVisits && !(await shop.findHpa(APP))?.status?.desiredReplicas)
        throw new Error("the HPA controller has not read the metric");
    });
    await lasted;
  }
}

async function lookBack(cluster: Cluster, upbeat: Upbeat, shop: Namespace, startedAt: number): Promise<void> {
  const show = async (caption: string, args: string[]): Promise<void> => {
    const { stdout, stderr } = await upbeat.cli(args, {}, upbeat.bin, cluster.folder);
    if (!stdout) throw new Error(stderr);
    console.log(`\n${caption}\n\n$ upbeat ${args.join(" ")}\n${stdout.trimEnd()}`);
  };
  // An Event follows its change by a moment.
  await eventually(async () => {
    const events = await cluster.list<{ reason: string }>(shop.path("events.k8s.io/v1", "events"));
    if (!events.some(({ reason }) => reason === "KEDAScaleTargetDeactivated"))
      throw new Error("the step to zero has left no Event");
  });
  await show("Each change is on record.", ["explain", APP, "-n", shop.name]);
  await show("Prometheus has kept the load. What would twice the threshold have done with it?", [
    "replay",
    MANIFEST_FILE,
    `--from=${Math.ceil((Date.now() - startedAt) / 1000)}s`,
    `--hpa-period=${HPA_PERIOD_SECONDS}s`,
    "--downscale-window=1s",
    `--set=threshold=${2 * ORDERS_PER_REPLICA}`,
  ]);
}

function stayUp(cluster: Cluster, shop: Namespace, prometheus: Prometheus): Promise<never> {
  console.log(`
The cluster stays up until Ctrl-C. In another terminal:

    export KUBECONFIG='${cluster.kubeconfig}'
    export PATH='${cluster.tools}':"$PATH"
    curl -d 50 ${prometheus.applicationUrl}/${GAUGE}    # sets the load
    kubectl -n ${shop.name} get scaledobjects,hpa,deployments
    kubectl -n ${shop.name} describe scaledobject ${APP}
    kubectl get --raw '${shop.metricPath(APP)}'

Prometheus is at ${prometheus.url}, and upbeat logs to ${cluster.file("upbeat-0.log")}`);
  return new Promise(() => undefined);
}
