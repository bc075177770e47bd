import type { ToldMetric } from "../model/count-change.ts";
import type { StepRecord } from "../model/early-step.ts";
import { Emitter } from "../model/emitter.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Peers } from "../model/peers.ts";
import type { Clock } from "../model/time.ts";
import { sleep } from "../telemetry/clock.ts";

const SWEEP_MS = 5000;

/** A read by the HPA controller. */
export interface ReadReport extends ToldMetric {
  key: ObjectKey;
}

/** The leader is about to give an HPA the metrics of this generation of its object. */
export interface EditReport {
  key: ObjectKey;
  uid: string;
  generation: number;
}

export type Report = ReadReport | EditReport;

export interface SharedStepsOptions {
  /** A step crosses with its times as offsets from the moment when it was published. */
  peers: Peers<StepRecord, Report>;
  clock: Clock;
  leading: () => boolean;
}

/** Carries early steps and edits from the leader to every replica, and the HPA's reads back to the leader. */
export class SharedSteps {
  readonly #options: SharedStepsOptions;
  readonly #steps = new Emitter<[key: ObjectKey, step: StepRecord | undefined]>();
  readonly onStep = this.#steps.on;
  readonly #reads = new Emitter<[read: ReadReport, at: number]>();
  readonly onRead = this.#reads.on;
  readonly #edits = new Emitter<[edit: EditReport]>();
  readonly onEdit = this.#edits.on;
  /** Only a controller that no tenant can pass for is reported, so only under one are early steps safe. */
  #trustedReaderSeen = false;

  constructor(options: SharedStepsOptions) {
    const { peers, clock } = (this.#options = options);
    peers.onNote((key, note, ageMs) => this.#steps.emit(key, note && shifted(note, clock.now() - ageMs)));
    peers.onReport((report, ageMs) =>
      "metric" in report ? this.#reads.emit(report, clock.now() - ageMs) : this.#edits.emit(report),
    );
    this.onRead(() => (this.#trustedReaderSeen = true));
  }

  /** Why no step can be made now, if that is so. */
  get doubt(): string | undefined {
    if (!this.#trustedReaderSeen) return "no read has come from Kubernetes' own HPA controller yet";
    return this.#options.peers.complete
      ? undefined
      : "not every replica is known to be on the leader's stream";
  }

  /** A step may arrive before its object does. */
  latest(key: ObjectKey): StepRecord | undefined {
    const kept = this.#options.peers.notes.get(key);
    return kept && shifted(kept.note, kept.at);
  }

  /** On the leader. Resolves to whether every follower has it. */
  publish(key: ObjectKey, step: StepRecord | undefined): Promise<boolean> {
    const { peers, clock } = this.#options;
    this.#steps.emit(key, step);
    return peers.publish(key, step && shifted(step, -clock.now()));
  }

  noteRead(read: ReadReport, now: number): void {
    if (!this.#options.leading()) this.#options.peers.report(read);
    this.#reads.emit(read, now);
  }

  /** On the leader. A follower whose watches lag would go on to serve values in their old meaning. */
  noteEdit({ key, uid, generation }: EditReport): void {
    this.#options.peers.report({ key, uid, generation });
  }

  /** Ends the steps that no longer bear on a value. */
  async run(signal: AbortSignal): Promise<void> {
    const { peers, clock, leading } = this.#options;
    while (!signal.aborted) {
      for (const [key, { note, at }] of leading() ? peers.notes : [])
        if (clock.now() - at > Math.max(note.floorUntil, note.countedUntil))
          void this.publish(key, undefined);
      await sleep(clock, SWEEP_MS, signal);
    }
  }
}

function shifted(step: StepRecord, byMs: number): StepRecord {
  return {
    ...step,
    at: step.at + byMs,
    floorUntil: step.floorUntil + byMs,
    countedUntil: step.countedUntil + byMs,
    changes: step.changes.map((change) => ({ ...change, at: change.at + byMs })),
  };
}
