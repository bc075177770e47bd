import type { EarlyFacts } from "../model/early-step.ts";
import { Emitter } from "../model/emitter.ts";
import { isHpaController, isKnownHpaController, type MetricRead, type Served } from "../model/metric-read.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { Activity, Assessment, ObjectReading } from "../model/reading.ts";
import { isFullyPaused, type ScaledObject } from "../model/scaled-object.ts";
import type { Clock, Moment } from "../model/time.ts";
import type { ScaledObjects } from "../objects/scaled-objects.ts";
import type { Scope } from "../objects/scope.ts";
import { assess, judgeTrigger } from "../policy/object/assess.ts";
import { wantsEarlySteps } from "../policy/object/early-step.ts";
import { windowsOf } from "../policy/hpa/step.ts";
import { blindMsAt } from "../policy/observation.ts";
import { strayHpa } from "../policy/claims/refusals.ts";
import { serveMetric, type Answer, type ReadFacts } from "../policy/object/serve.ts";
import { askedBy } from "../policy/trail.ts";
import type { Readings } from "../readings/readings.ts";
import type { Hpas } from "../targets/hpas.ts";
import type { Targets } from "../targets/targets.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { countResult } from "./keda-series.ts";
import { Member } from "./member.ts";
import type { StepRecords } from "./step-records.ts";
import { Trails } from "./trails.ts";
import type { FleetView } from "./view.ts";

const DEFAULT_POLL_MS = 30_000;
const FEW_TRIGGERS = 4;

export interface FleetOptions {
  objects: Pick<ScaledObjects, "get">;
  scope: Pick<Scope, "runs">;
  targets: Targets;
  hpas: Pick<Hpas, "get" | "ownedBy">;
  readings: Readings;
  steps: StepRecords;
  /** Whether early scale-up is on for an object without the annotation. */
  earlyByDefault: boolean;
  metrics: Metrics;
  clock: Clock;
  leading: () => boolean;
}

/** Joins each ScaledObject to its readings and its target, on every replica, and answers reads from that. */
export class Fleet implements FleetView {
  readonly #options: FleetOptions;
  readonly #members = new Map<ObjectKey, Member>();
  readonly #changes = new Emitter<[key: ObjectKey, activity: Activity]>();
  readonly onChange = this.#changes.on;
  readonly #demands = new Emitter<[key: ObjectKey]>();
  readonly onDemand = this.#demands.on;
  readonly trails = new Trails();
  #controllerSeen = false;

