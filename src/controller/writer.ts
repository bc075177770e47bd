import type { Caches } from "../fleet/view.ts";
import { ApiError, hasCode } from "../kube/errors.ts";
import type { KubeEvent } from "../kube/events.ts";
import { HPAS, pathOf, SCALE_PROXIES, SCALED_OBJECTS } from "../kube/resources.ts";
import type { KubeApi, Method, RequestOptions } from "../kube/types.ts";
import type { OwnCause } from "../model/count-change.ts";
import type { Hpa, HpaContent, RawHpa } from "../model/hpa.ts";
import type { Resource } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { ScaledObjectStatus } from "../model/schemas/scaled-object.ts";
import { SCALE_PROXY, type ScaleProxy, type Target } from "../model/workload.ts";
import type { RawScaledObject } from "../objects/scaled-object.ts";
import { ownerReference } from "../policy/hpa/manifest.ts";
import { proxyAt } from "../policy/claims/proxy.ts";
import { toHpa } from "../targets/hpas.ts";
import type { RawScaleProxy } from "../targets/scale-proxies.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { eventOn, type EventSubject, type ObjectEvent, type SubjectType } from "./events.ts";
import type { Recorder } from "./recorder.ts";

const JSON_PATCH = "application/json-patch+json";

export interface WriterOptions extends Caches {
  kube: KubeApi;
  metrics: Metrics;
  recorder: Pick<Recorder, "writing">;
  /** Asked just before each write. */
  mayWrite(): boolean;
  record(event: KubeEvent): void;
}

/** The facts behind a decision have changed. It is handled as kube-apiserver's own conflicts are: by deciding again. */
const outdated = (what: string): ApiError => new ApiError(409, what);

