import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import type { Manifest } from "../../../dev/cluster/manifests.ts";
import { freePort } from "../../../dev/machine/ports.ts";
import type { RawHpa } from "../../../src/model/hpa.ts";
import { eventually, workload } from "../../support/stage.ts";
import { customTarget, ROLLOUT, RUNNER_POOL } from "../../support/kinds.ts";
import { cluster, namespace, source, test } from "../stages/compat.ts";

const FOLDER = join(import.meta.dirname, "../../../examples");

/** By file: the HPA's target, bounds and metrics, as `describe` puts them. */
const EXPECTED = {
  "apache-kafka.yaml": "Deployment/fraud 1..20 s0-kafka-orders,refunds AverageValue 10",
  "aws-cloudwatch.yaml": "Deployment/landing 1..20 s0-aws-cloudwatch AverageValue 600",
  "aws-kinesis-stream.yaml": "Deployment/clicks 1..20 s0-aws-kinesis-clicks AverageValue 2",
  "aws-sqs-queue.yaml": "Deployment/receipts 1..20 s0-aws-sqs-receipts AverageValue 10",
  "azure-eventhub.yaml": "Deployment/tracker 1..20 s0-azure-eventhub-tracking AverageValue 64",
  "azure-log-analytics.yaml":
    "Deployment/portal 1..20 s0-azure-log-analytics-00000000-0000-0000-0000-000000000000 AverageValue 3k",
  "azure-queue.yaml": "Deployment/scans 1..20 s0-azure-queue-scans AverageValue 10",
  "azure-servicebus.yaml": "Deployment/loyalty 1..20 s0-azure-servicebus-purchases AverageValue 10",
  "cpu-memory.yaml": "Deployment/thumbnails 2..20 memory of app AverageValue 512Mi, cpu Utilization 60",
  "credentials-bearer.yaml": "Deployment/storefront 1..20 s0-prometheus AverageValue 100",
  "credentials-cluster.yaml": "Deployment/search 1..20 s0-prometheus AverageValue 100",
  "credentials-oauth.yaml": "Deployment/catalog 1..20 s0-prometheus AverageValue 100",
  "credentials-tls.yaml": "Deployment/payments 1..20 s0-prometheus AverageValue 100",
  "cron.yaml":
    "Deployment/reports 1..40 s0-cron-Europe-Paris-307xxmon-fri-019xxmon-fri AverageValue 1, s1-prometheus AverageValue 5",
  "datadog.yaml": "Deployment/resizer 1..20 s0-datadog-sum-jobs-waiting AverageValue 50",
  "elasticsearch.yaml": "Deployment/crawler 1..20 s0-elasticsearch-query AverageValue 100",
  "external-push.yaml": "Deployment/converter 1..10 s0-jobs AverageValue 5",
  "external.yaml": "Deployment/billing 1..10 s0-jobs AverageValue 7",
  "fallback.yaml": "Deployment/accounts 2..30 s0-prometheus AverageValue 100",
  "formula-standby.yaml": "Deployment/checkout 2..30 composite-metric AverageValue 100",
  "formula.yaml": "Deployment/worker 1..30 composite-metric AverageValue 50",
  "gcp-pubsub.yaml": "Deployment/fulfilment 1..20 s0-gcp-ps-orders AverageValue 20",
  "gcp-stackdriver.yaml": "Deployment/postman 1..20 s0-gcp-stackdriver-shop AverageValue 50",
  "hosted-aws.yaml": "Deployment/orders 1..20 s0-prometheus AverageValue 100",
  "hosted-azure.yaml": "Deployment/shipping 1..20 s0-prometheus AverageValue 100",
  "hosted-google.yaml": "Deployment/reviews 1..20 s0-prometheus AverageValue 100",
  // Its workload starts at the idle count, so the minimum is that count.
  "idle-count.yaml": "Deployment/transcoder 1..40 s0-prometheus AverageValue 2",
  "kafka.yaml": "Deployment/settlement 1..20 s0-kafka-orders AverageValue 50",
  "kubernetes-workload.yaml": "Deployment/cache 1..10 s0-workload-examples AverageValue 4",
  "loki.yaml": "Deployment/indexer 1..20 s0-loki AverageValue 200",
  "metrics-api-endpoints.yaml":
    'Deployment/gateway 2..20 s0-metric-api-open_connections{protocol="websocket"} AverageValue 500',
  "metrics-api.yaml": 'Deployment/mailer 1..20 s0-metric-api-queues-#-name=="mail"--depth AverageValue 10',
  "mongodb.yaml": "Deployment/bookkeeper 1..20 s0-mongodb-jobs AverageValue 10",
  "mysql.yaml": "Deployment/packer 1..20 s0-mysql-shop AverageValue 10",
  "nats-jetstream.yaml": "Deployment/notifier 1..20 s0-nats-jetstream-orders AverageValue 20",
  "new-relic.yaml": "Deployment/wishlist 1..20 s0-new-relic AverageValue 100",
  "paused-scale-in.yaml":
    "Deployment/tickets 2..50 s0-prometheus AverageValue 100; scaleUp Max, scaleDown Disabled",
  "paused.yaml": "paused at 0",
  "postgresql.yaml": "Deployment/renderer 1..20 s0-postgresql AverageValue 10",
  "prometheus.yaml": "Deployment/web 2..20 s0-prometheus AverageValue 100",
  "rabbitmq.yaml": "Deployment/labels 1..20 s0-rabbitmq-labels AverageValue 20",
  "redis-cluster-streams.yaml": "Deployment/archiver 1..20 s0-redis-streams-archive AverageValue 100",
  "redis-cluster.yaml": "Deployment/invoices 1..20 s0-redis-invoices AverageValue 5",
  "redis-sentinel-streams.yaml": "Deployment/auditor 1..20 s0-redis-streams-audit AverageValue 10",
  "redis-sentinel.yaml": "Deployment/uploads 1..20 s0-redis-uploads AverageValue 5",
  "redis-streams.yaml": "Deployment/ledger 1..20 s0-redis-streams-payments AverageValue 50",
  "redis.yaml": "Deployment/newsletter 1..20 s0-redis-newsletter AverageValue 10",
  "replica-guard.yaml": "Deployment/sessions 3..60 s0-prometheus AverageValue 500",
  "scale-to-zero.yaml": "Deployment/exporter 1..10 s0-prometheus AverageValue 20",
  "schedule.yaml": "Deployment/basket 2..20 s0-prometheus AverageValue 100",
  "selenium-grid.yaml": "Deployment/chrome 1..20 s0-selenium-grid-chrome-linux AverageValue 1",
  "solace-event-queue.yaml": "Deployment/dispatcher 1..20 s0-solace-orders-msgcount AverageValue 20",
  "store-aws.yaml": "Deployment/returns 1..20 s0-prometheus AverageValue 100",
  "store-azure.yaml": "Deployment/vouchers 1..20 s0-prometheus AverageValue 100",
  "store-google.yaml": "Deployment/stock 1..20 s0-prometheus AverageValue 100",
  "store-vault.yaml": "Deployment/pricing 1..20 s0-prometheus AverageValue 100",
  "target-cluster-scoped.yaml": "ScaleProxy/ci-runners 1..25 s0-prometheus AverageValue 1",
  "target-rollout.yaml": "Rollout/frontend 5..60 s0-prometheus AverageValue 100",
  "target-statefulset.yaml":
    "StatefulSet/ingester 3..12 s0-prometheus AverageValue 50k; scaleUp Max, scaleDown Max",
  "temporal.yaml": "Deployment/refunds 1..20 s0-temporal-shop-refunds AverageValue 5",
};

