import type { Caches } from "../fleet/fleet.ts";
import type { KubeEvent } from "../kube/events.ts";
import { CHANGE_REASONS, type OwnCause, type SeenChange } from "../model/count-change.ts";
import type { HpaScale } from "../model/hpa.ts";
import { managersOf } from "../model/managed-fields.ts";
import { isHpaController } from "../model/metric-read.ts";
import type { KubeObject, ObjectKey } from "../model/object.ts";
import { SCALED_OBJECT, type ScaledObject } from "../model/scaled-object.ts";
import type { RecordedChange } from "../model/schemas/scaling-record.ts";
import { quoted } from "../model/text.ts";
import type { Clock } from "../model/time.ts";
import { needsProxy } from "../model/workload.ts";
import { groundsOf, rampOf, type StepFacts } from "../policy/object/grounds.ts";
import { ownerKeyOf } from "../targets/hpas.ts";
import type { Logger } from "../telemetry/logger.ts";
import { ChangeEvents } from "./change-events.ts";
import { describeGrounds } from "./change-notes.ts";
import { eventOn } from "./writer.ts";

/** How long a change waits for the HPA's status, or for upbeat's own write, to account for it. */
const REPORT_MS = 3000;
/** A write that got no reply may land for this long. */
const DOUBT_MS = 30_000;

/** A follower passes on a read within this time, by when the HPA has often written its count. */
const PASSED_ON_MS = 100;

export interface RecorderOptions extends Caches {
  log: Logger;
  clock: Clock;
  acting(): boolean;
  record(event: KubeEvent): void;
  store(object: ScaledObject, change: RecordedChange): void;
}

export interface OwnWrite {
  to: number;
  cause: OwnCause;
  why: string;
}

interface SentWrite extends OwnWrite {
  at: number;
  /** Undefined until a reply says. */
  landed?: boolean;
}

/** The HPA's status says that it set a count. */
interface HpaReport {
  scale: HpaScale;
  at: number;
  facts: StepFacts | undefined;
}

interface OpenChange extends SeenChange {
  object: ScaledObject;
  workload: string;
  wallMs: number;
  facts: StepFacts | undefined;
  write: SentWrite | undefined;
  report: HpaReport | undefined;
  /** The HPA's reads of that sync, once a follower has had time to pass them on. */
  reads?: StepFacts["reads"];
  /** Set when the wait is over, with the writer that the workload names. */
  unreported?: { manager: string | undefined };
}

interface Ledger {
  events: ChangeEvents;
  /** Oldest first. They are recorded in this order, each once it is known who made it. */
  open: OpenChange[];
  /** These two came before their change. */
  write?: SentWrite | undefined;
  report?: HpaReport | undefined;
}

/** A count that is passed on from a ScaleProxy is the HPA's step, and waits for its account like any other. */
const isOurs = ({ write }: OpenChange): boolean => write?.landed === true && write.cause !== "proxy";
const isSettled = (change: OpenChange): boolean =>
  isOurs(change) || Boolean(change.reads && (change.report ?? change.unreported));

/**
 * Gives each change of a count one log line, one Event and one entry in its record, on the leader. The count itself says that there was a
 * change, so none is recorded twice. Who made it, and why, arrives by other ways, a little earlier or later.
 */
export class Recorder {
  readonly #options: RecorderOptions;
  /** Only for objects whose count has changed. */
  readonly #ledgers = new Map<ObjectKey, Ledger>();

