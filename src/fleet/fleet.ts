import { isDeepStrictEqual } from "node:util";
import type { SeenChange } from "../model/count-change.ts";
import type { EarlyFacts } from "../model/early-step.ts";
import { Emitter } from "../model/emitter.ts";
import type { Facts } from "../model/facts.ts";
import type { Hpa } from "../model/hpa.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { Activity, ObjectAssessment } from "../model/reading.ts";
import { isFullyPaused, type ScaledObject } from "../model/scaled-object.ts";
import type { Clock } from "../model/time.ts";
import { isSameWorkload, type Target } from "../model/workload.ts";
import type { ScaledObjects } from "../objects/scaled-objects.ts";
import type { Schedules } from "../objects/schedules.ts";
import type { Scope } from "../objects/scope.ts";
import { asHpaSees } from "../policy/claims/proxy.ts";
import { assessObject } from "../policy/object/assess.ts";
import { asksForMore, wantsEarlySteps } from "../policy/object/early-step.ts";
import { keptMinimum } from "../policy/object/lacked-minimum.ts";
import { isNews, NO_MEMORY, remember, type Fact, type ObjectMemory } from "../policy/object/memory.ts";
import { reasonsFor, type Reasons } from "../policy/object/reasons.ts";
import type { ReadFacts } from "../policy/object/serve.ts";
import { stateOf, type ObjectState, type Stopped } from "../policy/object/state.ts";
import type { Readings } from "../readings/readings.ts";
import { ownerKeyOf, type Hpas } from "../targets/hpas.ts";
import type { ScaleProxies } from "../targets/scale-proxies.ts";
import type { Targets } from "../targets/targets.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { countResult } from "./keda-series.ts";
import type { SharedSteps } from "./shared-steps.ts";

const DEFAULT_POLL_MS = 30_000;
const FEW_TRIGGERS = 4;

/** What every replica knows of the cluster. Decisions read these and make no call. */
export interface Stores {
  objects: ScaledObjects;
  scope: Pick<Scope, "runs" | "observing" | "kedaLive" | "onChange">;
  hpas: Hpas;
  proxies: ScaleProxies;
  schedules: Schedules;
  targets: Targets;
  steps: SharedSteps;
}

export interface Caches extends Stores {
  fleet: Fleet;
}

export interface FleetOptions extends Stores {
  readings: Readings;
  /** Whether early scale-up is on for an object without the annotation. */
  earlyByDefault: boolean;
  metrics: Metrics;
  clock: Clock;
  leading: () => boolean;
}

interface Entry {
  object: ScaledObject;
  /** Undefined while nothing is queried: it is invalid, fully paused or being deleted. */
  plan: Plan | undefined;
  memory: ObjectMemory;
  reviewDue: boolean;
}

/** Each ScaledObject's memory, on every replica, and the listeners that feed it. */
export class Fleet {
  readonly #options: FleetOptions;
  readonly #facts: Facts;
  readonly #entries = new Map<ObjectKey, Entry>();
  readonly #news = new Emitter<[key: ObjectKey, activity: Activity]>();
  /** Announces changes of activity and health, but not of mere values. */
  readonly onNews = this.#news.on;
  readonly #demands = new Emitter<[key: ObjectKey]>();
  /** Announces each reading that asks for more replicas than its workload has. */
  readonly onDemand = this.#demands.on;
  readonly #countChanges = new Emitter<[key: ObjectKey, change: SeenChange]>();
  readonly onCountChange = this.#countChanges.on;

