import { MemoryApi } from "../../../dev/sim/cluster/api.ts";
import { Installation } from "../../../dev/sim/cluster/installation.ts";
import { refusal, ScriptedNetwork, vectorReply } from "../../../dev/sim/cluster/network.ts";
import type { KubeEvent } from "../../../src/kube/events.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { parseQuantity } from "../../../src/model/quantity.ts";
import { conditionOf } from "../../../src/model/scaled-object.ts";
import {
  highestProposal,
  hpaStep,
  propose,
  withinBounds,
  type HpaMemory,
} from "../../../src/policy/hpa/step.ts";
import { targetValueOf } from "../../../src/policy/hpa/metrics.ts";
import { log, pass, sleep, startClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";

export const KEY = "shop/web";
export const HPAS = "horizontalpodautoscalers";
export const POOL = { apiVersion: "example.com/v1", kind: "Pool", name: "web" };

/** The replicas' own affairs go to an API server of their own, so that a test's faults and counts leave them out. */
const HOUSEKEEPING =
  /\/(leases|endpointslices|apiservices|events|scalingrecords|selfsubjectaccessreviews)\b|scaledjobs\?limit=1$/;

export const downWindow = (stabilizationWindowSeconds: number) => ({
  advanced: { horizontalPodAutoscalerConfig: { behavior: { scaleDown: { stabilizationWindowSeconds } } } },
});

export function clientOf(
  own: MemoryApi,
  shared: MemoryApi,
  name: string,
  alive: AbortSignal,
  watchFault?: () => number,
): KubeApi {
  const [forOwn, forShared] = [own.client({ name, alive }), shared.client({ name, alive, watchFault })];
  const at = (path: string) => (HOUSEKEEPING.test(path) ? forOwn : forShared);
  return {
    clock: forOwn.clock,
    request: (method, path, options) => at(path).request(method, path, options),
    find: (path) => at(path).find(path),
    lines: (path, ...rest) => at(path).lines(path, ...rest),
  };
}

/** A dead replica's Lease is free at once, as if 15 s had passed. */
export function freeLease(own: MemoryApi, name: string) {
  own.edit("leases", "upbeat", ({ spec }: Json) => {
    if (spec.holderIdentity.startsWith(`${name}_`)) spec.holderIdentity = "";
  });
}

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

type Load = number | "down" | { atLeast: number };

interface Setup {
  spec?: Json;
  annotations?: Record<string, string>;
  labels?: Record<string, string>;
  replicas?: number;
  /** The default for early scale-up. */
  early?: boolean;
  /** Whether the HPA keeps to its windows and policies. */
  remembers?: boolean;
  /** Gives Pools a selector, so that the HPA scales them itself, and says whether upbeat may watch them. */
  pools?: "watched" | "polled";
  /** The value of each query. */
  loads?: Record<string, Load>;
}

/** One ScaledObject and its workload, run by the real `assemble` on a fake clock. */
export class World {
  readonly api = new MemoryApi();
  readonly events: KubeEvent[] = [];
  readonly loads: Record<string, Load>;
  readonly workloads: string;
  readonly own = new MemoryApi();
  readonly #installation = new Installation(this.own);
  /** The replicas that do not get the Lease, and those that do not reach the leader. */
  readonly #barred = new Set<string>();
  readonly #cutOff = new Set<string>();
  #started = 0;
  /** Between replicas, each way. */
  streamDelayMs = 1;
  /** By the replica's name. */
  readonly watchLagMs = new Map<string, number>();
  readonly early: boolean;
  readonly remembers: boolean;
  #hpaMemory: HpaMemory | undefined;
  #asked: number | undefined;
  queries = 0;
  syncsInFlight = 0;
  /** The replica that the HPA reads from. */
  replica!: ReturnType<World["startReplica"]>;

  static async start(setup: Setup = {}) {
    startClock();
    const world = new World(setup);
    world.replica = world.startReplica();
    await pass(1990);
    // The HPA controller has seen the count that the test begins with.
    world.api.edit(HPAS, "keda-hpa-web", (hpa) => (hpa.status = { desiredReplicas: world.replicas }));
    await pass(10);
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
    pools,
  }: Setup) {
    this.early = early;
    this.remembers = remembers;
    this.loads = loads;
    this.workloads = spec?.scaleTargetRef?.kind === POOL.kind ? "pools" : "deployments";
    const metadata = { namespace: "shop", name: "web" };
    this.own.onChange(({ resource, object }: Json) => {
      if (resource === "events") this.events.push({ ...object, wallMs: Date.parse(object.eventTime) });
    });
    this.own.faultOf = ({ method, path, by }) =>
      method !== "GET" && path.includes("/leases") && this.#barred.has(by) ? "conflict" : undefined;
    const delayMs = () => this.streamDelayMs;
    this.#installation.wayBetween = (follower) => ({
      silent: this.#cutOff.has(follower),
      get delayMs() {
        return delayMs();
      },
    });
    installPools(
      this.api,
      pools && {
        scale: {
          labelSelectorPath: ".status.selector",
          specReplicasPath: ".spec.replicas",
          statusReplicasPath: ".status.replicas",
        },
      },
    );
    if (pools === "polled")
      this.own.documents.set("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {
        status: { allowed: false },
      });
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

  /** A follower with `loads` of its own is cut off from the leader, and so runs its own queries. */
  startReplica({ leading = true, loads = this.loads } = {}) {
    const name = `upbeat-${this.#started++}`;
    const life = new AbortController();
    if (!leading) this.#barred.add(name);
    if (loads !== this.loads) this.#cutOff.add(name);
    const kube = clientOf(this.own, this.api, name, life.signal, () => this.watchLagMs.get(name) ?? 0);
    const network = new ScriptedNetwork(async (query) => {
      const load = loads[query];
      if (load !== undefined && !life.signal.aborted) this.queries++;
      await sleep(20);
      if (typeof load === "object") return vectorReply(load.atLeast, ["a store is down"]);
      return load === "down" ? refusal(400) : vectorReply(load);
    });
    const flags = { earlyScaleUp: this.early ? "on" : "off" } as const;
    const onFatal = (error: unknown) => Promise.reject(error);
    const { parts, end } = this.#installation.start({ name, kube, network, log, flags, onFatal });
    this.#installation.list(name, true);
    const read = (metric = "s0-prometheus", reader = "system:kube-controller-manager") =>
      parts.reader.read({ namespace: "shop", objectName: "web", metric, selector: "", reader });
    const kill = () => {
      life.abort();
      end();
      this.#installation.list(name, undefined);
      freeLease(this.own, name);
    };
    return { ...parts, name, read, kill };
  }

  /** Kills the leader, and lets this follower take the Lease at its next try, within 2 s. */
  promote(follower: World["replica"]) {
    this.replica.kill();
    this.#barred.delete(follower.name);
    this.replica = follower;
  }

  /** Whether the Service has a pod that is not on the stream. */
  set hasAbsentReplica(isSo: boolean) {
    this.#installation.list("absent", isSo || undefined);
  }

  get metrics() {
    return this.replica.metrics;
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
    if (replicas === 0) return this.#reportScaling("False", "ScalingDisabled", 0);
    const counts = { replicas, currentReplicas: status.replicas, readyReplicas: status.readyReplicas };
    const proposals = spec.metrics.map(({ external }: Json) => {
      const served = external && read(external.metric.name);
      if (served?.kind !== "values") return undefined;
      const [value, { target }] = [parseQuantity(served.items[0]!.value)!, external];
      return propose(value, targetValueOf(target), target.type, counts, spec.behavior).replicas;
    });
    const step = hpaStep(spec, replicas, proposals, this.#hpaMemory, performance.now());
    this.#hpaMemory = step.memory;
    this.#asked = highestProposal(proposals, replicas);
    let wanted = step.replicas;
    if (!this.remembers) {
      wanted = highestProposal(proposals, replicas) ?? replicas;
      if (spec.behavior?.[wanted > replicas ? "scaleUp" : "scaleDown"].selectPolicy === "Disabled")
        wanted = replicas;
      wanted = withinBounds(wanted, spec);
    }
    if (step.limitedBy === "failure") return this.#reportScaling("False", "FailedGetExternalMetric");
    const isHeld = step.limitedBy === "stabilization" || step.limitedBy === "policy";
    if (wanted === replicas) return this.#reportScaling("True", "ValidMetricFound", wanted, isHeld);
    this.syncsInFlight++;
    if (delayMs) await sleep(delayMs);
    this.syncsInFlight--;
    if (resource === this.workloads) this.scale(wanted);
    else this.api.edit(resource, "web", (proxy) => (proxy.spec.replicas = wanted));
    this.#reportScaling("True", "ValidMetricFound", wanted);
    const limit = step.limitedBy === "policy" && (wanted > replicas ? "ScaleUpLimit" : "ScaleDownLimit");
    this.api.edit(HPAS, "keda-hpa-web", ({ status }) => {
      Object.assign(status ?? {}, { lastScaleTime: new Date().toISOString() });
      status?.conditions.push({ type: "AbleToScale", status: "True", reason: "SucceededRescale" });
      if (limit) status?.conditions.push({ type: "ScalingLimited", status: "True", reason: limit });
    });
  }

  #reportScaling(status: string, reason: string, desiredReplicas?: number, isHeld = false) {
    this.api.edit(HPAS, "keda-hpa-web", (hpa) => {
      const old = hpa.status?.conditions?.[0];
      const lastTransitionTime = old?.status === status ? old.lastTransitionTime : new Date().toISOString();
      const conditions = [{ type: "ScalingActive", status, reason, lastTransitionTime }];
      const way = (this.#asked ?? 0) > (desiredReplicas ?? 0) ? "Up" : "Down";
      if (isHeld)
        conditions.push({
          type: "AbleToScale",
          status: "True",
          reason: `Scale${way}Stabilized`,
          lastTransitionTime,
        });
      hpa.status = {
        ...hpa.status,
        desiredReplicas: desiredReplicas ?? hpa.status?.desiredReplicas,
        conditions,
        currentMetrics: [{ seenAt: Date.now() }],
      };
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
