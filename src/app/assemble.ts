import type { Adapter, AdapterFactory } from "../adapter/adapter.ts";
import { createWebhooks } from "../admission/index.ts";
import { createApiServer, type ApiServer } from "../api/server.ts";
import { Collector } from "../collector/collector.ts";
import { AuthenticationReconciler } from "../controller/authentications.ts";
import { Controller } from "../controller/controller.ts";
import { ScaledJobReconciler } from "../controller/jobs/scaled-jobs.ts";
import { Recorder } from "../controller/recorder.ts";
import { RecordReconciler } from "../controller/records.ts";
import { ScaledObjectReconciler } from "../controller/scaled-objects.ts";
import { ScheduleReconciler } from "../controller/schedules.ts";
import { CredentialResolver, type PodTemplate } from "../credentials/resolver.ts";
import { createExplainer, type Explainer } from "../explain/explainer.ts";
import { Fleet, type Caches } from "../fleet/fleet.ts";
import { JobFleet } from "../fleet/job-fleet.ts";
import { FleetReader } from "../fleet/reader.ts";
import { SharedSteps, type Note, type ReadReport } from "../fleet/shared-steps.ts";
import { Forwarder } from "../forward/forwarder.ts";
import { Election } from "../kube/election.ts";
import { EventSink, type KubeEvent } from "../kube/events.ts";
import type { ClusterAccess } from "../kube/kubeconfig.ts";
import type { KubeApi } from "../kube/types.ts";
import type { WaitingReader } from "../model/metric-read.ts";
import { keyOf } from "../model/object.ts";
import { SCALED_JOB } from "../model/scaled-job.ts";
import type { Clock } from "../model/time.ts";
import type { Network } from "../net/network.ts";
import { ScaledJobs } from "../objects/scaled-jobs.ts";
import { ScaledObjects } from "../objects/scaled-objects.ts";
import { Schedules } from "../objects/schedules.ts";
import { Scope } from "../objects/scope.ts";
import { Replicas, type ReplicasOptions } from "../peers/index.ts";
import type { Peer } from "../peers/messages.ts";
import { Readings } from "../readings/readings.ts";
import { scalerOf } from "../scalers/index.ts";
import { Hpas } from "../targets/hpas.ts";
import { ScaleProxies } from "../targets/scale-proxies.ts";
import { Targets } from "../targets/targets.ts";
import type { Logger } from "../telemetry/logger.ts";
import { createMetrics, type Metrics } from "../telemetry/metrics.ts";
import { Certificates } from "../tls/certificates.ts";
import type { ServeFlags } from "./flags.ts";
import { ownIdentity } from "./own-identity.ts";
import { externalReader } from "./readers.ts";

/** The name of our Service and our Lease. */
const NAME = "upbeat";

/** All that a replica has of the world outside. Two replicas in one process share nothing else. */
export interface Io {
  kube: KubeApi;
  network: Network;
  dial: ReplicasOptions["dial"];
  clock: Clock;
  log: Logger;
  /** What this replica shows kube-apiserver. */
  access: Pick<ClusterAccess, "credentials">;
  /** `identity` holds the Lease, and is new at each start. */
  self: Peer & { identity: string };
  /** Present if there are rules for plain HPAs. */
  adapter?: AdapterFactory;
}

export interface Parts extends Caches {
  clock: Clock;
  reader: WaitingReader;
  explainer: Explainer;
  log: Logger;
  metrics: Metrics;
  scope: Scope;
  scaledJobs: ScaledJobs;
  jobFleet: JobFleet;
  readings: Readings;
  credentials: CredentialResolver;
  collector: Collector;
  election: Election;
  peers: Replicas<Note, ReadReport>;
  controller: Controller;
  certificates: Certificates;
  forwarder: Forwarder | undefined;
  adapter: Adapter | undefined;
  api: ApiServer;
}

