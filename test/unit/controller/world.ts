import { vi } from "vitest";
import { Collector } from "../../../src/collector/collector.ts";
import { Controller } from "../../../src/controller/controller.ts";
import { Recorder } from "../../../src/controller/recorder.ts";
import { ScaledObjectReconciler } from "../../../src/controller/scaled-objects.ts";
import { ScheduleReconciler } from "../../../src/controller/schedules.ts";
import { Writer } from "../../../src/controller/writer.ts";
import { Fleet } from "../../../src/fleet/fleet.ts";
import { StepRecords, type ReadReport } from "../../../src/fleet/step-records.ts";
import type { KubeEvent } from "../../../src/kube/events.ts";
import type { StepRecord } from "../../../src/model/early-step.ts";
import { parseQuantity } from "../../../src/model/quantity.ts";
import { conditionOf } from "../../../src/model/scaled-object.ts";
import { ScaledObjects } from "../../../src/objects/scaled-objects.ts";
import { Schedules } from "../../../src/objects/schedules.ts";
import {
  highestProposal,
  hpaStep,
  propose,
  withinBounds,
  type HpaMemory,
} from "../../../src/policy/hpa/step.ts";
import { targetValueOf } from "../../../src/policy/hpa/metrics.ts";
import { Readings } from "../../../src/readings/readings.ts";
import { scalerOf, SourceError, type Surroundings } from "../../../src/scalers/index.ts";
import { prometheus } from "../../../src/scalers/prometheus.ts";
import { Hpas } from "../../../src/targets/hpas.ts";
import { ScaleProxies } from "../../../src/targets/scale-proxies.ts";
import { Targets } from "../../../src/targets/targets.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { MemoryStream } from "../fleet/memory-stream.ts";
import { log, pass, sleep, startClock } from "../kube/clock.ts";
import { MemoryApi, type Json } from "../kube/memory-api.ts";

export const KEY = "shop/web";
export const HPAS = "horizontalpodautoscalers";
export const POOL = { apiVersion: "example.com/v1", kind: "Pool", name: "web" };

export function trigger(query: string, more: Json = {}) {
  const metadata = { serverAddress: "http://prometheus.test", query, threshold: "10", ...more.metadata };
  return { type: "prometheus", ...more, metadata };
}

/** Installs a namespaced kind whose `/scale` has no selector. */
export function installPools(api: MemoryApi, { namespaced = true, scale = {} as Json } = {}) {
  const resources = [{ name: "pools", kind: "Pool", namespaced }];
  if (scale) resources.push({ name: "pools/scale", kind: "Scale", namespaced });
  api.documents.set("/apis/example.com/v1", { resources });
  api.documents.set("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/pools.example.com", {
    spec: { versions: [{ name: "v1", subresources: { scale } }] },
  });
}

interface Setup {
  spec?: Json;
  annotations?: Record<string, string>;
  labels?: Record<string, string>;
  replicas?: number;
  /** The default for early scale-up. */
  early?: boolean;
  /** Whether the HPA keeps to its windows and policies. */
  remembers?: boolean;
  /** The value of each query. */
  loads?: Record<string, number | "down">;
}

/** One ScaledObject and its workload, run by the real parts of upbeat on a fake clock. */
export class World {
  readonly api = new MemoryApi();
  readonly events: KubeEvent[] = [];
  readonly loads: Record<string, number | "down">;
  readonly workloads: string;
  readonly metrics = createMetrics();
  readonly stream = new MemoryStream<StepRecord, ReadReport>();
  readonly early: boolean;
  readonly remembers: boolean;
  #hpaMemory: HpaMemory | undefined;
  queries = 0;
  syncsInFlight = 0;
  /** The replica that the HPA reads from. */
  replica!: ReturnType<World["startReplica"]>;

  static async start(setup: Setup = {}) {
    startClock();
    const world = new World(setup);
    world.replica = world.startReplica();
    await pass(2000);
    return world;
  }

