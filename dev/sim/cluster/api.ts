import { ApiError } from "../../../src/kube/errors.ts";
import type { KubeApi, Method } from "../../../src/kube/types.ts";
import { Emitter } from "../../../src/model/emitter.ts";
import type { KubeObject } from "../../../src/model/object.ts";
import type { Clock } from "../../../src/model/time.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import { connect, type Call, type ClientOptions, type Fault, type Server } from "./client.ts";
import { applyPatch, copy, isSame, parsePath, type Place } from "./protocol.ts";

export interface Doc extends KubeObject {
  spec?: object;
  status?: object;
}

type Draft<T extends Doc> = Omit<T, "metadata"> & { metadata: Partial<T["metadata"]> & { name: string } };

export interface Change {
  resource: string;
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: Doc;
  before: Doc | undefined;
  /** Undefined unless a client made it. */
  call: Call | undefined;
}

/** A watch from further back than this is told to list again. */
const HISTORY = 1000;

/**
 * As much of kube-apiserver as upbeat relies on: versions, preconditions, finalizers, owners, `/scale`, watches.
 * Objects of one resource must differ in name, whatever their namespace.
 */
export class MemoryApi implements Server {
  readonly clock: Clock;
  readonly calls: Call[] = [];
  /** Replies by path, such as discovery. */
  readonly documents = new Map<string, object | ((body: unknown) => object)>();
  faultOf: (call: Call) => Fault | undefined = () => undefined;
  /** Told of each edit that a client made. */
  onWrite: (resource: string, before: Doc, after: Doc, call: Call) => void = () => undefined;
  /** Fills in what kube-apiserver would, just before an object is stored. */
  admit: (resource: string, object: Doc, before: Doc | undefined, call: Call | undefined) => void = () =>
    undefined;
  readonly #changes = new Emitter<[Change]>();
  readonly onChange = this.#changes.on;
  readonly #objects = new Map<string, Map<string, Doc>>();
  readonly #history = new Map<string, { changes: Change[]; droppedUpTo: number }>();
  readonly #watchers = new Map<string, Set<(change: Change) => void>>();
  readonly #heldUntil = new Map<string, number>();
  readonly #gone = new Set<string>();
  #version = 0;
  #call: Call | undefined;

  constructor(clock: Clock = systemClock) {
    this.clock = clock;
  }

  get version(): string {
    return `${this.#version}`;
  }

  get<T extends Doc = Doc>(resource: string, name: string): T | undefined {
    return this.#objects.get(resource)?.get(name) as T | undefined;
  }