interface Example extends Manifest {
  spec: {
    scaleTargetRef: { kind?: string; name: string };
    triggers: { metadata: Record<string, string>; authenticationRef?: object }[];
  };
}

function describe({ spec }: RawHpa) {
  const metrics = (spec.metrics ?? []).map((metric) => {
    const { external, resource, containerResource: inContainer } = metric;
    const name =
      external?.metric.name ?? resource?.name ?? `${inContainer?.name} of ${inContainer?.container}`;
    return [name, ...Object.values((external ?? resource ?? inContainer)!.target)].join(" ");
  });
  const { scaleTargetRef: target, behavior } = spec;
  const policies = behavior
    ? `; scaleUp ${behavior.scaleUp?.selectPolicy}, scaleDown ${behavior.scaleDown?.selectPolicy}`
    : "";
  return `${target.kind}/${target.name} ${spec.minReplicas}..${spec.maxReplicas} ${metrics.join(", ")}${policies}`;
}

test.concurrent("every example is admitted as it is written, and gives the expected HPA", async () => {
  const files = readdirSync(FOLDER).filter(
    (name) =>
      name.endsWith(".yaml") && readFileSync(join(FOLDER, name), "utf8").includes("kind: ScaledObject"),
  );
  expect(files.sort()).toEqual(Object.keys(EXPECTED).sort());
  const ns = await namespace("examples");
  await cluster.kubectl(["apply", "--dry-run=server", "-n", ns.name, "-f", FOLDER]);

  const scalerAddress = `127.0.0.1:${await freePort()}`;
  mkdirSync(cluster.file("jobs"));
  cluster.launch("scaler", process.execPath, [
    join(FOLDER, "external-scaler/server.mjs"),
    cluster.file("jobs"),
    scalerAddress,
  ]);
  // Nothing may leave this machine. So every address becomes a local one, and no authentication object is
  // stored, which keeps cloud identities and token endpoints from being asked.
  const localize = (trigger: Example["spec"]["triggers"][number]) => {
    const { metadata } = trigger;
    if (metadata.serverAddress) metadata.serverAddress = source.url;
    if (metadata.url && !metadata.aggregateFromKubeServiceEndpoints) metadata.url = source.url;
    for (const key of [
      "address",
      "addresses",
      "bootstrapServers",
      "natsServerMonitoringEndpoint",
      "endpoint",
    ]) {
      if (metadata[key]) metadata[key] = `127.0.0.1:${source.port}`;
    }
    for (const key of metadata.index ? ["addresses"] : ["solaceSempBaseURL"]) metadata[key] &&= source.url;
    if (metadata.dbName) Object.assign(metadata, { host: "127.0.0.1", port: `${source.port}` });
    if (!metadata.scalerAddress) return;
    trigger.metadata = { jobsPerReplica: "7", ...metadata, scalerAddress };
    delete trigger.authenticationRef;
  };

  const apply = async (file: string) => {
    const documents = parseAllDocuments(readFileSync(join(FOLDER, file), "utf8")).map(
      (one) => one.toJS() as Example,
    );
    const object = documents.find(({ kind }) => kind === "ScaledObject")!;
    const { kind = "Deployment", name } = object.spec.scaleTargetRef;
    if (kind === "Deployment" || kind === "StatefulSet") {
      await ns.create(workload(kind, name, 1));
    } else {
      await customTarget(cluster, ns, kind === ROLLOUT.kind ? ROLLOUT : RUNNER_POOL, name).create(1);
    }
    object.spec.triggers.forEach(localize);
    await ns.create(object);
    return [file, object.metadata.name] as const;
  };
  const names = await Promise.all(files.map(apply));

  const outcome = async (name: string) => {
    const hpa = await ns.findHpa(name);
    return hpa ? describe(hpa) : `paused at ${(await ns.object(name)).status?.pausedReplicaCount}`;
  };
  await eventually(
    async () => {
      const seen = await Promise.all(names.map(async ([file, name]) => [file, await outcome(name)]));
      expect(Object.fromEntries(seen)).toEqual(EXPECTED);
    },
    { everyMs: 1000 },
  );
});
