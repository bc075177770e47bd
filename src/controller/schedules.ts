import { isDeepStrictEqual } from "node:util";
import type { Caches } from "../fleet/fleet.ts";
import type { KubeEvent } from "../kube/events.ts";
import type { Priority } from "../kube/queue.ts";
import { SCALING_SCHEDULES } from "../kube/resources.ts";
import type { ObjectKey } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { SCALING_SCHEDULE, type ScalingSchedule } from "../model/schedule.ts";
import type { ScalingScheduleStatus } from "../model/schemas/scaling-schedule.ts";
import type { Clock } from "../model/time.ts";
import type { RawScalingSchedule } from "../objects/schedules.ts";
import { CLOCK_CHECK_MS } from "../policy/schedule/bounds.ts";
import { selects } from "../policy/schedule/selector.ts";
import { scheduleEvents, scheduleStatus } from "../policy/schedule/status.ts";
import type { Enqueue, Reconciler, Revisit } from "./controller.ts";
import { eventOn, type Writer } from "./writer.ts";

/** Objects that are created together cost one write of the number selected. */
const RECOUNT_MS = 1000;

export interface ScheduleReconcilerOptions extends Pick<Caches, "objects" | "schedules" | "scope"> {
  record(event: KubeEvent): void;
  clock: Clock;
  /** Has a ScaledObject reconciled at once. */
  boundsChanged: (key: ObjectKey) => void;
}

/** Keeps each schedule's time, status and Events. The counts are written by the ScaledObjects' own reconciles. */
export class ScheduleReconciler implements Reconciler {
  readonly kind = SCALING_SCHEDULE.kind;
  readonly #options: ScheduleReconcilerOptions;
  /** Until when the bounds that the selected objects were last visited for hold. */
  readonly #changesAt = new Map<ObjectKey, number>();
  #add: Enqueue = () => {};

  constructor(options: ScheduleReconcilerOptions) {
    this.#options = options;
  }

  watch(enqueue: Enqueue): void {
    const { objects, schedules, boundsChanged } = this.#options;
    this.#add = enqueue;
    schedules.onChange((key) => enqueue(key, "routine"));
    schedules.onEdit((namespace) => {
      // An edit may let go of objects, or leave room for another schedule, so it concerns the whole namespace.
      for (const schedule of schedules.values())
        if (schedule.namespace === namespace) enqueue(schedule.key, "edited");
      for (const object of objects.values()) if (object.namespace === namespace) boundsChanged(object.key);
    });
    objects.onChange((_, current, previous) => {
      const near = schedules.inNamespace((current ?? previous)?.namespace ?? "");
      if (near.length > 0 && !isDeepStrictEqual(current?.labels, previous?.labels))
        for (const { key } of near) enqueue(key, "routine", RECOUNT_MS);
    });
  }

  *sweep(): Iterable<[ObjectKey, Priority]> {
    for (const { key } of this.#options.schedules.values()) yield [key, "urgent"];
  }

  forget(): void {
    this.#changesAt.clear();
  }

  reconcile(key: ObjectKey, writer: Writer): Promise<Revisit> | "gone" {
    const { schedules, scope, clock, boundsChanged } = this.#options;
    const schedule = schedules.judged(key);
    if (!schedule || !scope.runs(schedule.namespace)) {
      this.#changesAt.delete(key);
      return "gone";
    }
    const { wallMs } = clock();
    const selected = this.#selectedBy(schedule);
    const { status, changesAt } = scheduleStatus(schedule, selected.length, wallMs);
    if (changesAt !== this.#changesAt.get(key)) for (const object of selected) boundsChanged(object.key);
    this.#changesAt.set(key, changesAt);
    // Set here, so that a status that cannot be written does not put off the next step.
    this.#add(key, "urgent", Math.min(changesAt - wallMs, CLOCK_CHECK_MS));
    return this.#settle(schedule, status, writer);
  }

  #selectedBy({ namespace, plan }: ScalingSchedule): ScaledObject[] {
    if (!plan) return [];
    return [...this.#options.objects.values()].filter(
      (object) => object.namespace === namespace && selects(plan.selector, object.labels),
    );
  }

  async #settle(schedule: ScalingSchedule, status: ScalingScheduleStatus, writer: Writer): Promise<Revisit> {
    const { schedules } = this.#options;
    if (isDeepStrictEqual(status, schedule.status)) return undefined;
    schedules.observe(await writer.patchStatus<RawScalingSchedule>(SCALING_SCHEDULES, schedule, status));
    for (const event of scheduleEvents(schedule.status, status))
      this.#options.record(eventOn(SCALING_SCHEDULE, schedule, { ...event, isAction: true }));
    return undefined;
  }
}