/** The resource version ties the status to the spec and annotations that it speaks of. */
export function statusPatch(resourceVersion: string, status: object): RequestOptions {
  const body = [
    { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
    { op: "add", path: "/status", value: status },
  ];
  return { body, contentType: JSON_PATCH };
}

/** Every write for ScaledObjects. Each is fenced by the Lease, and its reply goes straight into the caches. */
export class Writer {
  readonly #options: WriterOptions;

  constructor(options: WriterOptions) {
    this.#options = options;
  }

  /** Fails with a conflict unless both the ScaledObject and the count are still those that the decision saw. */
  async scale(
    object: ScaledObject,
    target: Target,
    replicas: number,
    cause: OwnCause,
    why: string,
    stillRight?: () => boolean,
  ): Promise<void> {
    const { targets, metrics, recorder } = this.#options;
    const [scale] = await Promise.all([targets.readScale(object.key, target), this.#confirm(object)]);
    if ((scale.spec?.replicas ?? 0) !== target.replicas) throw outdated("the target's count has changed");
    if (stillRight?.() === false) throw outdated("the readings have changed");
    this.#fence();
    const replied = recorder.writing(object.key, { to: replicas, cause, why });
    try {
      await targets.writeScale(object.key, target, scale, replicas);
    } catch (error) {
      // Any other failure may have come after the write landed.
      if (error instanceof ApiError && error.code < 500) replied(false);
      throw error;
    }
    replied(true);
    metrics.replicaWrites.inc({ cause });
  }

  notify(object: EventSubject, event: ObjectEvent, type?: SubjectType): void {
    this.#options.record(eventOn(object, event, type));
  }

  async setStatus(object: ScaledObject, status: ScaledObjectStatus): Promise<void> {
    this.#options.objects.observe(await this.patchStatus<RawScaledObject>(SCALED_OBJECTS, object, status));
  }

  patchStatus<Raw>(
    resource: Resource,
    { namespace, name, resourceVersion }: Pick<ScaledObject, "namespace" | "name" | "resourceVersion">,
    status: object,
  ): Promise<Raw> {
    const path = `${pathOf(resource, namespace, name)}/status`;
    return this.#write("PATCH", path, statusPatch(resourceVersion, status));
  }

  async setFinalizers(
    resource: Resource,
    {
      namespace,
      name,
      resourceVersion,
    }: { namespace?: string | undefined; name: string; resourceVersion: string },
    finalizers: readonly string[],
  ): Promise<void> {
    const body = { metadata: { resourceVersion, finalizers } };
    const reply = await this.#write<RawScaledObject>("PATCH", pathOf(resource, namespace, name), { body });
    if (resource === SCALED_OBJECTS && !reply.metadata.deletionTimestamp)
      this.#options.objects.observe(reply);
  }

  /** An update names no resource version, which the HPA controller's status writes would keep outdating. */
  async putHpa(
    { namespace, hpaName: name }: ScaledObject,
    { spec, ...metadata }: HpaContent,
    live: Hpa | undefined,
  ): Promise<Hpa> {
    const reply = live
      ? await this.#write<RawHpa>("PATCH", pathOf(HPAS, namespace, name), {
          contentType: JSON_PATCH,
          body: [
            { op: "replace", path: "/metadata/uid", value: live.uid },
            ...Object.entries(metadata).map(([field, value]) => ({
              op: "add",
              path: `/metadata/${field}`,
              value,
            })),
            { op: "replace", path: "/spec", value: spec },
          ],
        })
      : await this.#write<RawHpa>("POST", pathOf(HPAS, namespace), {
          body: {
            apiVersion: "autoscaling/v2",
            kind: "HorizontalPodAutoscaler",
            metadata: { name, ...metadata },
            spec,
          },
        });
    this.#options.hpas.observe(reply);
    return toHpa(reply);
  }

  async deleteHpa({ namespace, name, uid }: Hpa): Promise<void> {
    await this.#delete(pathOf(HPAS, namespace, name), uid);
  }

  /** The object's HPA as kube-apiserver has it now, which the cache may not. */
  async findHpa({ namespace, hpaName }: ScaledObject): Promise<Hpa | undefined> {
    const raw = await this.#options.kube.find<RawHpa>(pathOf(HPAS, namespace, hpaName));
    if (raw) this.#options.hpas.observe(raw);
    return raw && toHpa(raw);
  }

  /** Makes the proxy agree with the target. */
  async putProxy(object: ScaledObject, target: Target, live: ScaleProxy | undefined): Promise<void> {
    const { namespace, name } = object;
    const metadata = {
      name,
      resourceVersion: live?.resourceVersion,
      ownerReferences: [ownerReference(object)],
    };
    const body = { ...SCALE_PROXY, metadata, ...proxyAt(object, target, target.replicas) };
    const path = pathOf(SCALE_PROXIES, namespace, live && name);
    this.#options.proxies.observe(await this.#write<RawScaleProxy>(live ? "PATCH" : "POST", path, { body }));
  }

  /** Records a sync and leaves the spec alone, where the HPA may already have asked for more. */
  async recordSync(object: ScaledObject, target: Target, replicas: number): Promise<void> {
    const body = { status: proxyAt(object, target, replicas).status };
    const path = pathOf(SCALE_PROXIES, object.namespace, object.name);
    this.#options.proxies.observe(await this.#write<RawScaleProxy>("PATCH", path, { body }));
  }

  async deleteProxy({ namespace, name }: ScaledObject, { uid }: ScaleProxy): Promise<void> {
    await this.#delete(pathOf(SCALE_PROXIES, namespace, name), uid);
  }

  // A watch can lag by as long as it takes to notice a dead connection, and a pause may be waiting in it.
  async #confirm(object: ScaledObject): Promise<void> {
    const { kube, objects } = this.#options;
    const raw = await kube.request<RawScaledObject>(
      "GET",
      pathOf(SCALED_OBJECTS, object.namespace, object.name),
    );
    objects.observe(raw);
    const { uid, generation, annotations = {} } = raw.metadata;
    const unchanged =
      uid === object.uid &&
      generation === object.generation &&
      JSON.stringify(annotations) === JSON.stringify(object.annotations);
    if (!unchanged) throw outdated("the ScaledObject has changed");
  }

  async #delete(path: string, uid: string): Promise<void> {
    try {
      await this.#write("DELETE", path, { body: { preconditions: { uid } } });
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
    }
  }

  #write<T>(method: Method, path: string, options: RequestOptions): Promise<T> {
    this.#fence();
    return this.#options.kube.request<T>(method, path, options);
  }

  #fence(): void {
    if (!this.#options.mayWrite()) throw outdated("this replica no longer leads");
  }
}
