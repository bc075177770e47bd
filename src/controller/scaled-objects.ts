import { backoffMs } from "../kube/backoff.ts";
import type { Priority } from "../kube/queue.ts";
import type { Hpa } from "../model/hpa.ts";
import type { ObjectKey } from "../model/object.ts";
import { conditionOf, isFullyPaused, type ScaledObject } from "../model/scaled-object.ts";
import { ownerKeyOf } from "../targets/hpas.ts";
import type { Enqueue, Reconciler, Revisit } from "./controller.ts";
import { visitObject } from "./visit.ts";
import type { Writer } from "./writer.ts";

/** Past this many repairs of one HPA, each within a minute of the last, another writer is fighting us. */
const PROMPT_REPAIRS = 10;
const FIGHT_ENDS_MS = 60_000;

export type ReconcilerOptions = Omit<Parameters<typeof visitObject>[0], "object" | "writer">;

/** Says which changes concern which ScaledObject and how soon. */
export class ScaledObjectReconciler implements Reconciler {
  readonly kind = "ScaledObject";
  readonly #options: ReconcilerOptions;
  /** Repairs of an HPA in quick succession, and the time of the last. */
  readonly #repairs = new Map<ObjectKey, { count: number; at: number }>();
  #add: Enqueue = () => {};

  constructor(options: ReconcilerOptions) {
    this.#options = options;
  }

  watch(enqueue: Enqueue): void {
    const { objects, hpas, proxies, targets, fleet } = this.#options;
    this.#add = enqueue;
    objects.onChange((key, current, previous) => this.#onObject(key, current, previous));
    hpas.onChange((_, current, previous) => this.#onHpa(current, previous));
    proxies.onChange((key) => enqueue(key, "urgent"));
    fleet.onDemand((key) => enqueue(key, "urgent"));
    targets.onChange((key) => this.#onTarget(key));
    fleet.onNews((key, activity) =>
      enqueue(key, activity === "active" && this.#isAsleep(key) ? "urgent" : "routine"),
    );
  }

  *sweep(): Iterable<[ObjectKey, Priority]> {
    for (const object of this.#options.objects.values())
      yield [object.key, this.#isOverdue(object) ? "urgent" : "routine"];
  }

  forget(): void {
    const { objects, fleet } = this.#options;
    this.#repairs.clear();
    for (const { key } of objects.values()) fleet.remember(key, { kind: "termEnded" });
  }

  reconcile(key: ObjectKey, writer: Writer): Promise<Revisit> | "gone" {
    const { objects, scope } = this.#options;
    const object = objects.get(key);
    if (object && scope.runs(object.namespace)) return visitObject({ ...this.#options, object, writer });
    this.#repairs.delete(key);
    return "gone";
  }

  /** A change of its HPA that follows is no fight. */
  readonly boundsChanged = (key: ObjectKey): void => {
    this.#add(key, "urgent");
    this.#repairs.delete(key);
  };

  /** Whether something was asked for while nobody led. */
  #isOverdue(object: ScaledObject): boolean {
    const { key, status, deleting, plan } = object;
    if (isFullyPaused(object)) return deleting || conditionOf(status, "Paused")?.status !== "True";
    const [hpa] = this.#options.hpas.ownedBy(key);
    if (deleting || hpa?.content.spec.maxReplicas !== plan?.maxReplicas) return true;
    return this.#isAsleep(key) && this.#options.fleet.of(key)?.activity === "active";
  }

  #isAsleep(key: ObjectKey): boolean {
    const { targets, objects, hpas } = this.#options;
    const state = targets.stateOf(key);
    // The HPA's minimum may be a window's.
    const minima = [objects.get(key)?.plan, hpas.ownedBy(key)[0]?.content.spec].map(
      (one) => one?.minReplicas ?? 1,
    );
    return state.phase === "found" && state.target.replicas < Math.max(1, ...minima);
  }

  #onObject(key: ObjectKey, current: ScaledObject | undefined, previous: ScaledObject | undefined): void {
    const asked = (object: ScaledObject | undefined): string =>
      JSON.stringify([object?.uid, object?.generation, object?.labels, object?.annotations]);
    if (asked(current) === asked(previous)) return this.#add(key, "routine");
    this.#add(key, "edited");
    // The HPA is about to change at the user's wish, which is no fight.
    this.#repairs.delete(key);
    if (previous) this.#addRivalsOf(previous);
  }

  #onTarget(key: ObjectKey): void {
    const object = this.#options.objects.get(key);
    if (!object) return;
    // The HPA's own moves are routine. One that undoes a pause, or leaves the workload too low, is not.
    this.#add(
      key,
      isFullyPaused(object) || this.#isAsleep(key) || this.#isOverdue(object) ? "urgent" : "routine",
    );
    if (this.#options.targets.stateOf(key).phase === "problem") this.#addRivalsOf(object);
  }

  #onHpa(current: Hpa | undefined, previous: Hpa | undefined): void {
    const drifted = previous !== undefined && current?.content !== previous.content;
    for (const owner of new Set([ownerKeyOf(current), ownerKeyOf(previous)])) {
      if (owner === undefined) continue;
      if (drifted) this.#addRepair(owner);
      else this.#add(owner, "routine");
    }
    if (!drifted) return;
    // It may have stood in another object's way.
    const { objects } = this.#options;
    const { namespace, name, content } = previous;
    const blocked = [
      ...objects.wantingHpa(namespace, name),
      ...objects.targeting(namespace, { apiVersion: "", ...content.spec.scaleTargetRef }),
    ];
    for (const { key } of blocked) if (key !== ownerKeyOf(previous)) this.#add(key, "urgent");
  }

  #addRepair(key: ObjectKey): void {
    const { now, random } = this.#options.clock;
    const last = this.#repairs.get(key);
    const count = last && now() - last.at < FIGHT_ENDS_MS ? last.count + 1 : 1;
    this.#repairs.set(key, { count, at: now() });
    this.#add(
      key,
      "urgent",
      count > PROMPT_REPAIRS ? backoffMs(count - PROMPT_REPAIRS, 50, 10_000, random()) : 0,
    );
  }

  #addRivalsOf({ key, namespace, target, hpaName }: ScaledObject): void {
    const { objects } = this.#options;
    const rivals = [
      ...objects.targeting(namespace, target),
      ...objects.targetingAnywhere(target),
      ...objects.wantingHpa(namespace, hpaName),
    ];
    for (const rival of rivals) if (rival.key !== key) this.#add(rival.key, "routine");
  }
}
