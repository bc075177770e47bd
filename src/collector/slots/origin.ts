import type { Clock } from "../../model/time.ts";

/** A query that took no longer than this last time is quick. New ones and the rest are slow. */
export const QUICK_MS = 2000;
/** The share of an origin's slots that slow queries may hold. */
export const SLOW_SHARE = 3 / 4;
/** After this wait, a query may take the slot of one that has run as long, from a namespace that holds more. */
export const STARVING_MS = 5000;
/** A query that has run this long makes way for any that starves. */
export const HOGGING_MS = 60_000;
const REVIEW_MS = 250;
const RETRIES_IN_RESERVE = 10;
const RETRIES_PER_QUERY = 0.1;

export interface Ticket {
  /** The slot is the holder's until it calls `leave`. */
  start(): void;
  /** The slot has gone to another. The holder must give up its run, and may enter again. */
  cutShort(): void;
}

/** One namespace's queries at this origin. Those that wait are in order of arrival. */
interface Lane {
  readonly namespace: string;
  readonly quick: Set<Place>;
  readonly slow: Set<Place>;
  held: number;
}

interface Place {
  readonly ticket: Ticket;
  readonly lane: Lane;
  readonly isQuick: boolean;
  /** When it began to wait, and later to run. */
  since: number;
}

/** Shares out one origin's slots and retries. */
export class Origin {
  /** How many queries go here. */
  queries = 0;
  readonly #capacity: number;
  readonly #clock: Clock;
  readonly #places = new Map<Ticket, Place>();
  readonly #running = new Set<Place>();
  /** The lane that was served longest ago comes first. */
  readonly #lanes = new Map<string, Lane>();
  #slowRunning = 0;
  #retries = RETRIES_IN_RESERVE;
  #isReviewPlanned = false;

  constructor(capacity: number, clock: Clock) {
    this.#clock = clock;
    this.#capacity = capacity;
  }

  get running(): number {
    return this.#running.size;
  }

  get waiting(): number {
    return this.#places.size - this.#running.size;
  }

  /** A query that namespaces share goes with the least busy, so that none can hold it back for the others. */
  enter(ticket: Ticket, namespaces: readonly string[], isQuick: boolean): void {
    const load = (name: string): number => sizeOf(this.#lanes.get(name));
    const namespace = namespaces.reduce((least, name) => (load(name) < load(least) ? name : least));
    this.#retries = Math.min(RETRIES_IN_RESERVE, this.#retries + RETRIES_PER_QUERY);
    const lane = this.#lanes.get(namespace) ?? { namespace, quick: new Set(), slow: new Set(), held: 0 };
    this.#lanes.set(namespace, lane);
    const place = { ticket, lane, isQuick, since: this.#clock.now() };
    this.#places.set(ticket, place);
    queueOf(place).add(place);
    // Whoever else could use a free slot would have it already.
    if (this.#running.size < this.#capacity && this.#mayRun(place)) this.#start(place);
    else this.#planReview();
  }

  leave(ticket: Ticket): void {
    const place = this.#places.get(ticket);
    if (!place) return;
    this.#remove(place);
    if (this.waiting === 0 || this.#running.size >= this.#capacity) return;
    const next = this.#next();
    if (next) this.#start(next);
  }

  /** In an outage every query fails, and only one in ten gets a retry. */
  takeRetry(): boolean {
    if (this.#retries < 1) return false;
    this.#retries--;
    return true;
  }

  /** A free slot goes to the namespace that holds the fewest. There, quick queries go first, but not for ever. */
  #next(): Place | undefined {
    let best: Place | undefined;
    for (const lane of this.#lanes.values()) {
      if (best && lane.held >= best.lane.held) continue;
      const [[quick], [slow]] = [lane.quick, lane.slow];
      const isSlowFirst = slow && this.#mayRun(slow) && (!quick || slow.since + STARVING_MS < quick.since);
      best = (isSlowFirst ? slow : quick) ?? best;
    }
    return best;
  }

  #mayRun({ isQuick }: Place): boolean {
    return isQuick || this.#slowRunning < Math.max(1, Math.floor(this.#capacity * SLOW_SHARE));
  }

  #start(place: Place): void {
    const { lane } = place;
    queueOf(place).delete(place);
    this.#running.add(place);
    place.since = this.#clock.now();
    lane.held++;
    if (!place.isQuick) this.#slowRunning++;
    this.#lanes.delete(lane.namespace);
    this.#lanes.set(lane.namespace, lane);
    place.ticket.start();
  }

  #remove(place: Place): void {
    const { lane } = place;
    this.#places.delete(place.ticket);
    queueOf(place).delete(place);
    if (this.#running.delete(place)) {
      lane.held--;
      if (!place.isQuick) this.#slowRunning--;
    }
    if (sizeOf(lane) === 0) this.#lanes.delete(lane.namespace);
  }

  #planReview(): void {
    if (this.#isReviewPlanned) return;
    this.#isReviewPlanned = true;
    this.#clock.after(REVIEW_MS, () => {
      this.#isReviewPlanned = false;
      const now = this.#clock.now();
      // One slot for each lane in turn, until none can be helped.
      let lanes = [...this.#lanes.values()].sort((a, b) => a.held - b.held);
      while (lanes.length > 0)
        lanes = lanes.filter(
          ({ quick: [quick], slow: [slow] }) => this.#rescue(quick, now) || this.#rescue(slow, now),
        );
      if (this.waiting > 0) this.#planReview();
    });
  }

  /** Takes a slot for a query that would otherwise starve, from the namespace that holds the most. */
  #rescue(waiter: Place | undefined, now: number): boolean {
    if (!waiter) return false;
    let loser: Place | undefined;
    for (const holder of this.#running) {
      const makesRoom = this.#mayRun(waiter) || !holder.isQuick;
      // Among equals the youngest loses, since it has the least work to lose.
      if (makesRoom && mustYield(holder, waiter, now) && holder.lane.held >= (loser?.lane.held ?? 0))
        loser = holder;
    }
    if (!loser) return false;
    this.#remove(loser);
    this.#start(waiter);
    loser.ticket.cutShort();
    return true;
  }
}

function mustYield(holder: Place, waiter: Place, now: number): boolean {
  const [ranMs, waitedMs] = [now - holder.since, now - waiter.since];
  // Queries that were quick until now can all hang at once, and would hold every slot until their deadline.
  if (waiter.isQuick && holder.isQuick) return ranMs > QUICK_MS && waitedMs >= REVIEW_MS;
  if (waitedMs < STARVING_MS) return false;
  return ranMs >= (holder.lane.held > waiter.lane.held + 1 ? STARVING_MS : HOGGING_MS);
}

function sizeOf(lane: Lane | undefined): number {
  return lane ? lane.held + lane.quick.size + lane.slow.size : 0;
}

function queueOf({ lane, isQuick }: Place): Set<Place> {
  return isQuick ? lane.quick : lane.slow;
}
