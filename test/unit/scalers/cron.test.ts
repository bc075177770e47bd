import { Cron } from "croner";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { nextMatch, parseCron } from "../../../src/lang/cron/expression.ts";
import { cron } from "../../../src/scalers/cron.ts";

const usual = { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "5" };
const parse = (metadata) => cron.parse({ ...usual, ...metadata }, {} as never);
const connect = (metadata) => cron.connect!(parse(metadata).config!, {} as never, {} as never);

function readAt(source, time) {
  vi.setSystemTime(time);
  return source.read(new AbortController().signal, []);
}

/** The changes seen by a collector that reads only when it is told to. */
async function edges(metadata, from, hours) {
  const source = connect(metadata);
  const seen: string[] = [];
  const end = Date.parse(from) + hours * 3_600_000;
  for (let now = Date.parse(from), last; now < end;) {
    const { active, changesInMs } = await readAt(source, now);
    if (last !== undefined && active !== last) {
      seen.push(`${active ? "open" : "shut"} ${new Date(now).toISOString().slice(5, 16)}`);
    }
    expect(changesInMs).toBeGreaterThan(0);
    [now, last] = [now + changesInMs, active];
  }
  return seen;
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

describe("parsing", () => {
  test("names the metric as KEDA does", () => {
    const { config } = parse({ timezone: "Etc/GMT+2", start: "*/5 8,9 ? * MON-FRI", end: " 0  18 * * * " });
    expect(cron.describe(config!)).toEqual({
      kind: "external",
      metric: { name: "cron-Etc-GMT+2-xSl58Cm9QmxMON-FRI-018xxx", target: 1 },
      activationThreshold: 0,
    });
  });

  test.each([
    [{ start: "@daily" }, "start", /five fields/],
    [{ start: "0 0 8 * * *" }, "start", /five fields/],
    [{ start: "0 8 * * 7" }, "start", /weekday; use 0 to 6 or sun to sat/],
    [{ start: "0 8 L * *" }, "start", /day of the month/],
    [{ end: "0 24 * * *" }, "end", /hour; use 0 to 23/],
    [{ end: "0 22-2 * * *" }, "end", /backward range/],
    [{ end: "*/0 2 * * *" }, "end", /step of 0/],
    [{ end: "1-2-3 2 * * *" }, "end", /a range/],
    [{ end: usual.start }, "end", /same as start/],
    [{ end: "TZ=Mars/Olympus 0 2 * * *" }, "end", /Mars/],
    [{ timezone: "Europe/Pariss" }, "timezone", /IANA/],
    [{ timezone: "+01:00" }, "timezone", /IANA/],
    [{ timezone: "BST" }, "timezone", /IANA/],
    [{ timezone: "ist" }, "timezone", /IANA/],
    [{ end: "CRON_TZ=CST 0 2 * * *" }, "end", /IANA/],
    [{ timezone: "JST" }, "timezone", /IANA/],
    [{ start: "0 8 30 2 *" }, "start", /never comes/],
    [{ end: "0 8 31 4 *" }, "end", /never comes/],
    [{ end: `${"1,".repeat(300)}2 2 * * *` }, "end", /over 512 characters/],
    [{ desiredReplicas: "0" }, "desiredReplicas", /not be 0/],
  ])("refuses %j", (metadata, key, message) => {
    expect(parse(metadata)).toEqual({
      problems: [{ severity: "error", path: ["metadata", key], message: expect.stringMatching(message) }],
    });
  });

  test.each(["Local", "CET", "EST5EDT", "US/Eastern", "Asia/Calcutta"])("knows the zone %s", (timezone) => {
    expect(parse({ timezone }).problems).toEqual([]);
  });

  test("takes no abbreviation in silence that is not an IANA name", () => {
    const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
    const names = letters.flatMap((first) => letters.map((second) => `${first}${second}T`));
    const silent = names.filter((timezone) => parse({ timezone }).problems.length === 0);
    expect(silent).toEqual(["CET", "EET", "GMT", "HST", "MET", "UCT", "WET"]);
  });

  test.each([
    [{ timezone: "EST" }, "timezone", /no summer time/],
    [{ end: "0 18 * * 1-5" }, "start", /no end between, so the window stays open after 08:00 on Sat,/],
    [{ start: "0 8 * * 1-5" }, "end", /no start between, so the window stays shut after 18:00 on Fri,/],
    [{ start: "* 8 * * *" }, "start", /open after 08:00 on Mon,/],
    [{ start: "0 8 30 * *", end: "0 18 28 * *" }, "end", /shut after 18:00 on Wed 28 Feb,/],
    [{ start: "15 9 * * 1-5", end: "15 9 * * MON-FRI" }, "end", /same times as start/],
    [{ start: "0 8 * * *", end: "TZ=UTC 00 8 1-31 * ?" }, "end", /same times as start/],
  ])("warns of %j, and runs it", (metadata, key, message) => {
    expect(parse(metadata)).toMatchObject({
      config: expect.anything(),
      problems: [{ path: ["metadata", key], message: expect.stringMatching(message) }],
    });
  });

  test.each([
    ["0 22 * * 1-5", "0 6 * * 2-6"],
    ["0 8 * * mon", "0 18 * * fri"],
    ["0,30 * * * *", "15,45 * * * *"],
    ["0 0 28 * *", "0 0 3 * *"],
    ["0 0 20 12 *", "0 0 2 1 *"],
  ])("says nothing of %s to %s", (start, end) => expect(parse({ start, end }).problems).toEqual([]));

  test("warns exactly when the edges, taken one by one, do not alternate", () => {
    const schedule = fc
      .tuple(
        fc.constantFrom("0", "30", "0,30"),
        fc.constantFrom("8", "18", "8,18"),
        fc.constantFrom("* * *", "* * 1-5", "* * 1", "1 * *", "15 * *", "1 * 1"),
      )
      .map((fields) => fields.join(" "));
    const timesOf = (text: string, side: string) => {
      const [parsed, times] = [parseCron(text), [] as [number, string][]];
      for (let at = Date.UTC(2026, 0); (at = nextMatch(parsed, at)) < Date.UTC(2026, 6);)
        times.push([at, side]);
      return times;
    };
    fc.assert(
      fc.property(schedule, schedule, (start, end) => {
        fc.pre(start !== end);
        const edges = [...timesOf(end, "end"), ...timesOf(start, "start")].sort(([a], [b]) => a - b);
        const alternates = edges.every(([, side], at) => side !== edges[at + 1]?.[1]);
        expect(parse({ start, end }).problems.length === 0).toBe(alternates);
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  test("warns of metricType Value, unless a formula reads the trigger", () => {
    const codes = (underFormula) =>
      cron.parse(usual, { metricType: "Value", underFormula } as never).problems.map(({ code }) => code);
    expect([codes(false), codes(true)]).toEqual([["cron-value"], []]);
  });

  test("gives a config or an error for any text", () => {
    const field = fc.string({ unit: fc.constantFrom(..."0123459*?/,-+"), minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(fc.array(field, { minLength: 4, maxLength: 6 }), (fields) => {
        const { config, problems } = parse({ start: fields.join(" ") });
        expect(config === undefined).toBe(problems.some(({ severity }) => severity === "error"));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("schedules", () => {
  const next = (text, after) => new Date(nextMatch(parseCron(text), Date.parse(after))).toISOString();

  test.each([
    ["a step from a value runs to the end", "50/5 0 * * *", "2026-01-01T00:50Z", "2026-01-01T00:55"],
    ["two restricted day fields are alternatives", "0 0 15 * mon", "2026-01-01T00:00Z", "2026-01-05T00:00"],
    ["a stepped star is a restriction", "0 0 */10 * mon", "2026-01-06T00:00Z", "2026-01-11T00:00"],
    ["a question mark is a star", "0 0 ? FEB Sat", "2026-01-01T00:00Z", "2026-02-07T00:00"],
    ["a leap day is found", "0 0 29 2 *", "2026-01-01T00:00Z", "2028-02-29T00:00"],
  ])("%s", (_, text, after, expected) => expect(next(text, after)).toContain(expected));

  test("agree with croner where the dialects do", () => {
    const field = (least, most) => {
      const value = fc.integer({ min: least, max: most });
      const range = fc.tuple(value, value).map(([a, b]) => `${Math.min(a, b)}-${Math.max(a, b)}`);
      const terms = fc.array(fc.oneof(value, range), { minLength: 1, maxLength: 3 });
      return fc.oneof(fc.constant("*"), terms.map(String));
    };
    const schedule = fc.tuple(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 6));
    fc.assert(
      fc.property(schedule, fc.integer({ min: 1.7e9, max: 2e9 }), (fields, seconds) => {
        const text = fields.join(" ");
        const expected = new Cron(text, { utcOffset: 0 }).nextRun(new Date(seconds * 1000));
        expect(nextMatch(parseCron(text), seconds * 1000)).toBe(expected!.getTime());
      }),
      { seed: 2, numRuns: 300 },
    );
  });
});

describe("the window", () => {
  test("opens and shuts on the millisecond, and follows a clock that is set back", async () => {
    const source = connect({});
    expect(await readAt(source, "2026-06-01T07:59:59.999Z")).toMatchObject({
      values: [0],
      active: false,
      changesInMs: 1,
    });
    expect(await readAt(source, "2026-06-01T08:00:00Z")).toMatchObject({ values: [5], active: true });
    expect(await readAt(source, "2026-06-01T07:00:00Z")).toMatchObject({ values: [0] });
    expect(await readAt(source, "2026-06-01T18:00:00Z")).toMatchObject({ values: [0], active: false });
  });

  test("spans midnight and skips the weekend, in a zone with a half hour", async () => {
    const metadata = { timezone: "Asia/Kolkata", start: "0 22 * * 1-5", end: "0 6 * * 2-6" };
    expect(await edges(metadata, "2026-06-05T06:00Z", 96)).toEqual([
      "open 06-05T16:30",
      "shut 06-06T00:30",
      "open 06-08T16:30",
      "shut 06-09T00:30",
    ]);
  });

  test("lets a schedule name its own zone", async () => {
    expect(await edges({ start: "CRON_TZ=Asia/Tokyo 0 20 * * *" }, "2026-06-01T00:00Z", 24)).toEqual([
      "open 06-01T11:00",
      "shut 06-01T18:00",
    ]);
  });

  // New York's clocks go from 02:00 to 03:00 at 07:00 UTC on 8 March, and from 02:00 to 01:00 at 06:00 UTC on 1 November.
  test.each([
    ["keeps local hours in spring", "0 8", "0 9", "03-07", ["open 03-08T12:00", "shut 03-08T13:00"]],
    ["keeps local hours in autumn", "0 8", "0 9", "10-31", ["open 11-01T13:00", "shut 11-01T14:00"]],
    ["opens at the jump over its start", "30 2", "0 6", "03-07", ["open 03-08T07:00", "shut 03-08T10:00"]],
    ["shuts at the jump over its end", "0 22", "30 2", "03-07", ["open 03-08T03:00", "shut 03-08T07:00"]],
    ["stays shut if the jump skips all of it", "10 2", "40 2", "03-07", []],
    ["opens at the first of two starts", "30 1", "0 6", "10-31", ["open 11-01T05:30", "shut 11-01T11:00"]],
    ["shuts at the second of two ends", "0 22", "30 1", "10-31", ["open 11-01T02:00", "shut 11-01T06:30"]],
    ["stays open if it would shut for part of the repeated hour", "40 1", "10 1", "10-31", []],
    ["stays open between its repeats", "10 1", "40 1", "10-31", ["open 11-01T05:10", "shut 11-01T06:40"]],
  ])("%s", async (_, start, end, day, expected) => {
    const metadata = { timezone: "America/New_York", start: `${start} * * *`, end: `${end} * * *` };
    expect(await edges(metadata, `2026-${day}T18:00Z`, 24)).toEqual(expected);
  });

  // 5 June 2026 is a Friday.
  test.each([
    [
      "0 8 * * 1-5",
      "0 18 * * *",
      ["open 06-05T08:00", "shut 06-05T18:00", "open 06-08T08:00", "shut 06-08T18:00"],
    ],
    [
      "0 8 * * *",
      "0 18 * * 1-5",
      ["open 06-05T08:00", "shut 06-05T18:00", "open 06-06T08:00", "shut 06-08T18:00"],
    ],
    ["* 8-17 * * 5", "* 18-23 * * *", ["open 06-05T08:00", "shut 06-05T18:00"]],
  ])("from %s to %s follows its latest edge", async (start, end, expected) => {
    expect(await edges({ start, end }, "2026-06-05T00:00Z", 96)).toEqual(expected);
  });

  test("is open exactly when a walk back through the minutes meets a start first", async () => {
    const text = fc
      .tuple(
        fc.constantFrom("0", "30", "*/20"),
        fc.constantFrom("8", "18", "8-18", "*"),
        fc.constantFrom("*", "1-5", "6"),
      )
      .map(([minute, hour, weekday]) => `${minute} ${hour} * * ${weekday}`);
    await fc.assert(
      fc.asyncProperty(text, text, fc.nat(2000), async (start, end, step) => {
        fc.pre(start !== end);
        const now = Date.UTC(2026, 5) + step * 300_000;
        const [starts, ends] = [parseCron(start), parseCron(end)];
        let at = now;
        while (nextMatch(starts, at - 1) !== at && nextMatch(ends, at - 1) !== at) at -= 300_000;
        expect((await readAt(connect({ start, end }), now)).active).toBe(nextMatch(starts, at - 1) === at);
      }),
      { seed: 4, numRuns: 60 },
    );
  });

  test("never changes sooner than it said, around any clock change", async () => {
    const change = fc.constantFrom(
      ["America/New_York", "2026-11-01T06:00Z"],
      ["Europe/Paris", "2026-03-29T01:00Z"],
      ["America/Santiago", "2026-04-05T03:00Z"],
      ["Australia/Lord_Howe", "2026-04-04T15:00Z"],
    );
    const time = fc
      .tuple(fc.nat(59), fc.constantFrom(23, 0, 1, 2, 3, "*"))
      .map(([m, h]) => `${m} ${h} * * *`);
    const seconds = fc.integer({ min: -25_000, max: 25_000 });
    await fc.assert(
      fc.asyncProperty(change, time, time, seconds, async ([timezone, at], start, end, offset) => {
        fc.pre(start !== end);
        const now = Date.parse(at) + offset * 1000;
        const { active, changesInMs } = await readAt(connect({ timezone, start, end }), now);
        const later = await readAt(connect({ timezone, start, end }), now + changesInMs - 1);
        expect(later.active).toBe(active);
      }),
      { seed: 3, numRuns: 400 },
    );
  });

  test("shares a query only with the same schedule and count", () => {
    expect(connect({}).key).toBe(connect({}).key);
    expect(connect({ desiredReplicas: "6" }).key).not.toBe(connect({}).key);
    expect(connect({ start: "1 11 * * *" }).key).not.toBe(connect({ start: "11 1 * * *" }).key);
  });
});
