import { HOUR_MS, MINUTE_MS } from "./expression.ts";
import { isAbbreviation } from "./zone-names.ts";

export interface Zone {
  /** What the zone's clocks are ahead of UTC at an instant. */
  offsetMs(instant: number): number;
}

// A formatter takes long to build and holds native memory, so triggers share one for each zone.
const zones = new Map<string, Zone>([["utc", { offsetMs: () => 0 }]]);

function buildZone(timeZone: string): Zone {
  const formatter = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  return {
    offsetMs(instant: number): number {
      const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(formatter.format(instant)) ?? [];
      return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS);
    },
  };
}

/** A zone by its IANA name. */
export function findZone(name: string): Zone | undefined {
  // Only newer versions of Node take an offset such as "+01:00".
  if (!/^[a-z][\w/+-]{0,63}$/i.test(name) || isAbbreviation(name)) return undefined;
  // Go's "Local" is the container's zone, which in KEDA's image is UTC.
  const key = name === "Local" ? "utc" : name.toLowerCase();
  try {
    if (!zones.has(key)) zones.set(key, buildZone(name));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return zones.get(key);
}

export interface ClockChange {
  instant: number;
  offsetBefore: number;
  offsetAfter: number;
}

/** The daylight-saving change between two instants that are a few hours apart. */
export function findClockChange(zone: Zone, from: number, to: number): ClockChange | undefined {
  const [offsetBefore, offsetAfter] = [zone.offsetMs(from), zone.offsetMs(to)];
  if (offsetBefore === offsetAfter) return undefined;
  let [early, late] = [Math.floor(from / MINUTE_MS), Math.ceil(to / MINUTE_MS)];
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (zone.offsetMs(middle * MINUTE_MS) === offsetBefore) early = middle;
    else late = middle;
  }
  return { instant: late * MINUTE_MS, offsetBefore, offsetAfter };
}
