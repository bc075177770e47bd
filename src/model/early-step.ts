import type { SeenChange } from "./count-change.ts";

/** A count that held until a certain time. */
export interface CountUntil {
  at: number;
  replicas: number;
}

/** The latest early step of one object. Every replica has it, so that all tell the HPA the same. */
export interface StepRecord {
  /** The workload that it was made for. */
  workload: string;
  at: number;
  replicas: number;
  /** Until then the HPA is told at least this count, unless it has read that already. */
  floorUntil: number;
  /** Until then the step lies within the period of a policy. */
  countedUntil: number;
  /** The changes of the count in that period, up to and with this one. */
  changes: readonly SeenChange[];
}

/** What an early step depends on, besides its object. */
export interface EarlyFacts {
  /** Whether early scale-up is on for an object without the annotation. */
  byDefault: boolean;
  /** Why no object can have an early step now, if that is so. */
  doubt: string | undefined;
  /** When the HPA is next expected, if its reads are regular. */
  nextReadAt: number | undefined;
}