  constructor(options: FleetOptions) {
    this.#options = options;
    options.targets.onChange((key) => this.#query(this.#members.get(key)));
    options.targets.onChange((key) =>
      this.trails.sawTarget(key, options.targets.stateOf(key), options.clock().now),
    );
    options.targets.onPodsChange((key, replicas) => {
      const member = this.#members.get(key);
      if (member) member.podsBefore = { at: options.clock().now, replicas };
    });
    options.steps.onRead((read, at) => this.trails.sawRead(read.key, read, at));
    options.steps.onRead(({ key, proposal }, at) => this.#members.get(key)?.sawRead(proposal, at));
    options.readings.onChange((key, trigger, event) => {
      if (event.kind === "result") countResult(options.metrics, trigger, event.result, options.leading());
      // A fallback, and the first read after an outage, go by the count that the workload has.
      if (event.kind === "result" && !event.result.ok) options.targets.refresh(key);
      this.#reviewSoon(this.#members.get(key));
    });
  }

  /** Brings one object's queries in line with its latest state. */
  follow(key: ObjectKey): void {
    const { objects, scope, targets, hpas, readings, clock } = this.#options;
    const found = objects.get(key);
    const object = found && scope.runs(found.namespace) ? found : undefined;
    if (object)
      targets.track(key, object.namespace, object.target, object.plan?.pollingIntervalMs ?? DEFAULT_POLL_MS);
    else targets.untrack(key);
    this.trails.follow(key, object);
    this.trails.sawTarget(key, targets.stateOf(key), clock().now);

    const plan = object && !object.deleting && !isFullyPaused(object) ? object.plan : undefined;
    if (!plan || this.#members.get(key)?.object.uid !== object?.uid) {
      readings.delete(key);
      this.#members.delete(key);
    }
    if (!object || !plan) return;
    const { now } = clock();
    // One of its name may be about to be taken over.
    const hpa =
      hpas.ownedBy(key)[0] ?? hpas.get(keyOf({ namespace: object.namespace, name: object.hpaName }));
    const member = this.#members.get(key) ?? new Member(object, plan, hpa !== undefined, now);
    this.#members.set(key, member);
    member.update(object, plan, now);
    this.#query(member);
    this.#review(member);
  }

  /** How many objects still wait for a trigger's first result. */
  pendingCount(): number {
    let count = 0;
    for (const [, { triggers }] of this.all())
      if (triggers.some(({ outcome }) => outcome.kind === "pending")) count++;
    return count;
  }

  *all(): Iterable<[Member, Assessment]> {
    for (const member of this.#members.values()) yield [member, this.#assess(member, this.#options.clock())];
  }

  of(key: ObjectKey): ObjectReading | undefined {
    const member = this.#members.get(key);
    if (!member) return undefined;
    const { plannedAt, observation } = member;
    const moment = this.#options.clock();
    return {
      ...this.#assess(member, moment),
      plannedAt,
      lastActiveAt: observation.lastActiveAt,
      blindMs: blindMsAt(observation, moment.now),
    };
  }

  awaitFresh(key: ObjectKey, since: number): void {
    Object.assign(this.#members.get(key) ?? {}, { awaitedSince: since });
    this.#options.readings.refresh(key, since);
  }

  read({ namespace, metric, objectName, reader }: MetricRead): Served {
    if (objectName === undefined) {
      return {
        kind: "unknown",
        message: "the label selector names no ScaledObject; add scaledobject.keda.sh/name=NAME",
      };
    }
    const key = `${namespace}/${objectName}`;
    const member = this.#members.get(key);
    const served = member
      ? this.#serve(member, metric, reader)
      : whyNotServed(this.#options.objects.get(key), this.#options.scope);
    return served.kind === "values"
      ? served
      : { kind: served.kind, message: `ScaledObject ${key}: ${served.message}` };
  }

  earlyFacts(key: ObjectKey): EarlyFacts | undefined {
    const { steps, readings, earlyByDefault: byDefault } = this.#options;
    const history = this.#members.get(key)?.history;
    return (
      history && {
        ...history,
        byDefault,
        doubt: steps.doubt,
        record: steps.get(key),
        nextReadAt: readings.nextReadAt(key),
      }
    );
  }

  answerForHpa(key: ObjectKey, metric: string): Answer | undefined {
    const member = this.#members.get(key);
    const moment = this.#options.clock();
    return member && serveMetric(metric, true, this.#readFacts(member, moment), moment);
  }

  #serve(member: Member, metric: string, reader: string): Served {
    const { hpas, readings, steps, clock } = this.#options;
    const { object, plan } = member;
    const { key } = object;
    // The triggers are meant for the new target, and could shrink the old one.
    const stray = strayHpa(object, hpas);
    if (stray)
      return {
        kind: "unavailable",
        message: `its target has changed, and the HPA ${stray.name} still scales the old one`,
      };

    const moment = clock();
    const facts = this.#readFacts(member, moment);
    const toHpa = this.#mayBeHpa(reader);
    const { served, proposal, value } = serveMetric(metric, toHpa, facts, moment);
    if (served.kind === "unknown" || !toHpa) return served;
    if (isKnownHpaController(reader)) steps.noteRead({ key, metric, value, proposal }, moment.now);
    // A trigger's first metric stands for it: a rate-limited HPA reads them well apart, and each would look like a round.
    const trigger = facts.assessment.triggers.find(
      ({ metrics }) => metrics?.[0]?.name.toLowerCase() === metric.toLowerCase(),
    );
    if (plan.modifiers || trigger) readings.noteRead(key, trigger?.plan.index, moment.now);
    return served;
  }

  #readFacts(member: Member, moment: Moment): ReadFacts {
    const { targets, hpas, steps } = this.#options;
    const {
      object: { key },
      plan,
    } = member;
    return {
      plan,
      assessment: this.#assess(member, moment),
      target: targets.stateOf(key),
      hpa: hpas.ownedBy(key)[0],
      record: steps.get(key),
      podsBefore: member.podsBefore,
    };
  }

  // Some clusters run the HPA controller under a name of their own, so until a known one reads, anyone counts.
  #mayBeHpa(reader: string): boolean {
    if (!isHpaController(reader)) return !this.#controllerSeen;
    return (this.#controllerSeen = true);
  }

  #query(member: Member | undefined): void {
    if (!member) return;
    const { key, namespace } = member.object;
    const state = this.#options.targets.stateOf(key);
    const replicas = state.phase === "found" ? state.target.replicas : undefined;
    member.sawCount(replicas, this.#options.clock().now);
    this.#options.readings.set(key, namespace, member.plan, Boolean(replicas));
  }

  #assess({ object, plan }: Member, { now, wallMs }: Moment): Assessment {
    const { readings, hpas, leading } = this.#options;
    const [hpa] = hpas.ownedBy(object.key);
    const triggers = readings
      .of(object.key, now)
      .map((reading) => judgeTrigger(reading, plan, object.status, leading(), hpa));
    return assess(plan, triggers, object.intent.forceActivation, wallMs);
  }

  // The more triggers an object has, the more results are judged together, so that its cost grows no faster than they do.
  #reviewSoon(member: Member | undefined): void {
    if (!member || member.reviewDue) return;
    if (member.plan.triggers.length <= FEW_TRIGGERS) return this.#review(member);
    member.reviewDue = true;
    setTimeout(() => {
      member.reviewDue = false;
      if (this.#members.get(member.object.key) === member) this.#review(member);
    }, member.plan.triggers.length);
  }

  #review(member: Member): void {
    const { hpas, targets, clock, earlyByDefault } = this.#options;
    const { object } = member;
    const moment = clock();
    const assessment = this.#assess(member, moment);
    if (member.sawAssessment(assessment, moment.now)) this.#changes.emit(object.key, assessment.activity);
    const asksForMore = member.sawDemand(assessment, hpas.ownedBy(object.key)[0], moment.now);
    if (asksForMore && wantsEarlySteps(object, earlyByDefault)) this.#demands.emit(object.key);
    const { upMs, downMs } = windowsOf(member.plan.behavior);
    const asked = askedBy(member.plan, assessment, targets.stateOf(object.key));
    this.trails.sawAsk(object.key, asked, Math.max(upMs, downMs), moment.now);
  }
}

function whyNotServed(object: ScaledObject | undefined, scope: FleetOptions["scope"]): Served {
  if (!object) return { kind: "unknown", message: "it does not exist" };
  if (!scope.runs(object.namespace))
    return { kind: "unknown", message: "--watch-namespace leaves its namespace out" };
  const stopped = object.deleting
    ? "it is being deleted"
    : isFullyPaused(object)
      ? "it is paused"
      : object.problem;
  return { kind: "unavailable", message: stopped ?? "upbeat is starting" };
}
