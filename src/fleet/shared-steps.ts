import type { ToldMetric } from "../model/count-change.ts";
import type { StepRecord } from "../model/early-step.ts";
import { Emitter } from "../model/emitter.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Peers } from "../model/peers.ts";
import type { Edit, ScaledObject } from "../model/scaled-object.ts";
import type { Clock } from "../model/time.ts";
import { EDIT_STANDS_MS, MINIMUM_STANDS_MS } from "../policy/object/edits.ts";
import { sleep } from "../telemetry/clock.ts";

const SWEEP_MS = 5000;
/** Before an object's key, which has no space. */
const EDIT = "edit ";

/** A read by the HPA controller. */
export interface ReadReport extends ToldMetric {
  key: ObjectKey;
}

export type Note = StepRecord | Omit<Edit, "at">;

export interface SharedStepsOptions {
  /** A step crosses with its times as offsets from the moment when it was published. */
  peers: Peers<Note, ReadReport>;
  clock: Clock;
  leading: () => boolean;
}

/** Carries early steps and edits from the leader to every replica, and the HPA's reads back to the leader. */
export class SharedSteps {
  readonly #options: SharedStepsOptions;
  readonly #steps = new Emitter<[key: ObjectKey, step: StepRecord | undefined]>();
  readonly onStep = this.#steps.on;
  readonly #edits = new Emitter<[key: ObjectKey, edit: Edit | undefined]>();
  readonly onEdit = this.#edits.on;
  readonly #reads = new Emitter<[read: ReadReport, at: number]>();
  readonly onRead = this.#reads.on;
  /** Only a controller that no tenant can pass for is reported, so only under one are early steps safe. */
  #trustedReaderSeen = false;

  constructor(options: SharedStepsOptions) {
    const { peers, clock } = (this.#options = options);
    peers.onNote((key, note, ageMs) => this.#emit(key, note, clock.now() - ageMs));
    peers.onReport((read, ageMs) => this.#reads.emit(read, clock.now() - ageMs));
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
    return kept && shifted(kept.note as StepRecord, kept.at);
  }

  /** On the leader. Resolves to whether every follower has it. */
  publish(key: ObjectKey, step: StepRecord | undefined): Promise<boolean> {
    const { peers, clock } = this.#options;
    this.#steps.emit(key, step);
    return peers.publish(key, step && shifted(step, -clock.now()));
  }

  /** On the leader, before an HPA gets other metrics. A follower whose watches lag would serve their old meaning. */
  async publishEdit(object: ScaledObject): Promise<void> {
    await this.#publishEdit(object, this.#editOf(object)?.minimum);
  }

  /** On the leader. It is told again in good time, since an HPA may be out of reach for long. */
  keepMinimum(object: ScaledObject, minimum: number | undefined): void {
    const { minimum: told, at = Infinity } = this.#editOf(object) ?? {};
    const isOld = minimum !== undefined && this.#options.clock.now() - at > MINIMUM_STANDS_MS / 4;
    if (minimum !== told || isOld) void this.#publishEdit(object, minimum);
  }

  noteRead(read: ReadReport, now: number): void {
    if (!this.#options.leading()) this.#options.peers.report(read);
    this.#reads.emit(read, now);
  }

  /** Ends the notes that no longer bear on a value. */
  async run(signal: AbortSignal): Promise<void> {
    const { peers, clock, leading } = this.#options;
    while (!signal.aborted) {
      for (const [key, { note, at }] of leading() ? peers.notes : []) {
        const { floorUntil, countedUntil } = note as StepRecord;
        const standsMs = key.startsWith(EDIT) ? EDIT_STANDS_MS : Math.max(floorUntil, countedUntil);
        if (clock.now() - at <= standsMs) continue;
        this.#emit(key, undefined, at);
        void peers.publish(key, undefined);
      }
      await sleep(clock, SWEEP_MS, signal);
    }
  }

  #editOf({ key }: ScaledObject): Edit | undefined {
    const kept = this.#options.peers.notes.get(EDIT + key);
    return kept && asEdit(kept.note, kept.at);
  }

  #publishEdit(object: ScaledObject, minimum: number | undefined): Promise<boolean> {
    const { key, uid, createdAtWallMs, generation } = object;
    // A former follower has the last leader's.
    this.#edits.emit(key, undefined);
    return this.#options.peers.publish(EDIT + key, { uid, createdAtWallMs, generation, minimum });
  }

  #emit(key: string, note: Note | undefined, at: number): void {
    if (key.startsWith(EDIT)) this.#edits.emit(key.slice(EDIT.length), note && asEdit(note, at));
    else this.#steps.emit(key, note && shifted(note as StepRecord, at));
  }
}

const asEdit = (note: Note, at: number): Edit => ({ ...(note as Edit), at });

function shifted(step: StepRecord, byMs: number): StepRecord {
  return {
    ...step,
    at: step.at + byMs,
    floorUntil: step.floorUntil + byMs,
    countedUntil: step.countedUntil + byMs,
    changes: step.changes.map((change) => ({ ...change, at: change.at + byMs })),
  };
}
