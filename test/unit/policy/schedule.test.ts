import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeProblem } from "../../../src/model/problem.ts";
import type { ScalingScheduleSpec } from "../../../src/model/schemas/scaling-schedule.ts";
import { parseCron } from "../../../src/lang/cron/expression.ts";
import { windowAt } from "../../../src/lang/cron/window.ts";
import { findZone } from "../../../src/lang/cron/zone.ts";
import { boundsAt } from "../../../src/policy/schedule/bounds.ts";
import { spansFrom } from "../../../src/lang/cron/calendar.ts";
import { selects } from "../../../src/policy/schedule/selector.ts";
import { planSchedule } from "../../../src/spec/scaling-schedule.ts";

type Windows = ScalingScheduleSpec["windows"];
const [MINUTE, HOUR] = [60_000, 3_600_000];
const NOON = Date.parse("2030-06-03T12:00:00Z");
const at = (minutes: number) => new Date(NOON + minutes * MINUTE).toISOString();
const plan = (...windows: Windows) => planSchedule("sale", { selector: {}, windows }).plan!;
const own = { minReplicas: 2, maxReplicas: 10 };
const pair = (wallMs: number, ...windows: Windows) => {
  const { minReplicas, maxReplicas } = boundsAt(own, [plan(...windows)], wallMs);
  return [minReplicas, maxReplicas];
};
const hour = { from: at(0), until: at(60) };

describe("bounds", () => {
  test.each<[string, Windows, number[]]>([
    ["a minimum is raised", [{ minReplicas: 5 }], [5, 10]],
    ["a minimum is never lowered", [{ minReplicas: 1 }], [2, 10]],
    ["a maximum is replaced", [{ maxReplicas: 4 }], [2, 4]],
    ["a minimum stays within the maximum", [{ minReplicas: 50 }], [10, 10]],
    ["so does the object's own", [{ maxReplicas: 1 }], [1, 1]],
    [
      "the highest of each wins",
      [{ minReplicas: 6 }, { minReplicas: 3, maxReplicas: 7 }, { maxReplicas: 4 }],
      [6, 7],
    ],
  ])("%s", (_, windows, expected) => {
    const dated = windows.map((window) => ({ ...hour, ...window }));
    expect([-1, 0, HOUR - 1, HOUR].map((ms) => pair(NOON + ms, ...dated))).toEqual([
      [2, 10],
      expected,
      expected,
      [2, 10],
    ]);
  });

  test("a ramp moves both bounds in steps, there and back", () => {
    const window = { ...hour, minReplicas: 12, maxReplicas: 30, rampUp: "20s", rampDown: "20s" };
    const along = (from: number) =>
      [-1, 0, 5, 10, 15, 20].map((s) => pair(from + s * 1000, window).join("-"));
    expect(along(NOON - 20_000)).toEqual(["2-10", "4-14", "6-18", "8-22", "10-26", "12-30"]);
    expect(along(NOON + HOUR)).toEqual(["12-30", "10-26", "8-22", "6-18", "4-14", "2-10"]);
  });

  test("a ramp does not undo the maximum of a window that is open", () => {
    const later = { from: at(30), until: at(90), maxReplicas: 3, rampUp: "20m" };
    expect(pair(NOON + 11 * MINUTE, { ...hour, maxReplicas: 5 }, later)).toEqual([2, 5]);
  });

  test("the window that sets a bound is named, with its end by its own clocks", () => {
    const office = { name: "office", start: "0 8 * * *", end: "0 18 * * *", timezone: "Asia/Kolkata" };
    expect(
      boundsAt(own, [plan({ ...hour, minReplicas: 3 }, { ...office, minReplicas: 4 })], NOON),
    ).toMatchObject({
      minBy: { schedule: "sale", window: "office", phase: "Open", until: "2030-06-03T18:00:00+05:30" },
      maxBy: undefined,
      changesAt: NOON + 30 * MINUTE,
    });
  });

  test("with ramps, no step of any mix of windows cuts the maximum by much, and none is missed", () => {
    const window = fc.record({
      from: fc.nat(60),
      length: fc.integer({ min: 1, max: 60 }),
      max: fc.integer({ min: 1, max: 200 }),
    });
    const property = fc.property(fc.array(window, { minLength: 1, maxLength: 3 }), (list) => {
      const ramps = { rampUp: "10m", rampDown: "17m" };
      const schedules = [
        plan(
          ...list.map(({ from, length, max }) => ({
            from: at(from),
            until: at(from + length),
            maxReplicas: max,
            ...ramps,
          })),
        ),
      ];
      for (let bounds = boundsAt(own, schedules, NOON - HOUR); bounds.changesAt < Infinity;) {
        const next = boundsAt(own, schedules, bounds.changesAt);
        expect(boundsAt(own, schedules, bounds.changesAt - 1).maxReplicas).toBe(bounds.maxReplicas);
        expect(bounds.maxReplicas - next.maxReplicas).toBeLessThanOrEqual(
          Math.ceil((list.length * 200) / 61),
        );
        bounds = next;
      }
    });
    fc.assert(property, { seed: 18, numRuns: 20 });
  });
});