/** Wires the parts together. Nothing is started. The signal ends the sending of Events. */
export function assemble(flags: ServeFlags, io: Io, signal: AbortSignal): Parts {
  const { namespace, emptyResult, partialResult } = flags;
  const { kube, network, dial, clock, log, access } = io;
  const { name: replica, address, identity } = io.self;
  const metrics = createMetrics();
  const election = new Election({ kube, log, namespace, name: NAME, identity, address });

  const objects = new ScaledObjects(kube, log);
  const schedules = new Schedules(kube, log);
  const scaledJobs = new ScaledJobs(kube, log);
  const hpas = new Hpas(kube, log);
  const targets = new Targets(kube, log, flags.clusterTarget);
  const scope = new Scope({
    kube,
    log,
    service: { namespace, name: NAME },
    kedaNamespace: flags.kedaNamespace,
    watchNamespaces: flags.watchNamespace,
  });
  const credentials = new CredentialResolver({
    kube,
    log,
    network,
    allowedStores: flags.allowSecretStore,
    own: ownIdentity(NAME, flags, access),
    clusterSecretNamespace: flags.clusterSecretNamespace ?? namespace,
    filePathRoot: flags.filepathAuthRootPath,
    podTemplateOf: async (home, target) =>
      target.kind === SCALED_JOB.kind
        ? scaledJobs.get(keyOf({ namespace: home, name: target.name }))?.plan?.jobSpec.template
        : (await targets.manifestOf<{ spec?: { template?: PodTemplate } }>(home, target))?.spec?.template,
  });
  const collector = new Collector({ log, clock, metrics, concurrencyPerOrigin: flags.sourceConcurrency });
  const peers: Parts["peers"] = new Replicas({
    kube,
    log,
    clock,
    dial,
    collector,
    election,
    service: { namespace, name: NAME },
    self: { name: replica, address },
  });
  const surroundings = { network, kube, emptyResult, partialResult };
  const readings = new Readings({ collector, credentials, scalerOf, surroundings, clock });
  const leading = (): boolean => election.leading;
  const steps = new SharedSteps({ peers, clock, leading });
  const stores = { objects, scope, hpas, proxies: new ScaleProxies(kube, log), schedules, targets, steps };
  const fleet = new Fleet({
    ...stores,
    readings,
    earlyByDefault: flags.earlyScaleUp === "on",
    metrics,
    clock,
    leading,
  });
  const caches = { ...stores, fleet };
  const ownReader = new FleetReader({ ...caches, readings, clock });

  // KEDA's name stays on the Events, because users' alerts and exporters filter on it.
  const events = new EventSink(kube, log, "keda-operator", replica);
  const controller = new Controller({ kube, leadership: election, scope, log, metrics, clock });
  const acting = (): boolean => controller.acting;
  const record = (event: KubeEvent): void => events.record(event, signal);
  const records = new RecordReconciler(kube, objects);
  controller.register(records);
  const recorder = new Recorder({ ...caches, log, clock, acting, record, store: records.add });
  const jobs = { scaledJobs, jobFleet: new JobFleet({ scaledJobs, scope, readings, clock }) };
  controller.register(
    new ScaledJobReconciler({ ...jobs, kube, log, metrics, election, record, scope, clock }),
  );
  const reconciler = new ScaledObjectReconciler({ ...caches, kube, recorder, metrics, record, clock });
  controller.register(reconciler);
  controller.register(
    new ScheduleReconciler({ ...caches, record, clock, boundsChanged: reconciler.boundsChanged }),
  );
  controller.register(new AuthenticationReconciler({ scope, credentials }));

  const ownsObject = (home: string, name: string): boolean =>
    scope.runs(home) && objects.get(keyOf({ namespace: home, name })) !== undefined;
  const adapter = io.adapter?.({ metrics, collector, hpas, targets });
  const forwarder = flags.forwardUrl
    ? new Forwarder({
        log,
        metrics,
        collector,
        hpas,
        ownsObject,
        isServedHere: (metric) => adapter?.mayServe(metric) ?? false,
        url: flags.forwardUrl,
        caFile: flags.forwardCa,
        serverName: flags.forwardServerName,
        token: async () => (await access.credentials()).headers.Authorization?.match(/^Bearer (.+)/)?.[1],
      })
    : undefined;
  const reader = externalReader({ fleet: ownReader, adapter, forwarder, ownsObject });

  const { tlsCertFile: cert, tlsKeyFile: key, tlsCaFile: ca } = flags;
  const files = cert && key ? { cert, key, ca } : undefined;
  const certificates = new Certificates({
    kube,
    log,
    metrics,
    namespace,
    serviceName: NAME,
    files,
    servesCustomMetrics: adapter !== undefined,
  });
  const explainer = createExplainer({
    ...caches,
    ...jobs,
    kube,
    replica,
    clock,
    election,
    collector,
    peers,
    certificates,
    settings: flags,
    rules: adapter,
  });
  const api = createApiServer({
    kube,
    log,
    metrics,
    reader,
    rules: adapter,
    certificate: certificates,
    upgrade: (request) => peers.upgrade(request),
    webhooks: createWebhooks({
      ...caches,
      kube,
      credentials,
      log,
      metrics,
      replicaGuard: flags.replicaGuard,
    }),
    explainer,
    address: flags.bindAddress,
    port: flags.securePort,
  });
  return {
    ...caches,
    ...jobs,
    clock,
    reader,
    explainer,
    log,
    metrics,
    credentials,
    readings,
    collector,
    election,
    peers,
    controller,
    certificates,
    forwarder,
    adapter,
    api,
  };
}
