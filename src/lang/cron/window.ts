import { HOUR_MS, MINUTE_MS, nextMatch, nextMultiple, type Schedule } from "./schedule.ts";
import { findClockChange, type Zone } from "./zone.ts";

// No clock change is as large as this, and no two are as close.
const HORIZON_MS = 3 * HOUR_MS;
/** Near a clock change, a step is one minute. */
const MOST_STEPS = 400;

export interface Edge {
  schedule: Schedule;
  zone: Zone;
}

export interface WindowState {
  open: boolean;
  /** The state is certain up to this instant. */
  until: number;
}

/**
 * Edges follow the wall clock, so a time that daylight saving skips takes effect as the clock jumps over it.
 * Of a time that comes twice, a start takes the first and an end the second: the window never shuts in between.
 */
function nextEdge(edge: Edge, now: number, takes: "first" | "second"): { at: number; certainUntil: number } {
  const offset = edge.zone.offsetMs(now);
  const change = findClockChange(edge.zone, now - HORIZON_MS, now + HORIZON_MS);
  let civil = now + offset;
  if (change && change.offsetAfter < change.offsetBefore) {
    const { instant, offsetBefore, offsetAfter } = change;
    if (takes === "first" && now >= instant) civil = Math.max(civil, instant + offsetBefore - 1);
    if (takes === "second" && now < instant) civil = Math.min(civil, instant + offsetAfter - 1);
  }
  const at = nextMatch(edge.schedule, civil) - offset;
  return { at, certainUntil: change ? nextMultiple(now, MINUTE_MS) : Math.min(at, now + HORIZON_MS) };
}

/** The window is open when its next end comes no later than its next start. */
export function windowAt(start: Edge, end: Edge, now: number): WindowState {
  const [opens, shuts] = [nextEdge(start, now, "first"), nextEdge(end, now, "second")];
  return { open: shuts.at <= opens.at, until: Math.min(opens.certainUntil, shuts.certainUntil) };
}

/** When the window next opens or shuts, if it does so within a few hundred edges. */
export function nextFlip(start: Edge, end: Edge, now: number): { at: number; opens: boolean } | undefined {
  const { open } = windowAt(start, end, now);
  for (let at = now, steps = 0; steps < MOST_STEPS && Number.isFinite(at); steps++) {
    const state = windowAt(start, end, at);
    if (state.open !== open) return { at, opens: state.open };
    // A clock change on the way moves a far edge, so the last hours before it are walked.
    const soonest = Math.min(nextEdge(start, at, "first").at, nextEdge(end, at, "second").at);
    at = Math.max(state.until, soonest - HORIZON_MS);
  }
  return undefined;
}
