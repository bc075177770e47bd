// The writes for an object that runs.

import type { Hpa } from "../../model/hpa.ts";
import { figure } from "../../model/text.ts";
import type { Moment } from "../../model/time.ts";
import { needsProxy } from "../../model/workload.ts";
import { proxyMove } from "../claims/proxy.ts";
import { readingEvents } from "../events.ts";
import { sameHpa } from "../hpa/manifest.ts";
import { metricsOf, outOfStep } from "../hpa/metrics.ts";
import { CLOCK_CHECK_MS, describeSource } from "../schedule/bounds.ts";
import { cooldownMsOf, lastActiveTime, RESTAMP_AFTER_MS, stampedAt } from "./cooldown.ts";
import { wantedHpa, type Reasons } from "./reasons.ts";
import { WRITE_CAUSES } from "./replicas.ts";
import { statusWrites } from "./status.ts";
import { reasonsOf, type Term } from "./term.ts";
import { describeValues } from "./words.ts";
import { AT_ONCE, type CountWrite, type Decision, type NextVisit, type Write } from "./writes.ts";

/** A first status, and an HPA's new metrics, wait this long for the first reading. */
const FIRST_READING_MS = 1500;
/** Objects that woke together are not all stamped again in the same second. */
const RESTAMP_SPREAD_MS = 300_000;
/** A change of values alone draws no visit, so one that waits for the HPA's descent looks again this often. */
const DESCENT_CHECK_MS = 30_000;

const LIMITS = {
  bounds: "maxReplicaCount",
  stabilization: "the scale-up window",
  policy: "the limit on one step",
};

export function decideRunning(reasons: Reasons, term: Term, moment: Moment, withStatus: boolean): Decision {
  const {
    object,
    plan,
    assessment,
    hpa: live,
    memory,
    count: { idleFrom = Infinity },
  } = reasons;
  const { now } = moment;
  const wanted = countWrite(reasons);
  const isTimed = wanted?.cause === "schedule";

  // From Kubernetes 1.37 a new or edited HPA reads at once, and a read that fails costs it a whole period.
  const firstReadingAt = Math.max(term.firstVisitAt, memory.plannedAt) + FIRST_READING_MS;
  const awaitsReading =
    now < firstReadingAt && assessment.triggers.some(({ outcome }) => outcome.kind === "pending");
  const hpaWaits =
    awaitsReading &&
    !isTimed &&
    (!live || outOfStep(metricsOf(plan, assessment), live.content.spec) !== undefined);
  const statusWaits = !wanted && (hpaWaits || (awaitsReading && !object.status.conditions));
  const hpa = hpaWaits ? [] : hpaWrites(reasons, term);
  const hpaFailure = hpa.map(({ kind }) => term.failures[kind]).find(Boolean);
  const hpaProblem = hpaFailure?.refused ? `cannot write the HPA: ${hpaFailure.message}` : undefined;
  const status = withStatus && !statusWaits ? runningStatus(reasons, term, hpa, hpaProblem, moment) : [];
  const upkeep = hpaProblem ? [hpa, status] : [[...hpa, ...status]];

  const count = wanted && hpa.length > 0 ? underLiveHpa(wanted, live, hpaFailure !== undefined) : wanted;
  // A window's count goes first. Its status waits behind the counts of the other objects that the window selects.
  if (isTimed)
    return {
      writes: [count ? [count] : [], ...(hpaFailure || term.failures.count ? upkeep : [hpa])],
      nextVisit: AT_ONCE,
    };

  const proxy = wanted ? [] : proxyWrites(reasons);
  // An early step rests on the HPA as it is stored, and on a count that no other write is about to outdate.
  const raise = wanted ? count : hpa.length + proxy.length > 0 ? undefined : earlyWrite(reasons);
  const events = readingEvents(assessment);
  const writes: Write[][] = [
    proxy,
    // The status has its stamp before the wake, so that a new leader cannot find the workload awake without one.
    ...upkeep,
    reasonsOf(events) === term.reported ? [] : [{ kind: "report", events }],
    raise ? [raise] : [],
    idleFrom <= now ? [{ kind: "refresh", since: idleFrom }] : [],
  ];
  // While the HPA cannot be written, the retries bring the next visit.
  if (wanted || hpaProblem || reasons.early?.kind === "step" || reasons.activity !== assessment.activity)
    return { writes, nextVisit: hpaWaits && !wanted ? { at: firstReadingAt, urgent: false } : AT_ONCE };
  return {
    writes,
    nextVisit:
      hpaWaits || statusWaits
        ? { at: firstReadingAt, urgent: false }
        : orAtEdge(nextVisitOf(reasons, moment, withStatus), reasons, moment),
  };
}

/** A schedule has its objects visited at each edge, but only once, and the wall clock may be set back across it. */
function orAtEdge(
  next: NextVisit | undefined,
  { assessment }: Reasons,
  { now, wallMs }: Moment,
): NextVisit | undefined {
  const inMs = (assessment.scheduled?.bounds.changesAt ?? Infinity) - wallMs;
  return inMs < CLOCK_CHECK_MS && now + inMs < (next?.at ?? Infinity)
    ? { at: now + inMs, urgent: false }
    : next;
}