  constructor(options: FleetOptions) {
    const { targets, hpas, schedules, steps, readings, metrics, leading } = (this.#options = options);
    this.#facts = { ...options, fleet: this };
    targets.onChange((key) => this.#onTarget(key));
    targets.onPodsChange((key, before) => this.remember(key, { kind: "pods", before }));
    steps.onStep((key, step) => {
      this.remember(key, { kind: "step", step });
      if (step && !leading()) targets.refresh(key);
    });
    steps.onRead((read, at) => this.remember(read.key, { kind: "read", read, at }));
    steps.onEdit((key, edit) => this.remember(key, { kind: "edit", edit }));
    steps.onMinimum((key, minimum) => this.remember(key, { kind: "minimum", minimum }));
    hpas.onChange((_, current, previous) => {
      const key = ownerKeyOf(current);
      if (!key) return;
      const [spec, before] = [current?.content.spec, previous?.content.spec];
      if (before && !isDeepStrictEqual(spec?.metrics, before.metrics))
        this.remember(key, { kind: "hpaEdited", before });
      const hasNewMinimum = spec?.minReplicas !== before?.minReplicas;
      // The next poll of a kind that is not watched could come several steps later.
      if (
        hasNewMinimum ||
        current?.desiredReplicas !== previous?.desiredReplicas ||
        current?.lastScale !== previous?.lastScale
      )
        targets.refresh(key);
      // A window may open and end between two readings.
      if (hasNewMinimum) this.#review(key);
    });
    // A follower may see the HPA get a window's minimum before it sees the schedule.
    schedules.onEdit((namespace) => {
      for (const [key, { object, plan }] of this.#entries) {
        const minimum = object.namespace === namespace && this.#hpaOf(object)?.content.spec.minReplicas;
        if (plan && minimum && minimum > Math.max(1, plan.minReplicas)) this.#review(key);
      }
    });
    readings.onChange((key, trigger, event) => {
      if (event.kind === "result") countResult(metrics, trigger, event.result, leading());
      // A fallback, a lower bound and the first read after an outage go by the count that the workload has.
      if (event.kind === "result" && (!event.result.ok || event.result.value.lowerBound))
        targets.refresh(key);
      this.#reviewSoon(this.#entries.get(key));
    });
  }

  /** Brings one object's queries in line with its latest state. */
  follow(key: ObjectKey): void {
    const { objects, scope, targets, readings, steps } = this.#options;
    const found = objects.get(key);
    const object = found && scope.runs(found.namespace) ? found : undefined;
    const known = this.#entries.get(key);
    const old = known?.object.uid === object?.uid ? known : undefined;
    const plan = object && !object.deleting && !isFullyPaused(object) ? object.plan : undefined;
    if (!old || !plan) readings.delete(key);
    if (!object) {
      this.#entries.delete(key);
      return targets.untrack(key);
    }
    const memory = old?.memory ?? { ...NO_MEMORY, step: known ? undefined : steps.latest(key) };
    const entry = { object, plan, memory, reviewDue: false };
    this.#entries.set(key, entry);
    targets.track(key, object.namespace, object.target, object.plan?.pollingIntervalMs ?? DEFAULT_POLL_MS);
    if (old && !isSameWorkload(old.object.target, object.target)) this.remember(key, { kind: "retargeted" });
    if (!plan) this.remember(key, { kind: "stopped" });
    if (plan && plan !== old?.plan)
      this.remember(key, { kind: "planned", begins: !old?.plan, hasHpa: this.#hpaOf(object) !== undefined });
    this.#onTarget(key);
  }

  memoryOf(key: ObjectKey): ObjectMemory {
    return this.#entries.get(key)?.memory ?? NO_MEMORY;
  }

  /** Gives the memory with the fact in it. */
  remember(key: ObjectKey, fact: Fact): ObjectMemory {
    const entry = this.#entries.get(key);
    if (!entry) return NO_MEMORY;
    const { steps, leading, clock } = this.#options;
    const { step } = entry.memory;
    const memory = (entry.memory = remember(entry.memory, fact, clock()));
    if (memory.step !== step && fact.kind !== "step" && leading()) void steps.publish(key, memory.step);
    return memory;
  }

  stateOf(object: ScaledObject): ObjectState {
    return stateOf(object, this.#facts, this.memoryOf(object.key).term?.hpa.deletedUid);
  }

  /** What a visit by the leader would find now. Any replica can tell. */
  reasonsOf(object: ScaledObject): Stopped | Reasons {
    const [state, moment] = [this.stateOf(object), this.#options.clock()];
    if (state.state !== "running") return state;
    return reasonsFor(state, remember(this.memoryOf(object.key), { kind: "visit", state }, moment), moment);
  }

  /** Undefined for an object that is invalid, fully paused, being deleted or not ours to run. */
  of(key: ObjectKey): ObjectAssessment | undefined {
    return this.readFacts(key)?.assessment;
  }

  readFacts(key: ObjectKey): ReadFacts | undefined {
    const { object, plan, memory } = this.#entries.get(key) ?? {};
    if (!object || !plan || !memory) return undefined;
    const { readings, schedules, targets, proxies, leading, clock } = this.#options;
    const { now, wallMs } = clock();
    const hpa = this.#hpaOf(object);
    const assessment = assessObject(
      {
        object,
        plan,
        hpa,
        readings: readings.of(key, now),
        schedules: schedules.factsFor(object),
        replicas: memory.replicas ?? 0,
        leading: leading(),
      },
      wallMs,
    );
    return {
      object,
      assessment,
      target: asHpaSees(object, targets.stateOf(key), proxies.get(key)),
      hpa: hpa?.owner === object.name ? hpa : undefined,
      memory,
    };
  }

  earlyFacts(key: ObjectKey): EarlyFacts {
    const { steps, readings, earlyByDefault } = this.#options;
    return { byDefault: earlyByDefault, doubt: steps.doubt, nextReadAt: readings.nextReadAt(key) };
  }

  /** On the leader: keeps the followers told of a minimum that the HPA lacks. */
  tellMinimum(facts: ReadFacts | undefined): void {
    const { steps, leading, clock } = this.#options;
    if (facts && leading()) steps.keepMinimum(facts.object.key, keptMinimum(facts, clock()));
  }

  /** Asks for values queried at `since` or later. */
  refresh(key: ObjectKey, since: number): void {
    this.#options.readings.refresh(key, since);
  }

  /** How many objects still wait for a trigger's first result, or for their target. */
  pendingCount(): number {
    let count = 0;
    for (const key of this.#entries.keys()) {
      const { assessment, target } = this.readFacts(key) ?? {};
      if (
        target?.phase === "pending" ||
        assessment?.triggers.some(({ outcome }) => outcome.kind === "pending")
      )
        count++;
    }
    return count;
  }

  /** Its own or, failing that, one of its name that it may be about to take over. */
  #hpaOf({ key, namespace, hpaName: name }: ScaledObject): Hpa | undefined {
    const { hpas } = this.#options;
    return hpas.ownedBy(key)[0] ?? hpas.get(keyOf({ namespace, name }));
  }

  #onTarget(key: ObjectKey): void {
    const { targets, readings } = this.#options;
    const { object, plan, memory } = this.#entries.get(key) ?? {};
    const state = targets.stateOf(key);
    const replicas = state.phase === "found" ? state.target.replicas : undefined;
    // A target that cannot be read is still the same one. One that comes back after a deletion is not.
    const isKnown = state.phase === "found" || (state.phase === "problem" && state.problem === "missing");
    const hpa = object && this.#hpaOf(object);
    const change = isKnown ? this.remember(key, { kind: "count", replicas, hpa }).changes.at(-1) : undefined;
    if (object && plan) readings.set(key, object.namespace, plan, Boolean(replicas));
    if (change && change !== memory?.changes.at(-1)) this.#countChanges.emit(key, change);
    this.#review(key);
  }

  // The more triggers an object has, the more results are judged together, so that its cost grows no faster than they do.
  #reviewSoon(entry: Entry | undefined): void {
    if (!entry?.plan || entry.reviewDue) return;
    if (entry.plan.triggers.length <= FEW_TRIGGERS) return this.#review(entry.object.key);
    entry.reviewDue = true;
    this.#options.clock.after(entry.plan.triggers.length, () => {
      entry.reviewDue = false;
      this.#review(entry.object.key);
    });
  }

  #review(key: ObjectKey): void {
    const facts = this.readFacts(key);
    if (!facts) return;
    const { object, assessment, hpa } = facts;
    const target: Target | undefined = facts.target.phase === "found" ? facts.target.target : undefined;
    const memory = this.remember(key, { kind: "readings", assessment, target, hpa });
    this.tellMinimum({ ...facts, memory });
    if (isNews(facts.memory, memory)) {
      this.#news.emit(key, assessment.activity);
      // The HPA's status shows no trip to zero, and a count from before one would pass for a rise.
      if (assessment.activity === "active" && !this.#options.leading()) this.#options.targets.refresh(key);
    }
    if (
      asksForMore(memory, hpa, this.#options.clock.now()) &&
      wantsEarlySteps(object, this.#options.earlyByDefault)
    )
      this.#demands.emit(key);
  }
}
