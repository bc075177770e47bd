import { isDeepStrictEqual } from "node:util";
import { ApiError, hasCode } from "../kube/errors.ts";
import type { KubeEvent } from "../kube/events.ts";
import { pathOf } from "../kube/resources.ts";
import type { KubeApi, Method, RequestOptions } from "../kube/types.ts";
import { JOB_EVENT_REASONS } from "../model/job-reasons.ts";
import type { KubeObject, Resource } from "../model/object.ts";
import { EVENT_REASONS, type ObjectEvent } from "../model/reasons.ts";
import type { ScaledObject } from "../model/scaled-object.ts";

export const JSON_PATCH = "application/json-patch+json";
const REASONS = { ...EVENT_REASONS, ...JOB_EVENT_REASONS };

/** The facts behind a decision have changed. It is handled as kube-apiserver's own conflicts are: by deciding again. */
export const outdated = (what: string): ApiError => new ApiError(409, what);

/** Only kube-apiserver's own refusal shows that a write did not land. */
export function mayHaveLanded(error: unknown): boolean {
  return !(error instanceof ApiError) || error.code >= 500 || error.code === 408;
}

export function eventOn(
  { apiVersion, kind }: Record<"apiVersion" | "kind", string>,
  { namespace, name, uid }: Pick<ScaledObject, "namespace" | "name" | "uid">,
  event: ObjectEvent,
): KubeEvent {
  return {
    regarding: { apiVersion, kind, namespace, name, uid },
    type: REASONS[event.reason].type,
    ...event,
  };
}

interface Versioned {
  namespace?: string | undefined;
  name: string;
  resourceVersion: string;
}

/** Every write for every kind, for one term as leader. The end of the term cancels those that are under way. */
export class Writer {
  readonly #kube: KubeApi;
  readonly #term: AbortSignal;
  readonly #leads: () => boolean;

  /** `leads` is asked just before each write, since a Lease can run out before anything has noticed. */
  constructor(kube: KubeApi, term: AbortSignal, leads: () => boolean) {
    this.#kube = kube;
    this.#term = term;
    this.#leads = leads;
  }

  async send<T>(method: Method, path: string, options: RequestOptions): Promise<T> {
    if (this.#term.aborted || !this.#leads()) throw outdated("this replica no longer leads");
    return this.#kube.request<T>(method, path, { ...options, signal: this.#term });
  }

  /** The resource version ties the status to the spec and annotations that it speaks of. */
  patchStatus<Raw>(
    resource: Resource,
    { namespace, name, resourceVersion }: Versioned,
    status: object,
  ): Promise<Raw> {
    const body = [
      { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
      { op: "add", path: "/status", value: status },
    ];
    return this.send("PATCH", `${pathOf(resource, namespace, name)}/status`, {
      body,
      contentType: JSON_PATCH,
    });
  }

  patchMetadata<Raw>(
    resource: Resource,
    { namespace, name, resourceVersion }: Versioned,
    metadata: object,
  ): Promise<Raw> {
    return this.send("PATCH", pathOf(resource, namespace, name), {
      body: { metadata: { resourceVersion, ...metadata } },
    });
  }

  /** Gives whether it still existed. */
  async delete(path: string, uid: string, propagationPolicy?: string): Promise<boolean> {
    try {
      await this.send("DELETE", path, { body: { preconditions: { uid }, propagationPolicy } });
      return true;
    } catch (error) {
      if (hasCode(error, 404)) return false;
      throw error;
    }
  }

  /** Fails with a conflict if a slow watch is hiding an edit or a pause. */
  async confirm<Raw extends KubeObject>(
    resource: Resource,
    {
      namespace,
      name,
      uid,
      generation,
      annotations,
    }: Pick<ScaledObject, "namespace" | "name" | "uid" | "generation" | "annotations">,
    store: { observe(raw: Raw): void },
  ): Promise<void> {
    const raw = await this.#kube.request<Raw>("GET", pathOf(resource, namespace, name));
    store.observe(raw);
    const { metadata: now } = raw;
    if (!isDeepStrictEqual([now.uid, now.generation, now.annotations ?? {}], [uid, generation, annotations]))
      throw outdated("the object has changed");
  }
}
