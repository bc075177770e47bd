// Plays upbeat's parts and the HPA controller against each other. Every decision is policy's.

import type { StepRecord } from "../model/early-step.ts";
import type { Assessment } from "../model/reading.ts";
import type { ScheduleFacts } from "../model/schedule.ts";
import { splitApiVersion, type Kind, type Target } from "../model/workload.ts";
import type { ActivityRecord } from "../policy/object/cooldown.ts";
import { afterAsking, afterCount, afterRead, floorMet, newHistory } from "../policy/count-history.ts";
import { aimOf, earlyStep } from "../policy/object/early-step.ts";
import { decide, type Running } from "../policy/object/state.ts";
import { longestPeriodMs, windowsOf } from "../policy/hpa/step.ts";
import { metricsOf } from "../policy/hpa/metrics.ts";
import { blindMsAt, observe, UNOBSERVED } from "../policy/observation.ts";
import { DESCENT_CHECK_MS } from "../policy/object/replicas.ts";
import { boundsAt } from "../policy/schedule/bounds.ts";
import { serveMetric } from "../policy/object/serve.ts";
import { readyAt } from "./course.ts";
import { BUSY_INTERVAL_MS, Feed } from "./feed.ts";
import { HpaController } from "./hpa-controller.ts";
import { askedAt, assessed, followsClock, resourceProposal } from "./load.ts";
import { isQueried, tracksOf, type Track } from "./tracks.ts";
import type { Change, Course, Scenario } from "./types.ts";

export function simulate(scenario: Scenario): Course {
  const simulation = new Simulation(scenario);
  simulation.run();
  return { initial: simulation.initial, changes: simulation.changes };
}

/** As if the first readings had held for long. */
function settledCount(scenario: Scenario, tracks: readonly Track[], { activity }: Assessment): number {
  const { plan, schedules, span } = scenario;
  const { minReplicas, maxReplicas, minBy } = boundsAt(plan, schedules, span.from);
  const { idleReplicas = minReplicas > 0 ? undefined : 0 } = plan;
  if (activity === "idle" && idleReplicas !== undefined && !minBy) return idleReplicas;
  const floor = Math.max(1, minReplicas);
  return Math.min(maxReplicas, Math.max(floor, askedAt(scenario, tracks, floor, span.from) || 0));
}

class Simulation implements Course {
  readonly initial: number;
  readonly changes: Change[] = [];
  readonly #scenario: Scenario;
  readonly #tracks: readonly Track[];
  readonly #feeds: readonly Feed[];
  readonly #controller: HpaController;
  readonly #followsClock: boolean;
  readonly #kind: Kind;
  readonly #schedules: ScheduleFacts;
  #now: number;
  #replicas: number;
  #assessment: Assessment;
  #observation = UNOBSERVED;
  #activity: ActivityRecord | undefined;
  #history = newHistory(-Infinity);
  #step: StepRecord | undefined;
  #asked = 0;
  #revisitAt = -Infinity;
  #idleFrom = Infinity;
  #boundsChangeAt = Infinity;
  /** Whether the HPA read at its last sync, so that its next read is expected. */
  #isRead = false;
  #steady = { since: -Infinity, until: -Infinity };

