import type { Doc } from "../cluster/api.ts";
import { ACCESS_REVIEWS } from "../cluster/installation.ts";
import type { Dice } from "../dice.ts";
import type { AppHistory, Change, Sync } from "../history.ts";
import { KINDS, NAMESPACE } from "../story/manifests.ts";
import type { Scale } from "./hpa-arithmetic.ts";
import type { Stage } from "./stage.ts";

export interface Scalable extends Doc {
  spec: { replicas?: number };
  status?: { replicas?: number; readyReplicas?: number };
}

/** Within this time, a replica whose watch lags may copy a count that the HPA has since replaced. */
const LAG_MS = 75_000;
/** With no fault, it is copied within this time. */
const COPY_MS = 1000;
const MANAGERS = { user: "kubectl", hpa: "kube-controller-manager", upbeat: "upbeat" };

/** The CRDs of the two kinds that are not built in, and upbeat's right to watch them. */
export function installKinds({ api, history }: Stage): void {
  api.documents.set(ACCESS_REVIEWS, (review) => ({
    status: { allowed: !history.story.polled || !/"(rollouts|pools)"/.test(JSON.stringify(review)) },
  }));
  for (const kind of ["Rollout", "Pool"] as const) {
    const { apiVersion, resource } = KINDS[kind];
    const [group, name] = apiVersion.split("/");
    const paths = { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" };
    const scale = kind === "Pool" ? paths : { ...paths, labelSelectorPath: ".status.selector" };
    api.documents.set(`/apis/${apiVersion}`, {
      resources: [
        { name: resource, kind, namespaced: true },
        { name: `${resource}/scale`, kind: "Scale", namespaced: true },
      ],
    });
    api.documents.set(`/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${resource}.${group}`, {
      spec: { versions: [{ name, subresources: { scale } }] },
    });
  }
}

/** One workload, and the controller that makes its pods follow its count. */
export class Workload {
  readonly resource: string;
  /** The HPA's writes to the ScaleProxy that upbeat has yet to copy. */
  readonly proxied: Sync[] = [];
  readonly #stage: Stage;
  readonly #past: AppHistory;
  readonly #dice: Dice;
  /** When each pod is ready. */
  #pods: number[];
  #surgeUntil = 0;
  #surgeShare = 0;
  #stallUntil = 0;
  #writer: Pick<Change, "by" | "sync"> = { by: "user" };

  constructor(stage: Stage, past: AppHistory) {
    const { name, kind, replicas } = past.app;
    this.#stage = stage;
    this.#past = past;
    this.#dice = stage.diceFor(`pods of ${name}`);
    this.#pods = Array.from({ length: replicas }, () => 0);
    this.resource = KINDS[kind].resource;
    const status = { replicas, readyReplicas: replicas };
    stage.api.create<Scalable>(this.resource, {
      metadata: { namespace: NAMESPACE, name },
      spec: { replicas },
      status,
    });
    past.scales.push({ at: 0, count: replicas, pods: replicas, ready: replicas });
  }

  get scale(): Scale {
    return this.#past.scales.at(-1) as Scale;
  }

  setCount(replicas: number, by: "user" | "hpa", sync?: Sync): void {
    this.#writer = { by, sync };
    this.#stage.api.edit<Scalable>(this.resource, this.#past.name, ({ spec }) => (spec.replicas = replicas));
  }

  /** For a while it has more pods than its count, or gets no new ones. */
  roll(how: "surge" | "stall", ms: number): void {
    const { clock } = this.#stage;
    this.#past.rollouts.push({ at: clock.now(), until: clock.now() + ms });
    // One more pod is often within the HPA's tolerance, and a quarter more never is.
    this.#surgeShare = this.#dice.pick([0.01, 0.01, 0.25]);
    if (how === "surge") this.#surgeUntil = clock.now() + ms;
    else this.#stallUntil = clock.now() + ms;
    for (const delay of [0, ms]) clock.after(delay, () => this.#follow());
  }

  /** Called just before each write to the workload is stored. `replica` is the writer, if that is upbeat. */
  admit(object: Scalable, before: Scalable, replica: string | undefined): void {
    const { clock, api, trace } = this.#stage;
    const { name, changes, scales } = this.#past;
    const [at, from, to] = [clock.now(), before.spec.replicas ?? 0, object.spec.replicas ?? 0];
    if (object.metadata.resourceVersion !== before.metadata.resourceVersion) return;
    scales.push({
      at,
      count: to,
      pods: object.status?.replicas ?? 0,
      ready: object.status?.readyReplicas ?? 0,
    });
    if (from === to) return;
    const copied = this.proxied.findLastIndex(
      (sync) => sync.desired === to && (sync === this.proxied.at(-1) || at - sync.at < LAG_MS),
    );
    const writer = !replica
      ? this.#writer
      : copied >= 0
        ? { by: "hpa" as const, sync: this.proxied[copied] }
        : { by: "upbeat" as const };
    // A sync may have set the ScaleProxy just before a wake or a rise to the minimum, and is copied after it.
    const isPending = from === 0 || at - (this.proxied.at(-1)?.at ?? -Infinity) < COPY_MS;
    if (replica && (!isPending || copied >= 0)) this.proxied.splice(0, copied >= 0 ? copied + 1 : Infinity);
    changes.push({ at, from, to, replica, ...writer });
    trace?.(`${name} goes from ${from} to ${to}, by ${replica ?? writer.by}`);
    const manager = MANAGERS[replica ? "upbeat" : writer.by];
    const entry = {
      manager,
      subresource: "scale",
      time: api.timestamp(),
      fieldsV1: { "f:spec": { "f:replicas": {} } },
    };
    object.metadata.managedFields = [entry];
    clock.after(this.#dice.between(20, 600), () => this.#follow());
  }

  #follow(): void {
    const { clock, api } = this.#stage;
    const { name, podStartSeconds } = this.#past.app;
    const [now, { count }] = [clock.now(), this.scale];
    const wanted = now < this.#surgeUntil ? count + Math.ceil(count * this.#surgeShare) : count;
    this.#pods = this.#pods.slice(0, wanted);
    if (this.#pods.length < wanted && now >= this.#stallUntil) {
      while (this.#pods.length < wanted) this.#pods.push(now + podStartSeconds * 1000);
      clock.after(podStartSeconds * 1000, () => this.#follow());
    }
    const status = {
      replicas: this.#pods.length,
      readyReplicas: this.#pods.filter((at) => at <= now).length,
    };
    api.edit<Scalable>(this.resource, name, (object) => (object.status = status));
  }
}
