import { isDeepStrictEqual } from "node:util";
import { ApiError, hasCode } from "../../../src/kube/errors.ts";
import type { KubeApi, Method, RequestOptions } from "../../../src/kube/types.ts";
import { sleep } from "./clock.ts";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- objects of any kind, as JSON
export type Json = any;

/** `lost` lands but gives no reply; `late` does the same after a long wait; `held` waits longer, and can be cancelled. */
export type Fault = "conflict" | "refused" | "forbidden" | "lost" | "late" | "held";

export interface Call {
  method: Method;
  path: string;
  sentAt: number;
}

const LATENCY_MS = 2;
const REFUSALS: Partial<Record<Fault, number>> = { conflict: 409, refused: 503, forbidden: 403 };
const PATH =
  /^\/(?:apis\/[^/]+|api)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/?]+)(?:\/([^/?]+))?(?:\/(\w+))?(?:\?(.*))?$/;

const copy = (value: Json) => JSON.parse(JSON.stringify(value));

/** As much of kube-apiserver as upbeat relies on: versions, preconditions, finalizers, owners, `/scale`, watches. */
export class MemoryApi {
  readonly calls: Call[] = [];
  /** Fixed replies by path, such as discovery. */
  readonly documents = new Map<string, Json>();
  faultOf: (call: Call) => Fault | undefined = () => undefined;
  /** Told of each change that a client made. */
  onWrite: (resource: string, before: Json, after: Json, call: Call) => void = () => undefined;
  readonly #objects = new Map<string, Json>();
  readonly #events: { resource: string; type: string; object: Json }[] = [];
  readonly #heldUntil = new Map<string, number>();
  readonly #sleepers = new Set<() => void>();

  get(resource: string, name: string): Json {
    return this.#objects.get(`${resource}/${name}`);
  }

  list(resource: string): Json[] {
    return [...this.#objects].flatMap(([key, item]) => (key.startsWith(`${resource}/`) ? item : []));
  }

  create(resource: string, object: Json): Json {
    if (this.get(resource, object.metadata.name)) throw new ApiError(409, "already exists");
    const uid = `uid-${this.#events.length}`;
    const creationTimestamp = new Date().toISOString().replace(/\.\d+/, "");
    const metadata = { ...object.metadata, uid, generation: 1, creationTimestamp };
    return this.#commit(resource, "ADDED", copy({ ...object, metadata }));
  }

  edit(resource: string, name: string, change: (object: Json) => unknown): Json {
    const before = this.get(resource, name);
    if (!before) return undefined;
    const draft = copy(before);
    change(draft);
    const after = copy(draft);
    for (const field of ["uid", "resourceVersion"])
      if (after.metadata[field] !== before.metadata[field]) throw new ApiError(409, `${field} differs`);
    if (isDeepStrictEqual(before, after)) return before;
    const { deletionTimestamp, finalizers } = after.metadata;
    if (
      !isDeepStrictEqual(before.spec, after.spec) ||
      deletionTimestamp !== before.metadata.deletionTimestamp
    )
      after.metadata.generation++;
    if (!deletionTimestamp || finalizers?.length) return this.#commit(resource, "MODIFIED", after);
    this.#commit(resource, "DELETED", after);
    for (const [key, { metadata }] of this.#objects)
      if (metadata.ownerReferences?.[0].uid === after.metadata.uid)
        this.delete(key.split("/")[0]!, metadata.name);
    return after;
  }

  delete(resource: string, name: string): Json {
    return this.edit(
      resource,
      name,
      ({ metadata }) => (metadata.deletionTimestamp ??= new Date().toISOString()),
    );
  }

  /** The resource's watches deliver nothing for this long. */
  holdWatches(resource: string, ms: number) {
    this.#heldUntil.set(resource, performance.now() + ms);
  }

  /** The client of a process that dies when `alive` aborts. */
  client(alive?: AbortSignal): KubeApi {
    const request = async (method: Method, path: string, { body, signal }: RequestOptions = {}) => {
      const call = { method, path, sentAt: performance.now() };
      this.calls.push(call);
      const fault = this.faultOf(call);
      await sleep(fault === "late" ? 2000 : fault === "held" ? 15_000 : LATENCY_MS);
      if (alive?.aborted) throw new Error("the process has ended");
      if (fault === "held") signal?.throwIfAborted();
      if (fault && REFUSALS[fault]) throw new ApiError(REFUSALS[fault], fault);
      const reply = copy(this.#answer(call, body && copy(body)));
      await sleep(LATENCY_MS);
      if (fault) throw new Error("other side closed");
      return reply;
    };
    return {
      request,
      find: (path) =>
        request("GET", path).catch((error) => (hasCode(error, 404) ? undefined : Promise.reject(error))),
      lines: (path, signal) => this.#watch(path, signal),
    };
  }

  #answer(call: Call, body: Json): Json {
    const { method, path } = call;
    if (this.documents.has(path)) return this.documents.get(path);
    const [, namespace, resource = "", name, subresource, query] = PATH.exec(path) ?? [];
    if (query?.includes("dryRun=All")) return body;
    if (method === "POST")
      return this.create(resource, { ...body, metadata: { ...body.metadata, namespace } });
    if (resource && !name) {
      return { metadata: { resourceVersion: `${this.#events.length}` }, items: this.list(resource) };
    }
    const before = this.get(resource, name!);
    if (!before) throw new ApiError(404, "not found");
    const shown = (object: Json) =>
      subresource === "scale"
        ? {
            kind: "Scale",
            metadata: object.metadata,
            spec: object.spec,
            status: { replicas: object.status?.replicas },
          }
        : object;
    if (method === "GET") return shown(before);
    if (method === "DELETE") {
      if (body.preconditions.uid !== before.metadata.uid) throw new ApiError(409, "uid differs");
      return this.delete(resource, name!);
    }
    const after = this.edit(resource, name!, (object) => {
      if (method === "PUT") Object.assign(object, { metadata: body.metadata, spec: body.spec });
      else if (!Array.isArray(body)) merge(object, body);
      else
        for (const { path: pointer, value } of body) {
          const [, first, second] = pointer.split("/");
          if (second) object[first][second] = value;
          else object[first] = value;
        }
    });
    if (after !== before) this.onWrite(resource, before, after, call);
    return shown(after);
  }

  #commit(resource: string, type: string, object: Json): Json {
    object.metadata.resourceVersion = `${this.#events.push({ resource, type, object })}`;
    if (type === "DELETED") this.#objects.delete(`${resource}/${object.metadata.name}`);
    else this.#objects.set(`${resource}/${object.metadata.name}`, object);
    this.#wake();
    return object;
  }

  readonly #wake = () => {
    for (const sleeper of this.#sleepers) sleeper();
    this.#sleepers.clear();
  };

  async *#watch(path: string, signal: AbortSignal) {
    const [, , resource = "", , , query] = PATH.exec(path)!;
    signal.addEventListener("abort", this.#wake);
    for (let next = Number(new URLSearchParams(query).get("resourceVersion")); !signal.aborted;) {
      const event = this.#events[next];
      const heldMs = (this.#heldUntil.get(resource) ?? 0) - performance.now();
      if (!event) await new Promise<void>((resolve) => this.#sleepers.add(resolve));
      else if (event.resource !== resource) next++;
      else if (heldMs > 0) await sleep(heldMs);
      else yield JSON.stringify(this.#events[next++]);
    }
  }
}

function merge(object: Json, patch: Json) {
  for (const [key, value] of Object.entries(patch)) {
    if (typeof value === "object" && !Array.isArray(value)) merge((object[key] ??= {}), value);
    else object[key] = value;
  }
}
