import { instantOf, matchesAround, type Edge } from "./edges.ts";

export type { Edge };

/** A window whose edges change nothing this often in a row is taken to stay as it is. */
const MOST_STEPS = 50;

export interface WindowState {
  open: boolean;
  /** The state is certain up to this instant. */
  until: number;
}

/** The latest edge decides. Of a start and an end in the same minute, the start is the later. */
export function windowAt(start: Edge, end: Edge, now: number): WindowState {
  const [starts, ends] = [matchesAround(start, "start", now), matchesAround(end, "end", now)];
  // Clocks give the order, not effects: an end at 01:10 comes before a start at 01:40 even if that hour repeats.
  const lead = instantOf(starts.last, start.zone, "start") - instantOf(ends.last, end.zone, "start");
  const open = lead === 0 && start.zone === end.zone ? starts.last >= ends.last : lead >= 0;
  const until = open ? instantOf(ends.next, end.zone, "end") : instantOf(starts.next, start.zone, "start");
  return { open, until };
}

/** When the window next opens or shuts. */
export function nextFlip(start: Edge, end: Edge, now: number): { at: number; opens: boolean } | undefined {
  let state = windowAt(start, end, now);
  const opens = !state.open;
  for (let steps = 0; steps < MOST_STEPS && Number.isFinite(state.until); steps++) {
    const at = state.until;
    state = windowAt(start, end, at);
    if (state.open === opens) return { at, opens };
  }
  return undefined;
}