  constructor(options: RecorderOptions) {
    const { objects, hpas, fleet } = (this.#options = options);
    fleet.onCountChange((key, change) => this.#sawChange(key, change));
    hpas.onChange((_, current, previous) => {
      const [key, scale] = [ownerKeyOf(current), current?.lastScale];
      if (key && scale?.to !== undefined && scale !== previous?.lastScale) this.#sawReport(key, scale);
    });
    objects.onChange((key, current, previous) => {
      if (current?.uid !== previous?.uid) this.#ledgers.delete(key);
    });
  }

  /** Called just before upbeat writes a count. The result is to be told whether that landed, if a reply says so. */
  writing(key: ObjectKey, write: OwnWrite): (landed: boolean) => void {
    const ledger = this.#ledgerOf(key);
    const sent: SentWrite = (ledger.write = { ...write, at: this.#options.clock().now });
    return (landed) => {
      sent.landed = landed;
      this.#settle(ledger);
    };
  }

  #sawChange(key: ObjectKey, seen: SeenChange): void {
    const { objects, targets, fleet, clock } = this.#options;
    const [object, state] = [objects.get(key), targets.stateOf(key)];
    if (!this.#options.acting() || !object || state.phase !== "found") return;
    const ledger = this.#ledgerOf(key);
    const { write, report } = ledger;
    const change: OpenChange = {
      ...seen,
      object,
      workload: `${state.target.kind.kind} ${state.target.name}`,
      wallMs: clock().wallMs,
      facts: this.#factsOf(object, seen.from),
      write: write?.to === seen.to && seen.at - write.at < DOUBT_MS ? write : undefined,
      report: report?.scale.to === seen.to && seen.at - report.at < DOUBT_MS ? report : undefined,
    };
    if (change.write) ledger.write = undefined;
    if (change.report) ledger.report = undefined;
    ledger.open.push(change);
    if (isSettled(change)) return this.#settle(ledger);
    clock.after(REPORT_MS, () => void this.#askWho(ledger, change));
    clock.after(2 * PASSED_ON_MS, () => {
      // After a slow sync, the next may follow at once.
      const late = fleet
        .memoryOf(key)
        .reads.filter(({ at, replicas }) => at < seen.at + PASSED_ON_MS && replicas !== seen.to);
      change.reads = [...late, ...((change.report ?? change).facts?.reads ?? [])];
      this.#settle(ledger);
    });
  }

  #sawReport(key: ObjectKey, scale: HpaScale): void {
    const { objects, targets, clock } = this.#options;
    const [object, state] = [objects.get(key), targets.stateOf(key)];
    if (!this.#options.acting() || !object || state.phase !== "found") return;
    const { target } = state;
    const ledger = this.#ledgerOf(key);
    const change = ledger.open.findLast((one) => one.to === scale.to && !one.report && !isSettled(one));
    if (change) {
      change.report = { scale, at: clock().now, facts: change.facts };
      return this.#settle(ledger);
    }
    if (target.replicas === scale.to) return;
    ledger.report = { scale, at: clock().now, facts: this.#factsOf(object, target.replicas) };
  }

  async #askWho(ledger: Ledger, change: OpenChange): Promise<void> {
    if (isSettled(change)) return;
    const { namespace, target } = change.object;
    // The workload names only its last writer.
    const isLast = (): boolean => ledger.open.at(-1) === change;
    const workload = isLast()
      ? await this.#options.targets.manifestOf<KubeObject>(namespace, target).catch(() => undefined)
      : undefined;
    const managers = workload && isLast() ? managersOf(workload.metadata, "spec", "replicas") : [];
    change.unreported = { manager: managers.at(-1)?.manager };
    this.#settle(ledger);
  }

  #settle({ open, events }: Ledger): void {
    const { log, clock } = this.#options;
    for (let change; (change = open[0]) && isSettled(change); open.shift()) {
      const { object, workload, from, to, wallMs } = change;
      // A new leader that polls the count finds the last one's write, which that one has recorded.
      if (!change.write && !change.report && change.unreported?.manager === "upbeat") continue;
      const { cause, why } = accountOf(change);
      log.info({ object: object.key, from, to, cause, why }, "scaled");
      const reason = CHANGE_REASONS[cause];
      const ramp = change.facts && rampOf(change.facts, to);
      this.#options.store(object, { time: new Date(wallMs).toISOString(), from, to, reason, why, ramp });
      events.add({ workload, from, to, wallMs, reason, why }, clock, (event) =>
        this.#options.record(eventOn(SCALED_OBJECT, object, event)),
      );
    }
  }

  #factsOf(object: ScaledObject, from: number): StepFacts | undefined {
    const reasons = this.#options.fleet.reasonsOf(object);
    return reasons.state === "running"
      ? { reasons, reads: reasons.memory.reads, from, at: this.#options.clock.now() }
      : undefined;
  }

  #ledgerOf(key: ObjectKey): Ledger {
    const ledger = this.#ledgers.get(key) ?? { events: new ChangeEvents(), open: [] };
    this.#ledgers.set(key, ledger);
    return ledger;
  }
}

function accountOf(change: OpenChange): { cause: keyof typeof CHANGE_REASONS; why: string } {
  const { from, to, report, reads = [], unreported: { manager } = {} } = change;
  const write = change.write?.landed === false ? undefined : change.write;
  const isProxied = write?.cause === "proxy";
  // The HPA's status is lost if its update meets an edit of ours. The workload still names its writer.
  // If upbeat has written since, only the read is left to tell. Behind a ScaleProxy, the HPA writes no workload.
  const kind = change.facts?.reasons.target.kind;
  const wasRead = reads.some(({ proposal, at }) => proposal === to && change.at - at < DOUBT_MS);
  const isHpa = manager ? isHpaController(manager) : !write && wasRead && !(kind && needsProxy(kind));
  if (!isOurs(change) && (report || isProxied || isHpa)) {
    const facts = report?.facts ?? change.facts;
    const why = facts
      ? describeGrounds(groundsOf({ ...facts, reads, from }, to, report?.scale), from, to)
      : "the HPA set it";
    return { cause: isProxied ? "proxy" : "hpa", why };
  }
  return (
    write ?? { cause: "other", why: `${manager ? `the client ${quoted(manager)}` : "someone else"} set it` }
  );
}
