import type { ToldMetric } from "../model/count-change.ts";
import type { CountUntil, StepRecord } from "../model/early-step.ts";
import { Emitter } from "../model/emitter.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Peers } from "../model/peers.ts";
import type { Edit, ScaledObject } from "../model/scaled-object.ts";
import type { Clock } from "../model/time.ts";
import { sleep } from "../telemetry/clock.ts";

const SWEEP_MS = 5000;
/** Far longer than a watch may stay silent. Without an end, a restore of etcd would stop an object's reads. */
const EDIT_STANDS_MS = 300_000;
/** Enough for a change of leader, and no more: a replica that has lost the stream does not hear of its end. */
const MINIMUM_STANDS_MS = 40_000;

/** A read by the HPA controller. */
export interface ReadReport extends ToldMetric {
  key: ObjectKey;
}

/** Each is kept under its kind, a space and its object's key. */
interface Notes {
  step: StepRecord;
  edit: Omit<Edit, "until">;
  minimum: number;
}

export type Note = Notes[keyof Notes];

export interface SharedStepsOptions {
  /** A step crosses with its times as offsets from the moment when it was published. */
  peers: Peers<Note, ReadReport>;
  clock: Clock;
  leading: () => boolean;
}

/** Carries early steps, edits and minima from the leader to every replica, and the HPA's reads back to the leader. */
export class SharedSteps {
  readonly #options: SharedStepsOptions;
  readonly #steps = new Emitter<[key: ObjectKey, step: StepRecord | undefined]>();
  readonly onStep = this.#steps.on;
  readonly #edits = new Emitter<[key: ObjectKey, edit: Edit | undefined]>();
  readonly onEdit = this.#edits.on;
  readonly #minima = new Emitter<[key: ObjectKey, minimum: CountUntil | undefined]>();
  readonly onMinimum = this.#minima.on;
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
    const kept = this.#options.peers.notes.get(`step ${key}`);
    return kept && shifted(kept.note as StepRecord, kept.at);
  }

  /** On the leader. Resolves to whether every follower has it. */
  publish(key: ObjectKey, step: StepRecord | undefined): Promise<boolean> {
    const { peers, clock } = this.#options;
    this.#steps.emit(key, step);
    return peers.publish(`step ${key}`, step && shifted(step, -clock.now()));
  }

  /**
   * On the leader, before an HPA gets other metrics. A follower whose watches lag would serve their old meaning.
   * Resolves to whether every follower has it.
   */
  publishEdit({ key, uid, createdAtWallMs, generation }: ScaledObject): Promise<boolean> {
    return this.#options.peers.publish(`edit ${key}`, { uid, createdAtWallMs, generation });
  }

  /** On the leader. It is told again in good time, since an HPA may be out of reach for long. */
  keepMinimum(key: ObjectKey, minimum: number | undefined): void {
    const { peers, clock } = this.#options;
    const { note: told, at = Infinity } = peers.notes.get(`minimum ${key}`) ?? {};
    if (minimum === told && clock.now() - at < MINIMUM_STANDS_MS / 4) return;
    // A former follower has the last leader's.
    this.#minima.emit(key, undefined);
    void peers.publish(`minimum ${key}`, minimum);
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
        if (clock.now() - at <= standsMs(key, note)) continue;
        this.#emit(key, undefined, at);
        void peers.publish(key, undefined);
      }
      await sleep(clock, SWEEP_MS, signal);
    }
  }

  #emit(noteKey: string, note: Note | undefined, at: number): void {
    const [kind, key] = parse(noteKey);
    const until = note ? at + standsMs(noteKey, note) : at;
    if (kind === "step") this.#steps.emit(key, note ? shifted(note as StepRecord, at) : undefined);
    if (kind === "edit") this.#edits.emit(key, note ? { ...(note as Notes["edit"]), until } : undefined);
    if (kind === "minimum")
      this.#minima.emit(key, note ? { replicas: note as number, at: until } : undefined);
  }
}

const parse = (noteKey: string): [keyof Notes, ObjectKey] => noteKey.split(" ") as [keyof Notes, ObjectKey];

function standsMs(noteKey: string, note: Note): number {
  const [kind] = parse(noteKey);
  if (kind !== "step") return kind === "edit" ? EDIT_STANDS_MS : MINIMUM_STANDS_MS;
  const { floorUntil, countedUntil } = note as StepRecord;
  return Math.max(floorUntil, countedUntil);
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
