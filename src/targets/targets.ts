import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { backoffMs, untilAborted } from "../kube/backoff.ts";
import { Discovery } from "../kube/discovery.ts";
import { ApiError } from "../kube/errors.ts";
import { Multimap } from "../kube/multimap.ts";
import { pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import { compareVersions } from "../kube/versions.ts";
import { Emitter } from "../model/emitter.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { Timer } from "../model/time.ts";
import {
  needsProxy,
  type Counts,
  type Kind,
  type Target,
  type TargetReference,
  type TargetState,
} from "../model/workload.ts";
import { refuseKind, type ClusterTargetRule } from "../policy/claims/cluster-targets.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import { CustomKinds, type WorkloadStore } from "./custom-kinds.ts";
import {
  scalePath,
  WATCHED_KINDS,
  watchedKindOf,
  watchWorkloads,
  type Place,
  type Scalable,
} from "./workloads.ts";

const PENDING: TargetState = { phase: "pending" };
const CONCURRENT_POLLS = 16;
const LONGEST_WAIT_FOR_ARRIVAL_MS = 10_000;

interface Tracked {
  namespace: string;
  reference: TargetReference;
  intervalMs: number;
  /** The watch of its kind, which may lack the right to run. */
  store: WorkloadStore | undefined;
  /** The rest is used only for other kinds than Deployment and StatefulSet. */
  state: TargetState;
  version: string | undefined;
  misses: number;
  /** The poll under way may have read the count from before a change. */
  pollsAgain?: boolean;
  /** Undefined during a poll. */
  timer: Timer | undefined;
}

/** The workload behind each ScaledObject. Its kind is watched where upbeat may, and otherwise it is polled. */
export class Targets {
  readonly synced: Promise<unknown>;
  readonly #kube: KubeApi;
  readonly #rules: readonly ClusterTargetRule[];
  readonly #discovery: Discovery;
  readonly #stores = new Map<Kind, WorkloadStore>();
  readonly #customKinds: CustomKinds;
  readonly #tracked = new Map<ObjectKey, Tracked>();
  readonly #owners = new Multimap<ObjectKey>();
  readonly #changes = new Emitter<[owner: ObjectKey]>();
  /** Called with a ScaledObject's key when its target appears, goes or gets another `spec.replicas`. */
  readonly onChange = this.#changes.on;
  readonly #podChanges = new Emitter<[owner: ObjectKey, before: number]>();
  /** Called when a watched target gets another `status.replicas`. */
  readonly onPodsChange = this.#podChanges.on;
  readonly #limit = pLimit(CONCURRENT_POLLS);
  #ended = false;

  constructor(kube: KubeApi, log: Logger, rules: readonly ClusterTargetRule[]) {
    this.#kube = kube;
    this.#rules = rules;
    this.#discovery = new Discovery(kube);
    this.#customKinds = new CustomKinds(kube, log, (store) => this.#listenTo(store));
    for (const kind of WATCHED_KINDS) this.#stores.set(kind, watchWorkloads(kube, log, kind));
    for (const store of this.#stores.values()) this.#listenTo(store);
    this.synced = Promise.all([...this.#stores.values()].map((store) => store.synced));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([
      untilAborted(signal),
      ...[...this.#stores.values()].map((store) => store.run(signal)),
    ]);
    this.#ended = true;
    for (const owner of this.#tracked.keys()) this.untrack(owner);
  }

  track(owner: ObjectKey, namespace: string, reference: TargetReference, intervalMs: number): void {
    const old = this.#tracked.get(owner);
    if (this.#ended) return;
    if (old?.intervalMs === intervalMs && isDeepStrictEqual(old.reference, reference)) return;
    this.untrack(owner);
    const state = old && isDeepStrictEqual(old.reference, reference) ? old.state : PENDING;
    const kind = watchedKindOf(reference);
    const tracked = {
      store: kind && this.#stores.get(kind),
      namespace,
      reference,
      intervalMs,
      state,
      version: undefined,
      misses: 0,
      timer: undefined,
    };
    this.#tracked.set(owner, tracked);
    this.#owners.move(owner, undefined, storeKey(tracked));
    if (!kind) void this.#poll(owner, tracked);
  }

  untrack(owner: ObjectKey): void {
    const tracked = this.#tracked.get(owner);
    if (!tracked) return;
    this.#kube.clock.cancel(tracked.timer);
    this.#tracked.delete(owner);
    this.#customKinds.release(owner);
    this.#owners.move(owner, storeKey(tracked), undefined);
  }

  /** Brings the next poll of a kind that is not watched forward to now. */
  refresh(owner: ObjectKey): void {
    const tracked = this.#tracked.get(owner);
    if (!tracked || tracked.store?.get(storeKey(tracked))) return;
    if (tracked.timer) void this.#poll(owner, tracked);
    else tracked.pollsAgain = true;
  }

  stateOf(owner: ObjectKey): TargetState {
    const tracked = this.#tracked.get(owner);
    if (!tracked) return PENDING;
    const { namespace, reference, state, store } = tracked;
    const counts = state.phase === "found" && store?.get(storeKey(tracked));
    if (counts) return { phase: "found", target: { ...state.target, ...counts, polled: false } };
    return this.#watched(namespace, reference) ?? state;
  }

  /** Of any Deployment or StatefulSet. */
  countsOf(namespace: string, reference: TargetReference): Counts | undefined {
    const state = this.#watched(namespace, reference);
    return state?.phase === "found" ? state.target : undefined;
  }

  /** The state of any workload: from memory if its kind is watched, otherwise from kube-apiserver. */
  async lookUp(namespace: string, reference: TargetReference): Promise<TargetState> {
    return this.#watched(namespace, reference) ?? (await this.#fetch(namespace, reference, undefined)).state;
  }

  /** The whole workload object, for its pod template. */
  async manifestOf<T>(namespace: string, reference: TargetReference): Promise<T | undefined> {
    const kind =
      watchedKindOf(reference) ?? (await this.#discovery.kindOf(reference.apiVersion, reference.kind));
    // A namespaced user must not come to read a cluster-scoped object, or one that is no workload, through us.
    if (!kind?.namespaced || !kind.hasScale) return undefined;
    return this.#kube.find<T>(pathOf(kind, namespace, reference.name));
  }

  /** Reads `/scale` afresh, and remembers the answer. */
  async readScale(owner: ObjectKey, target: Target): Promise<Scalable> {
    const scale = await this.#kube.request<Scalable>("GET", scalePath(target));
    this.observeScale(owner, target, scale);
    return scale;
  }

  #watched(namespace: string, reference: TargetReference): TargetState | undefined {
    const kind = watchedKindOf(reference);
    if (!kind) return undefined;
    const { name } = reference;
    const counts = this.#stores.get(kind)?.get(keyOf({ namespace, name }));
    return counts ? { phase: "found", target: { kind, namespace, name, ...counts } } : missing(kind, name);
  }

  /** Takes in the reply to a read or write of `/scale`. */
  observeScale(owner: ObjectKey, target: Target, scale: Scalable): void {
    const tracked = this.#tracked.get(owner);
    if (tracked?.state.phase === "found" && scalePath(tracked.state.target) === scalePath(target)) {
      if (tracked.store?.get(storeKey(tracked))) tracked.store.observe(scale, true);
      this.#record(owner, tracked, found(target, scale), scale.metadata.resourceVersion);
    } else this.#stores.get(target.kind)?.observe(scale, true);
  }

  #listenTo(store: WorkloadStore): void {
    store.onChange((key, current, previous) => {
      for (const owner of this.#owners.get(key)) {
        if (this.#tracked.get(owner)?.store !== store) continue;
        if (!current) this.refresh(owner);
        if (current?.replicas !== previous?.replicas) this.#changes.emit(owner);
        if (previous && current?.currentReplicas !== previous.currentReplicas)
          this.#podChanges.emit(owner, previous.currentReplicas);
      }
    });
  }

  async #poll(owner: ObjectKey, tracked: Tracked): Promise<void> {
    const { namespace, reference, intervalMs } = tracked;
    this.#kube.clock.cancel(tracked.timer);
    tracked.timer = undefined;
    tracked.pollsAgain = false;
    const known = tracked.state.phase === "found" ? tracked.state.target.kind : undefined;
    const before = tracked.version;
    try {
      const { state, version } = await this.#limit(() => this.#fetch(namespace, reference, known));
      // A write of ours that ended meanwhile may be newer than this reply.
      if (tracked.version === before || compareVersions(version, tracked.version) > 0)
        this.#record(owner, tracked, state, version);
    } catch (error) {
      // Trouble on the way to kube-apiserver says nothing about the target, so what is known stands.
      if (!known || (error instanceof ApiError && error.code === 403)) {
        const message = `cannot read the scale of ${reference.kind} "${reference.name}": ${messageOf(error)}`;
        this.#record(owner, tracked, { phase: "problem", problem: "unreadable", message }, undefined);
      }
    }
    if (this.#tracked.get(owner) !== tracked) return;
    tracked.misses = tracked.state.phase === "found" ? 0 : tracked.misses + 1;
    if (tracked.pollsAgain && !tracked.misses) return this.#poll(owner, tracked);
    const waitMs = tracked.misses
      ? backoffMs(
          tracked.misses,
          1000,
          Math.min(intervalMs, LONGEST_WAIT_FOR_ARRIVAL_MS),
          this.#kube.clock.random(),
        )
      : intervalMs;
    tracked.timer = this.#kube.clock.after(waitMs, () => void this.#poll(owner, tracked));
  }

  async #fetch(
    namespace: string,
    reference: TargetReference,
    known: Kind | undefined,
  ): Promise<{ state: TargetState; version: string | undefined }> {
    const kind = known ?? (await this.#discovery.kindOf(reference.apiVersion, reference.kind));
    const refusal = refuseKind(kind, reference, namespace, this.#rules);
    if (refusal || !kind) return { state: refusal ?? PENDING, version: undefined };
    const place = { kind, namespace: kind.namespaced ? namespace : undefined, name: reference.name };
    const scale = /^\.\.?$/.test(place.name) ? undefined : await this.#kube.find<Scalable>(scalePath(place));
    if (!scale) return { state: missing(kind, reference.name), version: undefined };
    return { state: found(place, scale), version: scale.metadata.resourceVersion };
  }

  #record(owner: ObjectKey, tracked: Tracked, state: TargetState, version: string | undefined): void {
    const changed = !isDeepStrictEqual(state, tracked.state);
    Object.assign(tracked, { state, version });
    const kind =
      state.phase === "found" && this.#tracked.get(owner) === tracked ? state.target.kind : undefined;
    // The HPA scales a ScaleProxy, which is watched.
    if (kind && !needsProxy(kind)) tracked.store = this.#customKinds.use(owner, kind);
    if (changed) this.#changes.emit(owner);
  }
}

const storeKey = ({ namespace, reference }: Tracked): ObjectKey => keyOf({ namespace, name: reference.name });

function found({ kind, namespace, name }: Place, { spec, status }: Scalable): TargetState {
  const currentReplicas = status?.replicas ?? 0;
  const counts = { replicas: spec?.replicas ?? 0, currentReplicas, readyReplicas: currentReplicas };
  return { phase: "found", target: { kind, namespace, name, ...counts, polled: true } };
}

function missing({ kind }: Kind, name: string): TargetState {
  const message = `spec.scaleTargetRef: ${kind} "${name}" does not exist; create it, or correct the name`;
  return { phase: "problem", problem: "missing", message };
}
