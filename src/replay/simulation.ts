// Plays `remember` and `decide` against the HPA controller, as a replica that leads from the start.

import { LONGEST_RETRY_WAIT_MS } from "../collector/schedule.ts";
import type { Facts } from "../model/facts.ts";
import { canRest, restingCount } from "../model/plan.ts";
import type { ObjectAssessment } from "../model/reading.ts";
import type { Moment } from "../model/time.ts";
import { splitApiVersion, type Kind, type Target } from "../model/workload.ts";
import { longestPeriodMs, windowsOf } from "../policy/hpa/step.ts";
import { decide } from "../policy/object/decide.ts";
import { asksOf } from "../policy/object/demand.ts";
import { asksForMore, wantsEarlySteps } from "../policy/object/early-step.ts";
import { isNews, NO_MEMORY, remember, type Fact, type ObjectMemory } from "../policy/object/memory.ts";
import { serveMetric } from "../policy/object/serve.ts";
import type { Running } from "../policy/object/state.ts";
import type { Write } from "../policy/object/writes.ts";
import { readyAt } from "./course.ts";
import { Feed } from "./feed.ts";
import { HpaController } from "./hpa-controller.ts";
import { liveWindows } from "./live-windows.ts";
import { assessed, followsClock, resourceProposal, steadyAt } from "./load.ts";
import { isQueried, tracksOf, type Track } from "./tracks.ts";
import type { Change, Course, Scenario } from "./types.ts";

const NO_STATUS = { withStatus: false };
const [nothing, none] = [(): undefined => undefined, (): never[] => []];

export function simulate(scenario: Scenario): Course {
  const simulation = new Simulation(scenario);
  simulation.run();
  return { initial: simulation.initial, changes: simulation.changes };
}

/** As if the first readings had held for long. */
function settledCount(scenario: Scenario, tracks: readonly Track[], assessment: ObjectAssessment): number {
  const { plan, activity } = assessment;
  if (activity === "idle" && canRest(plan)) return restingCount(plan);
  const floor = Math.max(1, plan.minReplicas);
  const asked = [
    ...asksOf({ assessment, hpa: undefined }, steadyAt(floor)).map(({ replicas }) => replicas),
    ...tracks.map((track) => resourceProposal(track, scenario, floor, scenario.span.from)),
  ];
  return Math.min(plan.maxReplicas, Math.max(floor, ...asked.map((replicas) => replicas ?? 0)));
}

class Simulation implements Course {
  readonly initial: number;
  readonly changes: Change[] = [];
  readonly #scenario: Scenario;
  readonly #tracks: readonly Track[];
  readonly #feeds: readonly Feed[];
  readonly #controller: HpaController;
  readonly #followsClock: boolean;
  readonly #stepsEarly: boolean;
  readonly #kind: Kind;
  readonly #facts: Facts;
  #now: number;
  #replicas = 0;
  #assessment: ObjectAssessment;
  #memory = NO_MEMORY;
  #revisitAt = -Infinity;
  #idleFrom = Infinity;
  #boundsChangeAt = Infinity;
  #live: ReturnType<typeof liveWindows> = { schedules: [], until: -Infinity };
  /** Whether the HPA read at its last sync, so that its next read is expected. */
  #isRead = false;
  #steady = { since: -Infinity, until: -Infinity };

  constructor(scenario: Scenario) {
    const { plan, span, settings } = (this.#scenario = scenario);
    const { apiVersion, kind } = plan.target;
    const traits = { resource: kind, namespaced: true, hasScale: true, declaresSelector: true };
    this.#kind = { ...splitApiVersion(apiVersion), kind, ...traits };
    this.#now = span.from;
    this.#tracks = tracksOf(scenario);
    this.#feeds = this.#tracks.filter(isQueried).map((track) => new Feed(track, scenario));
    this.#controller = new HpaController(scenario);
    this.#stepsEarly = wantsEarlySteps(scenario.object, settings.earlyByDefault);
    this.#followsClock = followsClock(scenario);
    this.#assessment = this.#assess();
    this.#replicas = this.initial =
      settings.replicas ?? settledCount(scenario, this.#tracks, this.#assessment);
    // The object is alone in its cluster.
    this.#facts = {
      objects: { get: nothing, targeting: none, targetingAnywhere: none },
      hpas: { get: nothing, targeting: none, ownedBy: none },
      proxies: { get: nothing },
      targets: { stateOf: () => ({ phase: "found", target: this.#target() }) },
      scope: { runs: () => true },
      fleet: {
        of: () => this.#assessment,
        earlyFacts: () => ({
          byDefault: settings.earlyByDefault,
          doubt: undefined,
          nextReadAt: this.#isRead ? this.#controller.nextSyncAt : undefined,
        }),
      },
    };
  }

  run(): void {
    this.#remember({ kind: "planned", begins: true, hasHpa: false });
    this.#remember({ kind: "count", replicas: this.#replicas, hpa: undefined });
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
      } else if (this.#revisitAt <= now) {
        this.#assessment = this.#assess();
        this.#visit();
      } else this.#sync();
    }
  }

  get #moment(): Moment {
    return { now: this.#now, wallMs: this.#now };
  }

  #remember(fact: Fact): ObjectMemory {
    return (this.#memory = remember(this.#memory, fact, this.#moment));
  }

  #assess(): ObjectAssessment {
    if (this.#now >= this.#live.until) this.#live = liveWindows(this.#scenario.schedules, this.#now);
    const readings = this.#feeds.map(({ reading }) => reading);
    return assessed(this.#scenario, readings, this.#now, {
      replicas: this.#replicas,
      hpa: this.#controller.hpa,
      schedules: this.#live.schedules,
    });
  }

  #target(): Target {
    const { object, settings } = this.#scenario;
    const replicas = this.#replicas;
    const readyReplicas = readyAt(this, this.changes.length, settings.startupMs, this.#now);
    return {
      kind: this.#kind,
      namespace: object.namespace,
      name: object.target.name,
      replicas,
      currentReplicas: replicas,
      readyReplicas,
    };
  }

  /** Takes in new readings. */
  #review(): void {
    const before = this.#memory;
    const assessment = (this.#assessment = this.#assess());
    const after = this.#remember({
      kind: "readings",
      assessment,
      target: this.#target(),
      hpa: this.#controller.hpa,
    });
    if (isNews(before, after) || this.#isWaiting()) this.#visit();
  }

