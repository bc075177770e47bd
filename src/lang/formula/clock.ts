import { explainUnknownZone } from "../cron/zone-names.ts";
import { findZone } from "../cron/zone.ts";
import { Fault } from "./fault.ts";
import { isOpaque, mismatch, type Opaque, type Run, type Value } from "./values.ts";

const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const DAY_MS = 86_400_000;
// A zone's rules cost far more to consult than an addition does.
const ZONE_STEPS = 200;

interface Zone extends Opaque {
  offsetMs: number;
}

function named(type: string, ordinal: number, name: string | undefined): Opaque {
  return { type, ordinal: BigInt(ordinal), methods: new Map([["String", () => name ?? null]]) };
}

/** Each reads a date whose UTC fields show the local time. */
const FIELDS: Readonly<Record<string, (local: Date) => Value>> = {
  Year: (local) => BigInt(local.getUTCFullYear()),
  Month: (local) => named("month", local.getUTCMonth() + 1, MONTHS[local.getUTCMonth()]),
  Day: (local) => BigInt(local.getUTCDate()),
  YearDay: (local) => BigInt(Math.floor((local.getTime() - Date.UTC(local.getUTCFullYear())) / DAY_MS) + 1),
  Weekday: (local) => named("weekday", local.getUTCDay(), WEEKDAYS[local.getUTCDay()]),
  Hour: (local) => BigInt(local.getUTCHours()),
  Minute: (local) => BigInt(local.getUTCMinutes()),
  Second: (local) => BigInt(local.getUTCSeconds()),
};

export const METHOD_NAMES: readonly string[] = [...Object.keys(FIELDS), "Unix", "UTC", "In", "String"];

/** The present, in a zone that is `offsetMs` ahead of UTC. */
export function now(run: Run, offsetMs = 0): Opaque {
  run.spend(METHOD_NAMES.length);
  const methods = new Map<string, (argument: Value | undefined) => Value>();
  for (const [name, field] of Object.entries(FIELDS)) {
    methods.set(name, () => field(new Date(run.wallMs + offsetMs)));
  }
  methods.set("Unix", () => BigInt(Math.floor(run.wallMs / 1000)));
  methods.set("UTC", () => now(run));
  methods.set("In", (zone) => {
    if (!isOpaque(zone) || zone.type !== "zone") throw mismatch('In takes a timezone("…")', zone);
    return now(run, (zone as Zone).offsetMs);
  });
  return { type: "time", methods };
}

/** The present is the only time that a formula can name, so a zone is just its present offset. */
export function timezone([name]: Value[], run: Run): Zone {
  if (typeof name !== "string") throw mismatch("timezone takes a string", name);
  run.spend(ZONE_STEPS);
  const zone = findZone(name);
  if (!zone) throw new Fault(`timezone() ${explainUnknownZone(name)}`);
  return { type: "zone", methods: new Map(), offsetMs: zone.offsetMs(run.wallMs) };
}

export function callMethod(name: string, [receiver, argument]: Value[]): Value {
  const method = isOpaque(receiver) ? receiver.methods.get(name) : undefined;
  if (!method)
    throw mismatch(`${name}() belongs to ${name === "String" ? "a weekday or month" : "a time"}`, receiver);
  return method(argument);
}