  constructor({
    spec,
    annotations,
    labels,
    replicas = 2,
    loads = { a: 0 },
    early = false,
    remembers = early,
  }: Setup) {
    this.early = early;
    this.remembers = remembers;
    this.loads = loads;
    this.workloads = spec?.scaleTargetRef === POOL ? "pools" : "deployments";
    const metadata = { namespace: "shop", name: "web" };
    installPools(this.api);
    this.api.create(this.workloads, { metadata, spec: {} });
    this.scale(replicas);
    this.api.create("scaledobjects", {
      metadata: { ...metadata, annotations, labels },
      spec: {
        scaleTargetRef: { name: "web" },
        pollingInterval: 10,
        cooldownPeriod: 60,
        triggers: [trigger("a")],
        ...spec,
      },
    });
  }

  startReplica({ leading = true, loads = this.loads } = {}) {
    const life = new AbortController();
    const { signal } = life;
    const kube = this.api.client(signal);
    const { metrics } = this;
    const [objects, hpas, proxies] = [
      new ScaledObjects(kube, log),
      new Hpas(kube, log),
      new ScaleProxies(kube, log),
    ];
    const targets = new Targets(kube, log, []);
    const scope = { runs: () => !signal.aborted, observing: undefined, kedaLive: false, onChange() {} };
    const leadership = { leading, onChange() {} };
    const collector = new Collector({ log, metrics, concurrencyPerOrigin: 8 });
    const answer = async (query: string) => {
      this.queries++;
      const load = loads[query]!;
      await sleep(20);
      if (load === "down") throw new SourceError("rejected", "the source answered 400");
      return { values: [load] };
    };
    const clock = systemClock;
    const readings = new Readings({
      collector,
      clock,
      credentials: {
        sharingKey: () => "one",
        resolve: () => Promise.reject(new SourceError("credentials", "the Secret does not exist")),
      },
      scalerOf,
      surroundings: { answer } as unknown as Surroundings,
    });
    const isLeading = () => leadership.leading;
    const steps = new StepRecords({ peers: this.stream.join(signal, isLeading), clock, leading: isLeading });
    void steps.run(signal);
    const fleet = new Fleet({
      steps,
      earlyByDefault: this.early,
      objects,
      scope,
      targets,
      hpas,
      readings,
      metrics,
      clock,
      leading: isLeading,
    });
    vi.spyOn(prometheus, "connect").mockImplementation(({ query }, _, surroundings: Json) => {
      return { key: query, origin: "prometheus", timeoutMs: 10_000, read: () => surroundings.answer(query) };
    });
    const schedules = new Schedules(kube, log);
    const caches = { schedules, steps, objects, scope, hpas, proxies, targets, fleet };
    const record = (event: KubeEvent) => this.events.push(event);
    const controller = new Controller({ scope, log, metrics, leadership, clock });
    const acting = () => controller.acting;
    const recorder = new Recorder({ ...caches, log, clock, acting, record });
    const writer = new Writer({ ...caches, kube, metrics, recorder, record, mayWrite: acting });
    const reconciler = new ScaledObjectReconciler({ ...caches, writer, clock });
    controller.register(reconciler);
    controller.register(new ScheduleReconciler({ ...caches, writer, clock, hurry: reconciler.hurry }));
    const stores = [objects, schedules, hpas, proxies, targets];
    for (const store of stores) void store.run(signal);
    void Promise.all(stores.map(({ synced }) => synced)).then(() => {
      objects.onChange((key) => fleet.follow(key));
      for (const { key } of objects.values()) fleet.follow(key);
      return controller.run(signal);
    });
    const read = (metric = "s0-prometheus", reader = "system:kube-controller-manager") =>
      fleet.read({
        namespace: "shop",
        objectName: "web",
        metric,
        selector: "",
        reader,
      });
    const kill = () => {
      life.abort();
      fleet.follow(KEY);
    };
    return { ...caches, collector, leadership, read, kill };
  }

  restart() {
    this.replica.kill();
    this.replica = this.startReplica();
  }

  get object() {
    return this.api.get("scaledobjects", "web");
  }

  get hpa() {
    return this.api.get(HPAS, "keda-hpa-web");
  }

