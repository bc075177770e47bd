import { pathOf, SCALING_SCHEDULES } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { Emitter } from "../model/emitter.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../model/object.ts";
import { describeProblem, isError } from "../model/problem.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { ScalingSchedule, ScheduleFacts, SchedulePlan } from "../model/schedule.ts";
import type { ScalingScheduleSpec, ScalingScheduleStatus } from "../model/schemas/scaling-schedule.ts";
import { selects } from "../policy/schedule/selector.ts";
import { MAX_NAMESPACE_WINDOWS, planSchedule, TOO_MANY_WINDOWS } from "../spec/scaling-schedule.ts";
import type { Logger } from "../telemetry/logger.ts";

export interface RawScalingSchedule extends KubeObject {
  spec: ScalingScheduleSpec;
  status?: ScalingScheduleStatus;
}

/** The schedules of one namespace, sorted into valid and invalid. */
interface Sorted {
  valid: SchedulePlan[];
  invalid: Set<string>;
}

const EMPTY: Sorted = { valid: [], invalid: new Set() };

function toSchedule(raw: RawScalingSchedule, previous: ScalingSchedule | undefined): ScalingSchedule {
  const { metadata, spec, status = {} } = raw;
  const { uid, name, namespace = "", resourceVersion, generation = 0, creationTimestamp = "" } = metadata;
  if (previous?.uid === uid && previous.generation === generation)
    return { ...previous, resourceVersion, status };
  const { plan, problems } = planSchedule(name, spec);
  const problem = problems.filter(isError).slice(0, 5).map(describeProblem).join("; ") || undefined;
  const identity = {
    key: keyOf(metadata),
    uid,
    namespace,
    name,
    createdAtWallMs: Date.parse(creationTimestamp),
  };
  return { ...identity, resourceVersion, generation, status, plan, problem };
}

/** Every ScalingSchedule of the cluster. */
export class Schedules extends Store<RawScalingSchedule, ScalingSchedule> {
  readonly inNamespace = this.index(({ namespace }) => namespace);
  readonly #sorted = new Map<string, Sorted>();
  readonly #edits = new Emitter<[namespace: string]>();
  /** Announces the namespace whose schedules have changed in more than their status. */
  readonly onEdit = this.#edits.on;

  constructor(kube: KubeApi, log: Logger) {
    super({ kube, log, path: pathOf(SCALING_SCHEDULES), keep: toSchedule });
    this.onChange((_, current, previous) => {
      if (current?.uid === previous?.uid && current?.generation === previous?.generation) return;
      const { namespace } = (current ?? previous) as ScalingSchedule;
      this.#sorted.delete(namespace);
      this.#edits.emit(namespace);
    });
  }

  /** The schedule as it counts: one for which its namespace has no room is invalid. */
  judged(key: ObjectKey): ScalingSchedule | undefined {
    const schedule = this.get(key);
    if (!schedule?.plan || !this.#sortedOf(schedule.namespace).invalid.has(schedule.name)) return schedule;
    return { ...schedule, plan: undefined, problem: describeProblem(TOO_MANY_WINDOWS) };
  }

  /** How many windows the namespace's other schedules leave to this one. */
  roomFor(namespace: string, name: string): number {
    const others = this.#sortedOf(namespace).valid.filter((plan) => plan.name !== name);
    return others.reduce((room, { windows }) => room - windows.length, MAX_NAMESPACE_WINDOWS);
  }

  factsFor({ namespace, labels }: Pick<ScaledObject, "namespace" | "labels">): ScheduleFacts {
    const { valid, invalid } = this.#sortedOf(namespace);
    const selecting = valid.filter(({ selector }) => selects(selector, labels));
    return { selecting, invalid };
  }

  #sortedOf(namespace: string): Sorted {
    const all = this.inNamespace(namespace);
    let sorted = all.length === 0 ? EMPTY : this.#sorted.get(namespace);
    if (sorted) return sorted;
    this.#sorted.set(namespace, (sorted = { valid: [], invalid: new Set() }));
    const oldestFirst = all.sort(
      (a, b) => a.createdAtWallMs - b.createdAtWallMs || (a.name < b.name ? -1 : 1),
    );
    let room = MAX_NAMESPACE_WINDOWS;
    for (const { name, plan } of oldestFirst) {
      if (plan && plan.windows.length <= room) {
        sorted.valid.push(plan);
        room -= plan.windows.length;
      } else sorted.invalid.add(name);
    }
    return sorted;
  }
}