describe("across daylight-saving changes", () => {
  const CHANGES = [
    ["Europe/Paris", "2030-03-31T01:00:00Z"],
    ["Europe/Paris", "2030-10-27T01:00:00Z"],
    ["America/New_York", "2030-03-10T07:00:00Z"],
    ["America/New_York", "2030-11-03T06:00:00Z"],
    ["Australia/Lord_Howe", "2030-04-06T15:00:00Z"],
    ["Australia/Lord_Howe", "2030-10-05T15:30:00Z"],
    ["America/Santiago", "2030-04-07T03:00:00Z"],
    ["America/Santiago", "2030-09-08T04:00:00Z"],
  ] as const;
  const daily = fc
    .tuple(fc.constantFrom(0, 15, 30, 45), fc.constantFrom(23, 0, 1, 2, 3, 4))
    .map(([m, h]) => `${m} ${h} * * *`);
  const cases = fc
    .record({
      change: fc.constantFrom(...CHANGES),
      start: daily,
      end: daily,
      minutes: fc.array(fc.integer({ min: -200, max: 200 }), { minLength: 10 }),
    })
    .filter(({ start, end }) => start !== end);

  test("a window is open when a cron trigger's is, whatever was asked before", () => {
    const property = fc.property(cases, ({ change: [timezone, instant], start, end, minutes }) => {
      const schedules = [plan({ start, end, timezone, minReplicas: 5 })];
      const edge = (text: string) => ({ expression: parseCron(text), zone: findZone(timezone)! });
      for (const wallMs of minutes.map((minute) => Date.parse(instant) + minute * MINUTE))
        expect(boundsAt(own, schedules, wallMs).minReplicas).toBe(
          windowAt(edge(start), edge(end), wallMs).open ? 5 : 2,
        );
    });
    fc.assert(property, { seed: 18, numRuns: 200 });
  });

  test("a ramp lasts its length in real time, and a fresh start gives the same bounds", () => {
    const property = fc.property(cases, ({ change: [timezone, instant], start, end, minutes }) => {
      const window = {
        start,
        end,
        timezone,
        minReplicas: 200,
        maxReplicas: 200,
        rampUp: "2h",
        rampDown: "90m",
      };
      const schedule = plan(window);
      const { calendar } = plan(window).windows[0]!;
      const spans = [];
      for (let wallMs = Date.parse(instant) - 50 * HOUR; spans.length < 5; wallMs = spans.at(-1)!.until)
        spans.push(calendar.around(wallMs).next!);
      for (const wallMs of minutes.map((minute) => Date.parse(instant) + minute * MINUTE)) {
        const bounds = boundsAt(own, [schedule], wallMs);
        expect(bounds).toEqual(boundsAt(own, [plan(window)], wallMs));
        const near = spans.some(
          ({ from, until }) => wallMs >= from - 2 * HOUR && wallMs < until + 1.5 * HOUR,
        );
        expect(bounds.minReplicas > 2).toBe(near);
        expect(bounds.changesAt).toBeGreaterThan(wallMs);
      }
    });
    fc.assert(property, { seed: 18, numRuns: 100 });
  });

  test.each([
    [
      "a skipped start takes effect at the jump",
      "30 2",
      "0 4",
      "03-30T12",
      "03-31T03:00:00+02:00",
      "03-31T04:00:00+02:00",
    ],
    [
      "a window that is skipped whole waits a day",
      "10 2",
      "40 2",
      "03-30T12",
      "04-01T02:10:00+02:00",
      "04-01T02:40:00+02:00",
    ],
    [
      "a repeated hour is open throughout",
      "10 2",
      "40 2",
      "10-26T12",
      "10-27T02:10:00+02:00",
      "10-27T02:40:00+01:00",
    ],
  ])("%s", (_, start, end, after, from, until) => {
    const { calendar } = plan({
      start: `${start} * * *`,
      end: `${end} * * *`,
      timezone: "Europe/Paris",
      minReplicas: 1,
    }).windows[0]!;
    const [span] = spansFrom(calendar, Date.parse(`2030-${after}:00:00Z`));
    expect([calendar.local(span!.from), calendar.local(span!.until)]).toEqual([
      `2030-${from}`,
      `2030-${until}`,
    ]);
  });
});

