import { hasCode } from "../kube/errors.ts";
import { pathOf, SCALING_RECORDS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { ObjectKey } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import {
  LAST_CHANGE_ANNOTATION,
  RECORD_FORMAT,
  SCALING_RECORD,
  type RecordedChange,
} from "../model/scaling-record.ts";
import type { ScaledObjects } from "../objects/scaled-objects.ts";
import { fetchRecord } from "../objects/scaling-record.ts";
import { ownerReference } from "../policy/hpa/manifest.ts";
import { MOST_CHANGES, withChanges } from "../policy/record.ts";
import type { Enqueue, Reconciler, Revisit } from "./controller.ts";
import type { Writer } from "./writer.ts";

/** Counts go first: a window that raises 1,000 workloads gets their records written over the next 50 s. */
const WRITE_SPACING_MS = 50;
const RETRY_REFUSED_MS = 60_000;

/** Adds each change of a count to its object's ScalingRecord. No replica watches those, so they cost no memory. */
export class RecordReconciler implements Reconciler {
  readonly kind = SCALING_RECORD.kind;
  readonly #kube: KubeApi;
  readonly #objects: Pick<ScaledObjects, "get">;
  readonly #waiting = new Map<ObjectKey, { uid: string; changes: RecordedChange[] }>();
  #enqueue: Enqueue = () => {};
  #freeAt = -Infinity;

  constructor(kube: KubeApi, objects: Pick<ScaledObjects, "get">) {
    this.#kube = kube;
    this.#objects = objects;
  }

  /** Changes that come while one waits share its write. */
  readonly add = ({ key, uid }: ScaledObject, change: RecordedChange): void => {
    const waiting = this.#waiting.get(key);
    const earlier = waiting?.uid === uid ? waiting.changes.slice(1 - MOST_CHANGES) : [];
    this.#waiting.set(key, { uid, changes: [...earlier, change] });
    if (!waiting) this.#enqueue(key, "routine", this.#nextSlotMs());
  };

  watch(enqueue: Enqueue): void {
    this.#enqueue = enqueue;
  }

  sweep(): [] {
    return [];
  }

  forget(): void {
    this.#waiting.clear();
  }

  reconcile(key: ObjectKey, writer: Writer): Promise<Revisit> | "gone" {
    const [object, waiting] = [this.#objects.get(key), this.#waiting.get(key)];
    if (object && waiting?.uid === object.uid && !object.deleting)
      return this.#write(object, waiting.changes, writer);
    this.#waiting.delete(key);
    return "gone";
  }

  async #write(object: ScaledObject, fresh: readonly RecordedChange[], writer: Writer): Promise<Revisit> {
    const { key, namespace, name, uid } = object;
    try {
      const { live, changes: stored, laterFormat } = await fetchRecord(this.#kube, object);
      const changes = withChanges(stored, fresh, this.#kube.clock().wallMs);
      const { time, until = time, from, to } = changes.at(-1) ?? {};
      const metadata = {
        name,
        resourceVersion: live?.metadata.resourceVersion,
        annotations: { [LAST_CHANGE_ANNOTATION]: JSON.stringify({ time: until, from, to }) },
        ownerReferences: [{ ...ownerReference(object), blockOwnerDeletion: false }],
      };
      const body = { ...SCALING_RECORD, metadata, spec: { formatVersion: RECORD_FORMAT, changes } };
      if (!laterFormat)
        await writer.send(live ? "PATCH" : "POST", pathOf(SCALING_RECORDS, namespace, live && name), {
          body,
        });
    } catch (error) {
      // A quota or a policy of the namespace will not give way soon, and the Events have the changes meanwhile.
      if (hasCode(error, 403, 404, 422)) return { afterMs: RETRY_REFUSED_MS, urgent: false };
      throw error;
    }
    const left = this.#waiting.get(key)?.changes.filter((change) => !fresh.includes(change)) ?? [];
    if (left.length === 0) return void this.#waiting.delete(key);
    this.#waiting.set(key, { uid: this.#waiting.get(key)?.uid ?? uid, changes: left });
    return { afterMs: this.#nextSlotMs(), urgent: false };
  }

  #nextSlotMs(): number {
    const now = this.#kube.clock.now();
    this.#freeAt = Math.max(this.#freeAt, now) + WRITE_SPACING_MS;
    return this.#freeAt - now;
  }
}