function nextVisitOf(
  { object, activity, early, count }: Reasons,
  moment: Moment,
  stamps: boolean,
): NextVisit | undefined {
  const { now } = moment;
  if (early?.kind === "left" && early.retryAt !== undefined) return { at: early.retryAt, urgent: true };
  if (count.awaitsDescent) return { at: now + DESCENT_CHECK_MS, urgent: false };
  if (count.idleFrom !== undefined && count.idleFrom > now) return { at: count.idleFrom, urgent: false };
  if (activity !== "active" || !stamps) return undefined;
  const dueAt = stampedAt(object.status, moment) + RESTAMP_AFTER_MS;
  const spreadMs = (parseInt(object.uid.slice(-6), 16) || 0) % RESTAMP_SPREAD_MS;
  return { at: (dueAt > now ? dueAt : now + RESTAMP_AFTER_MS) + spreadMs, urgent: false };
}

function countWrite({ object, target, assessment, count: { write } }: Reasons): CountWrite | undefined {
  if (!write) return undefined;
  const cause =
    write.cause === "wake" && object.intent.forceActivation
      ? "activation is forced"
      : WRITE_CAUSES[write.cause];
  const window = assessment.scheduled?.bounds.minBy;
  const why = `${cause}${window ? ` (${describeSource(window)})` : ""}; ${describeValues(assessment)}`;
  const reason =
    write.cause === "idle" ? "KEDAScaleTargetDeactivationFailed" : "KEDAScaleTargetActivationFailed";
  return {
    kind: "count",
    target,
    ...write,
    why,
    failureEvent: { reason, note: `Could not scale to ${write.replicas}` },
  };
}

/**
 * A rise that the stored HPA would undo waits one visit for the HPA's write. If that has failed, it goes as far as
 * that HPA lets it stand: to its maximum or, if upbeat has no metric to tell it by, to its minimum.
 */
function underLiveHpa(count: CountWrite, live: Hpa | undefined, hasFailed: boolean): CountWrite | undefined {
  if (!live) return count;
  const { metrics = [], minReplicas = 1, maxReplicas } = live.content.spec;
  const most = metrics.some(({ external }) => external) ? maxReplicas : minReplicas;
  if (count.replicas <= most) return count;
  return hasFailed && most > count.target.replicas ? { ...count, replicas: most } : undefined;
}

function earlyWrite({ target, assessment, early }: Reasons): CountWrite | undefined {
  if (early?.kind !== "step") return undefined;
  const { ask, limitedBy, record: step } = early;
  const limit = limitedBy ? `, of which ${LIMITS[limitedBy]} allows ${step.replicas}` : "";
  const cause = ask
    ? `${ask.name} asks for ${ask.replicas} at a target of ${figure(ask.target)}${limit}`
    : "the last early step was undone before the HPA had read it";
  const why = `${cause}; ${describeValues(assessment)}`;
  return { kind: "count", target, replicas: step.replicas, cause: "early", why, step };
}

/** Creates, adopts, repairs or renames the HPA. One that is right costs no call. */
function hpaWrites(reasons: Reasons, { hpa: { altered, inDoubt } }: Term): Write[] {
  const { object, plan, assessment, ownHpas, hpa: live } = reasons;
  const content = wantedHpa(reasons);
  if (!content) return [];
  // Two HPAs on one workload stop each other, so the old one goes first.
  const old = ownHpas
    .filter(({ name }) => name !== object.hpaName)
    .map((hpa): Write => ({ kind: "deleteHpa", hpa }));
  const expected = altered && sameHpa(altered.asked, content) ? altered.stored : content;
  if (live && !inDoubt && sameHpa(live.content, expected)) return old;

  const { minReplicas = 1 } = content.spec;
  const goesIdle = minReplicas === plan.idleReplicas && minReplicas < (live?.content.spec.minReplicas ?? 1);
  const note = `Lowered the HPA's minimum to the idle count of ${minReplicas}: ${describeValues(assessment)}`;
  const events = [
    ...(object.warning ? [{ reason: "KEDAScalerInfo", note: object.warning } as const] : []),
    ...(goesIdle ? [{ reason: "KEDAScaleTargetDeactivated", note, isAction: true } as const] : []),
  ];
  return [...old, { kind: "hpa", content, live, events }];
}

/** Carries a count between the target and its ScaleProxy. */
function proxyWrites({ object, facts, target, assessment }: Reasons): Write[] {
  const proxy = facts.proxies.get(object.key);
  if (!needsProxy(target.kind)) return proxy ? [{ kind: "deleteProxy", proxy }] : [];
  const move = proxyMove(object, target, proxy);
  if (move.kind !== "lead") return move.kind === "follow" ? [{ kind: "proxy", target, live: proxy }] : [];
  const { replicas } = move;
  const why = `the HPA asks for it; ${describeValues(assessment)}`;
  return [
    { kind: "count", target, replicas, cause: "proxy", why },
    { kind: "proxySynced", target, replicas },
  ];
}

function runningStatus(
  reasons: Reasons,
  term: Term,
  hpaWrites: readonly Write[],
  hpaProblem: string | undefined,
  moment: Moment,
): Write[] {
  const { object, plan, assessment, activity, count, memory, hpa: live } = reasons;
  const { startedAt } = memory.cooldown;
  const isMade = hpaWrites.length > 0 && !hpaProblem;
  return statusWrites(reasons, term, {
    kind: "running",
    plan,
    assessment: { ...assessment, activity },
    lastActiveTime: lastActiveTime(
      object.status,
      { activity, startedAt, cooldownMs: cooldownMsOf(memory.cooldown, plan, moment.wallMs) },
      moment,
    ),
    cooling: count.idleFrom !== undefined || count.write?.cause === "idle" || count.awaitsDescent === true,
    hpa: live ?? (isMade ? { name: object.hpaName, scalingActive: undefined } : undefined),
    hpaProblem,
  });
}