  list<T extends Doc = Doc>(resource: string): T[] {
    return [...(this.#objects.get(resource)?.values() ?? [])] as T[];
  }

  create<T extends Doc = Doc>(resource: string, object: Draft<T>): T {
    if (this.get(resource, object.metadata.name)) throw new ApiError(409, "already exists");
    const stamps = { uid: `uid-${this.#version}`, generation: 1, creationTimestamp: this.timestamp() };
    const made = copy({ ...object, metadata: { ...object.metadata, ...stamps } }) as unknown as T;
    this.admit(resource, made, undefined, this.#call);
    const owner = made.metadata.ownerReferences?.[0]?.uid;
    if (owner && this.#gone.has(owner)) this.clock.after(100, () => this.#collectGarbage(owner));
    return this.#commit(resource, "ADDED", made, undefined);
  }

  edit<T extends Doc = Doc>(resource: string, name: string, change: (object: T) => unknown): T | undefined {
    const before = this.get<T>(resource, name);
    if (!before) return undefined;
    const draft = copy(before);
    change(draft);
    this.admit(resource, draft, before, this.#call);
    const after = copy(draft);
    for (const field of ["uid", "resourceVersion"] as const)
      if (after.metadata[field] !== before.metadata[field]) throw new ApiError(409, `${field} differs`);
    if (isSame(before, after)) return before;
    const { uid, deletionTimestamp, finalizers, generation = 0 } = after.metadata;
    if (!isSame(before.spec, after.spec) || deletionTimestamp !== before.metadata.deletionTimestamp)
      after.metadata.generation = generation + 1;
    if (!deletionTimestamp || finalizers?.length) return this.#commit(resource, "MODIFIED", after, before);
    this.#commit(resource, "DELETED", after, before);
    this.#call = undefined;
    this.#gone.add(uid);
    this.#collectGarbage(uid);
    return after;
  }

  delete(resource: string, name: string): Doc | undefined {
    return this.edit(resource, name, ({ metadata }) => (metadata.deletionTimestamp ??= this.timestamp()));
  }

  /** The time as Kubernetes writes it, in whole seconds. */
  timestamp(): string {
    return new Date(this.clock().wallMs).toISOString().replace(/\.\d+/, "");
  }

  /** The resource's watches deliver nothing for this long. */
  holdWatches(resource: string, ms: number): void {
    this.#heldUntil.set(resource, this.clock.now() + ms);
  }

  client(options: Partial<ClientOptions> = {}): KubeApi {
    return connect(this, { name: "client", clock: this.clock, ...options });
  }

  heldMs(resource: string): number {
    return (this.#heldUntil.get(resource) ?? 0) - this.clock.now();
  }

  watch({ resource, query, selects }: Place, send: (change: Change) => void): () => void {
    const from = Number(query.get("resourceVersion"));
    const { changes = [], droppedUpTo = 0 } = this.#history.get(resource) ?? {};
    if (from < droppedUpTo) throw new ApiError(410, "too old resource version");
    const watcher = (change: Change): void => void (selects(change.object) && send(change));
    const seen = changes.findLastIndex(({ object }) => Number(object.metadata.resourceVersion) <= from);
    changes.slice(seen + 1).forEach(watcher);
    const watchers = this.#watchers.get(resource) ?? new Set();
    this.#watchers.set(resource, watchers.add(watcher));
    return () => void watchers.delete(watcher);
  }

  answer(call: Call, body: unknown): unknown {
    this.#call = call;
    try {
      const document = this.documents.get(call.path);
      if (typeof document === "function") return (document as (body: unknown) => object)(body);
      return document ?? this.#answer(call, call.method, parsePath(call.path), body);
    } finally {
      this.#call = undefined;
    }
  }

  #answer(call: Call, method: Method, place: Place, body: unknown): unknown {
    const { namespace, resource, name, subresource, query, selects } = place;
    const sent = body as Doc & { preconditions?: { uid: string } };
    if (query.has("dryRun")) return body;
    if (method === "POST")
      return this.create(resource, { ...sent, metadata: { ...sent.metadata, namespace } });
    if (resource && !name)
      return { metadata: { resourceVersion: this.version }, items: this.list(resource).filter(selects) };
    const before = this.get(resource, name);
    if (!before || !selects(before)) throw new ApiError(404, "not found");
    const shown = subresource === "scale" ? scaleOf : (object: Doc): Doc => object;
    if (method === "GET") return shown(before);
    if (method === "DELETE") {
      if (sent.preconditions?.uid !== before.metadata.uid) throw new ApiError(409, "uid differs");
      return this.delete(resource, name);
    }
    const after = this.edit(resource, name, (object) => {
      if (method === "PATCH") applyPatch(object, body);
      else if (subresource !== "scale") Object.assign(object, { metadata: sent.metadata, spec: sent.spec });
      else
        applyPatch(object, { metadata: { resourceVersion: sent.metadata.resourceVersion }, spec: sent.spec });
    }) as Doc;
    if (after !== before) this.onWrite(resource, before, after, call);
    return shown(after);
  }

  #collectGarbage(owner: string): void {
    for (const [resource, objects] of this.#objects)
      for (const { metadata } of objects.values())
        if (metadata.ownerReferences?.[0]?.uid === owner) this.delete(resource, metadata.name);
  }

  #commit<T extends Doc>(resource: string, type: Change["type"], object: T, before: Doc | undefined): T {
    object.metadata.resourceVersion = `${++this.#version}`;
    const objects = this.#objects.get(resource) ?? new Map<string, Doc>();
    this.#objects.set(resource, objects);
    if (type === "DELETED") objects.delete(object.metadata.name);
    else objects.set(object.metadata.name, object);

    const change = { resource, type, object, before, call: this.#call };
    const history = this.#history.get(resource) ?? { changes: [], droppedUpTo: 0 };
    this.#history.set(resource, history);
    if (history.changes.push(change) > 2 * HISTORY)
      history.droppedUpTo = Number(
        history.changes.splice(0, HISTORY).at(-1)?.object.metadata.resourceVersion,
      );
    for (const watcher of this.#watchers.get(resource) ?? []) watcher(change);
    this.#changes.emit(change);
    return object;
  }
}

function scaleOf({ metadata: { name, namespace, uid, resourceVersion }, spec, status }: Doc): Doc {
  const count = (part: { replicas?: number } = {}): object => ({ replicas: part.replicas });
  const metadata = { name, namespace, uid, resourceVersion };
  return { kind: "Scale", metadata, spec: count(spec), status: count(status) };
}