  get replicas(): number {
    return this.api.get(this.workloads, "web").spec.replicas;
  }

  condition(type: string) {
    return conditionOf(this.object.status ?? {}, type);
  }

  editSpec(spec: Json) {
    this.api.edit("scaledobjects", "web", (object) => Object.assign(object.spec, spec));
  }

  annotate(name: string, text: string | undefined) {
    this.api.edit("scaledobjects", "web", ({ metadata }) => {
      metadata.annotations = { ...metadata.annotations, [`autoscaling.keda.sh/${name}`]: text };
    });
  }

  /** Sets the count, whose pods are ready at once. */
  scale(replicas: number, status = { replicas, readyReplicas: replicas }) {
    this.api.edit(this.workloads, "web", (workload) =>
      Object.assign(workload, { spec: { replicas }, status }),
    );
  }

  /**
   * One sync of the HPA controller. Its write lands after `delayMs`, whatever has happened since. It forgets its
   * recommendations and changes at once unless `remembers` is set, which gives it its windows and policies.
   */
  async syncHpa(delayMs = 0, read = this.replica.read) {
    if (!this.hpa) return;
    const { spec } = this.hpa;
    const resource = spec.scaleTargetRef.kind === "ScaleProxy" ? "scaleproxies" : this.workloads;
    const { spec: { replicas = 0 } = {}, status } = this.api.get(resource, "web") ?? {};
    if (replicas === 0) return this.#reportScaling("False", "ScalingDisabled");
    const counts = { replicas, currentReplicas: status.replicas, readyReplicas: status.readyReplicas };
    const proposals = spec.metrics.map(({ external }: Json) => {
      const served = external && read(external.metric.name);
      if (served?.kind !== "values") return undefined;
      const [value, { target }] = [parseQuantity(served.items[0]!.value)!, external];
      return propose(value, targetValueOf(target), target.type, counts, spec.behavior).replicas;
    });
    const step = hpaStep(spec, replicas, proposals, this.#hpaMemory, performance.now());
    this.#hpaMemory = step.memory;
    if (step.limitedBy === "failure") this.#reportScaling("False", "FailedGetExternalMetric");
    else this.#reportScaling("True", "ValidMetricFound");
    let wanted = step.replicas;
    if (!this.remembers) {
      wanted = highestProposal(proposals, replicas) ?? replicas;
      if (spec.behavior?.[wanted > replicas ? "scaleUp" : "scaleDown"].selectPolicy === "Disabled")
        wanted = replicas;
      wanted = withinBounds(wanted, spec);
    }
    if (wanted === replicas) return;
    this.syncsInFlight++;
    if (delayMs) await sleep(delayMs);
    this.syncsInFlight--;
    if (resource === this.workloads) this.scale(wanted);
    else this.api.edit(resource, "web", (proxy) => (proxy.spec.replicas = wanted));
    const limit = step.limitedBy === "policy" && (wanted > replicas ? "ScaleUpLimit" : "ScaleDownLimit");
    this.api.edit(HPAS, "keda-hpa-web", ({ status }) => {
      Object.assign(status ?? {}, { lastScaleTime: new Date().toISOString(), desiredReplicas: wanted });
      status?.conditions.push({ type: "AbleToScale", status: "True", reason: "SucceededRescale" });
      if (limit) status?.conditions.push({ type: "ScalingLimited", status: "True", reason: limit });
    });
  }

  #reportScaling(status: string, reason: string) {
    this.api.edit(HPAS, "keda-hpa-web", (hpa) => {
      const old = hpa.status?.conditions[0];
      const lastTransitionTime = old?.status === status ? old.lastTransitionTime : new Date().toISOString();
      const conditions = [{ type: "ScalingActive", status, reason, lastTransitionTime }];
      hpa.status = { ...hpa.status, conditions, currentMetrics: [{ seenAt: Date.now() }] };
    });
  }

  /** Lets time pass, with a sync of the HPA every 15 s. */
  async rounds(count: number) {
    for (let round = 0; round < count; round++) {
      this.scale(this.replicas);
      await this.syncHpa();
      await pass(15_000);
    }
  }
}