  /** Whether the next reading may bring a step, even if its activity is the same. */
  #isWaiting(): boolean {
    return (
      this.#idleFrom <= this.#now ||
      (this.#stepsEarly && asksForMore(this.#memory, this.#controller.hpa, this.#now))
    );
  }

  #visit(): void {
    const [assessment, { hpa }] = [this.#assessment, this.#controller];
    const { object } = this.#scenario;
    const state: Running = {
      state: "running",
      object,
      facts: this.#facts,
      plan: assessment.plan,
      target: this.#target(),
      assessment,
      hpa,
      ownHpas: [],
    };
    const { writes, nextVisit, reasons } = decide(
      state,
      this.#remember({ kind: "visit", state }),
      this.#moment,
      NO_STATUS,
    );
    this.#idleFrom = reasons?.count.idleFrom ?? Infinity;
    this.#boundsChangeAt = this.#live.until;
    this.#revisitAt = Math.min(nextVisit?.at ?? Infinity, this.#boundsChangeAt);
    for (const list of writes) for (const write of list) this.#carryOut(write);
  }

  #carryOut(write: Write): void {
    if (write.kind === "hpa") {
      this.#controller.store(write.content);
      this.#revisitAt = this.#now;
    }
    if (write.kind === "refresh") for (const feed of this.#feeds) feed.refresh(write.since);
    if (write.kind === "count") {
      if (write.step) this.#remember({ kind: "step", step: write.step });
      this.#scale(write.replicas, write.cause as Change["cause"]);
    }
    this.#remember({ kind: "wrote", write, result: { ok: true } });
  }

  #sync(): void {
    const [now, current] = [this.#now, this.#replicas];
    this.#isRead = current > 0;
    const replicas = this.#controller.sync(current, this.#isRead ? this.#readAll() : [], now);
    if (replicas !== current) this.#scale(replicas, "hpa");
    else if (!this.#followsClock) this.#skipRest();
  }

  #readAll(): (number | undefined)[] {
    const { object } = this.#scenario;
    const { hpa } = this.#controller;
    const assessment = this.#followsClock ? this.#assess() : this.#assessment;
    const target = { phase: "found", target: this.#target() } as const;
    const proposals: (number | undefined)[] = [];
    for (const { external } of hpa?.content.spec.metrics ?? []) {
      if (!external) continue;
      const metric = external.metric.name;
      const { value, proposal } = serveMetric(
        metric,
        true,
        { object, assessment, target, hpa, memory: this.#memory },
        this.#moment,
      );
      this.#remember({ kind: "read", read: { metric, value, proposal }, at: this.#now });
      proposals.push(proposal);
    }
    for (const track of this.#tracks)
      if (!isQueried(track))
        proposals.push(resourceProposal(track, this.#scenario, this.#replicas, this.#now));
    return proposals;
  }

  #scale(to: number, cause: Change["cause"]): void {
    this.changes.push({ at: this.#now, from: this.#replicas, to, cause });
    const { hpa } = this.#controller;
    this.#remember({ kind: "count", replicas: (this.#replicas = to), hpa });
    if (hpa && cause === "hpa") hpa.lastScale = { wallMs: this.#now, to };
    // After most steps of the HPA there is nothing to decide, and a visit costs as much as three syncs.
    const { scaleInPaused, scaleOutPaused } = this.#scenario.object.intent;
    const isRoutine =
      cause === "hpa" && this.#assessment.activity === "active" && !scaleInPaused && !scaleOutPaused;
    if (!isRoutine || this.#isWaiting()) this.#revisitAt = this.#now;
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
    const failuresMs = ((plan.fallback?.failureThreshold ?? 0) + 2) * LONGEST_RETRY_WAIT_MS;
    const roundsMs = 2 * (settings.hpaPeriodMs + plan.pollingIntervalMs);
    return upMs + downMs + periodsMs + failuresMs + roundsMs + settings.startupMs;
  }
}