test("selectors are Kubernetes'", () => {
  const labels = { tier: "front" };
  const holds = (key: string, operator: string, values?: string[]) =>
    selects({ matchExpressions: [{ key, operator, values }] }, labels);
  expect([
    selects({}, labels),
    selects({ matchLabels: labels }, labels),
    selects({ matchLabels: labels }, {}),
  ]).toEqual([true, true, false]);
  expect([
    holds("tier", "In", ["front"]),
    holds("team", "NotIn", [""]),
    holds("tier", "Exists"),
    holds("constructor", "DoesNotExist"),
  ]).not.toContain(false);
  expect([
    holds("team", "In", [""]),
    holds("tier", "NotIn", ["front"]),
    holds("team", "Exists"),
    holds("tier", "DoesNotExist"),
  ]).not.toContain(true);
});

const office = {
  from: undefined,
  until: undefined,
  start: "0 8 * * 1-5",
  end: "0 18 * * 1-5",
  timezone: "UTC",
};
test.each<[Windows[number], RegExp]>([
  [{ from: "2030-06-03T12:00:00" }, /\.from: has no zone; end it with Z/],
  [{ from: "2030-02-30T12:00:00Z" }, /\.from: must be a time such as/],
  [{ from: "2030-06-03" }, /\.from: must be a time such as/],
  [{ until: undefined }, /\.until: is required/],
  [{ until: at(0) }, /\.until: is not after from/],
  [{ timezone: "UTC" }, /\.timezone: is only for start and end/],
  [{ start: "0 8 * * *" }, /\]: must have either from and until, or/],
  [{ ...office, timezone: undefined }, /\.timezone: is required/],
  [{ ...office, timezone: "Local" }, /\.timezone: names no time zone/],
  [{ ...office, timezone: "IST" }, /\.timezone: .*IANA name/],
  [{ ...office, start: "0 25 * * *" }, /\.start: has "25" as its hour/],
  [{ ...office, end: "0 18 * * *" }, /\.end: comes twice with no start between/],
  [{ ...office, end: "0 8 * * mon-fri" }, /\.end: comes at the same times as start/],
  [{ ...office, end: "0 8 30 2 *" }, /\.end: is a date that never comes/],
  [{ rampUp: "30" }, /\.rampUp: must be a duration/],
  [{ rampDown: "169h" }, /\.rampDown: is over 168h/],
  [{ minReplicas: undefined }, /\]: changes no bound/],
  [{ maxReplicas: 2 }, /\.minReplicas: 3 is above maxReplicas \(2\)/],
  [{ name: "a,b" }, /\.name: must be up to 63 letters/],
])("%j is refused with the field and the remedy", (fault, message) => {
  const { plan, problems } = planSchedule("sale", {
    selector: {},
    windows: [{ ...hour, minReplicas: 3, ...fault }],
  });
  expect(plan).toBeUndefined();
  expect(problems.map(describeProblem)).toEqual([expect.stringMatching(message)]);
});