  constructor(scenario: Scenario) {
    const { plan, span, settings } = (this.#scenario = scenario);
    const { apiVersion, kind } = plan.target;
    const traits = { resource: kind, namespaced: true, hasScale: true, declaresSelector: true };
    this.#kind = { ...splitApiVersion(apiVersion), kind, ...traits };
    this.#schedules = { selecting: scenario.schedules, invalid: new Set() };
    this.#now = span.from;
    this.#tracks = tracksOf(scenario);
    this.#feeds = this.#tracks.filter(isQueried).map((track) => new Feed(track, scenario));
    this.#controller = new HpaController(scenario);
    this.#followsClock = followsClock(scenario);
    this.#assessment = this.#assess();
    this.#replicas = this.initial =
      settings.replicas ?? settledCount(scenario, this.#tracks, this.#assessment);
  }

  run(): void {
    this.#review();
    for (;;) {
      const { nextSyncAt } = this.#controller;
      const nextReadAt = this.#replicas > 0 ? nextSyncAt : undefined;
      const waiting = this.#isWaiting();
      let dueAt = Infinity;
      for (const feed of this.#feeds) dueAt = Math.min(dueAt, feed.dueAt(nextReadAt, waiting));
      const now = (this.#now = Math.max(this.#now, Math.min(dueAt, this.#revisitAt, nextSyncAt)));
      if (now >= this.#scenario.span.to) return;
      if (dueAt <= now) {
        for (const feed of this.#feeds) if (feed.dueAt(nextReadAt, waiting) <= now) feed.query(now);
        this.#review();
      } else if (this.#revisitAt <= now) this.#reconcile();
      else this.#sync();
    }
  }

  #assess(): Assessment {
    const readings = this.#feeds.map(({ reading }) => reading);
    return assessed(this.#scenario, readings, this.#now);
  }

  #target(): Target {
    const { object, settings } = this.#scenario;
    const replicas = this.#replicas;
    const readyReplicas = readyAt(this, this.changes.length, settings.startupMs, this.#now);
    const {
      namespace,
      target: { name },
    } = object;
    return { kind: this.#kind, namespace, name, replicas, currentReplicas: replicas, readyReplicas };
  }

  /** Takes in new readings. */
  #review(): void {
    const { plan } = this.#scenario;
    const { activity } = this.#assessment;
    const assessment = (this.#assessment = this.#assess());
    this.#observation = observe(this.#observation, assessment, this.#now);
    this.#history = afterAsking(this.#history, plan, this.#asked, this.#now);
    this.#asked = aimOf(metricsOf(plan, assessment), this.#replicas, plan.behavior)?.replicas ?? 0;
    if (activity !== assessment.activity || this.#isWaiting()) this.#reconcile();
  }

  #asksForMore(): boolean {
    const most = this.#controller.hpa?.content.spec.maxReplicas ?? 0;
    return this.#replicas > 0 && Math.min(this.#asked, most) > this.#replicas;
  }

  /** Whether the next reading may bring a step, even if its activity is the same. */
  #isWaiting(): boolean {
    return this.#idleFrom <= this.#now || this.#asksForMore();
  }

  #reconcile(): void {
    const { object, plan, span } = this.#scenario;
    const now = this.#now;
    const { triggers, composite, activity, askedAt } = this.#assessment;
    const { lastActiveAt } = this.#observation;
    const blindMs = blindMsAt(this.#observation, now);
    const reading = { triggers, composite, activity, askedAt, plannedAt: span.from, lastActiveAt, blindMs };
    const runnable = {
      state: "running",
      plan,
      target: this.#target(),
      reading,
      schedules: this.#schedules,
    } as const;
    const running = decide(object, runnable, this.#controller.hpa, this.#activity, { now, wallMs: now });
    const { write, idleFrom = Infinity, awaitsDescent } = running.decision;
    this.#activity = running.record;
    this.#idleFrom = idleFrom;
    running.hpa = this.#controller.apply(running);
    this.#boundsChangeAt = running.scheduled?.bounds.changesAt ?? Infinity;
    const checkAt = awaitsDescent ? now + DESCENT_CHECK_MS : Infinity;
    this.#revisitAt = Math.min(idleFrom > now ? idleFrom : checkAt, this.#boundsChangeAt);
    if (idleFrom <= now) for (const feed of this.#feeds) feed.refresh(idleFrom);
    if (write) this.#scale(write.replicas, write.cause);
    else if (this.#asksForMore()) this.#stepEarly(running);
  }

  #stepEarly(running: Running): void {
    const { object, settings } = this.#scenario;
    const { watchedSince, lows, asks, syncAt } = this.#history;
    const nextReadAt = this.#isRead ? this.#controller.nextSyncAt : undefined;
    const { earlyByDefault: byDefault } = settings;
    const facts = {
      watchedSince,
      lows,
      asks,
      syncAt,
      byDefault,
      doubt: undefined,
      record: this.#step,
      nextReadAt,
    };
    const step = earlyStep(object, running, facts, this.#now);
    if (step?.kind === "left") this.#revisitAt = Math.min(this.#revisitAt, step.retryAt ?? Infinity);
    if (step?.kind !== "step") return;
    this.#step = step.record;
    this.#scale(step.replicas, "early");
  }

  #sync(): void {
    const [now, current] = [this.#now, this.#replicas];
    this.#isRead = current > 0;
    const replicas = this.#controller.sync(current, this.#isRead ? this.#readAll() : [], now);
    if (replicas !== current) this.#scale(replicas, "hpa");
    else if (!this.#followsClock) this.#skipRest();
  }

  #readAll(): (number | undefined)[] {
    const { plan } = this.#scenario;
    const { hpa } = this.#controller;
    const now = this.#now;
    const assessment = this.#followsClock ? this.#assess() : this.#assessment;
    const target = { phase: "found", target: this.#target() } as const;
    const proposals: (number | undefined)[] = [];
    for (const { external } of hpa?.content.spec.metrics ?? []) {
      if (!external) continue;
      const facts = { plan, assessment, target, hpa, record: this.#step };
      const { proposal } = serveMetric(external.metric.name, true, facts, { now, wallMs: now });
      this.#history = afterRead(this.#history, proposal, this.#replicas, now);
      this.#step = floorMet(this.#step, proposal, now) ?? this.#step;
      proposals.push(proposal);
    }
    for (const track of this.#tracks)
      if (!isQueried(track)) proposals.push(resourceProposal(track, this.#scenario, this.#replicas, now));
    return proposals;
  }

  #scale(to: number, cause: Change["cause"]): void {
    const [at, from] = [this.#now, this.#replicas];
    this.changes.push({ at, from, to, cause });
    this.#history = afterCount(this.#history, from, to, at);
    this.#replicas = to;
    this.#revisitAt = at;
  }

  /**
   * Once the values and the count have outlasted every wait, nothing changes until a value or a bound does. Time resumes
   * as long before that, which fills the windows again.
   */
  #skipRest(): void {
    const now = this.#now;
    if (now >= this.#steady.until) {
      let until = Math.min(this.#scenario.span.to, this.#boundsChangeAt);
      for (const track of this.#tracks) until = Math.min(until, track.steadyUntil(now));
      this.#steady = { since: now, until };
      return;
    }
    const { hpaPeriodMs } = this.#scenario.settings;
    const waitMs = this.#longestWaitMs();
    if (now - Math.max(this.#steady.since, this.changes.at(-1)?.at ?? -Infinity) < waitMs) return;
    const syncs = Math.floor(
      (Math.min(this.#steady.until, this.#revisitAt, this.#idleFrom) - waitMs - now) / hpaPeriodMs,
    );
    if (syncs < 2) return;
    const resumeAt = (this.#controller.nextSyncAt = now + syncs * hpaPeriodMs);
    for (const feed of this.#feeds) feed.skipTo(resumeAt, this.#replicas > 0);
    this.#now = resumeAt;
  }

  #longestWaitMs(): number {
    const { plan, settings } = this.#scenario;
    const behavior = this.#controller.hpa?.content.spec.behavior;
    const { upMs, downMs } = windowsOf(behavior, settings.downWindowMs);
    const periodsMs = longestPeriodMs(behavior?.scaleUp) + longestPeriodMs(behavior?.scaleDown);
    const failuresMs = ((plan.fallback?.failureThreshold ?? 0) + 2) * BUSY_INTERVAL_MS;
    const roundsMs = 2 * (settings.hpaPeriodMs + plan.pollingIntervalMs);
    return upMs + downMs + periodsMs + failuresMs + roundsMs + settings.startupMs;
  }
}
