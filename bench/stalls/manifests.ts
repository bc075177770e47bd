import type { Planned } from "../../src/model/plan.ts";
import type { SchedulePlan } from "../../src/model/schedule.ts";
import type { ScaledObjectSpec } from "../../src/model/schemas/scaled-object.ts";
import { MAX_CRON_LENGTH } from "../../src/lang/cron/expression.ts";
import { MAX_FORMULA_LENGTH } from "../../src/lang/formula/limits.ts";
import { boundsAt } from "../../src/policy/schedule/bounds.ts";
import { MAX_PAIRS } from "../../src/scalers/fields.ts";
import { scalerOf } from "../../src/scalers/index.ts";
import { MAX_LOCATION_LENGTH } from "../../src/scalers/metrics-api/format.ts";
import { planScaledJob } from "../../src/spec/scaled-job.ts";
import { planScaledObject } from "../../src/spec/scaled-object.ts";
import { MAX_NAMESPACE_WINDOWS, MAX_WINDOWS, planSchedule } from "../../src/spec/scaling-schedule.ts";
import { MAX_RAMP_HOURS } from "../../src/spec/schedule-times.ts";
import { MAX_TOTAL_KEYS, MAX_TOTAL_LENGTH, MAX_TRIGGERS } from "../../src/spec/triggers.ts";
import { fill, times, type Case } from "./case.ts";

type Metadata = Record<string, string>;

const ROOM = Math.floor(MAX_TOTAL_LENGTH / MAX_TRIGGERS) - 120;
const ZONES = Intl.supportedValuesOf("timeZone");
const PROMETHEUS = { serverAddress: "http://prometheus.test", query: "up", threshold: "1" };
const CRON = { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "2" };

function objectOf(type: string, metadata: (index: number) => Metadata, formula?: string): () => Planned {
  const spec: ScaledObjectSpec = {
    scaleTargetRef: { name: "web" },
    triggers: times(MAX_TRIGGERS, (index) => ({ type, name: `t${index}`, metadata: metadata(index) })),
    ...(formula && { advanced: { scalingModifiers: { formula, target: "1" } } }),
  };
  return () => planScaledObject({ name: "web", namespace: "shop", spec });
}

function parsing(...object: Parameters<typeof objectOf>): Case {
  return () => {
    const plan = objectOf(...object);
    return () => plan().problems[0]?.message ?? "accepted";
  };
}

const formula = (text: string): Case => parsing("cron", () => CRON, text);

function longList(last: number, length: number): string {
  const terms = times(last, (from) => times(last - from, (to) => `${from}-${last - to}`)).flat();
  return terms
    .join()
    .slice(0, length)
    .replace(/,[^,]*$/, "");
}

const readingCrons: Case = () => {
  const start = "59 23 29 2 *";
  const { plan } = objectOf("cron", (at) => ({
    ...CRON,
    timezone: ZONES[at] ?? "",
    start,
    end: `58${start.slice(2)}`,
  }))();
  const sources =
    plan?.triggers.map((one) => scalerOf(one).connect?.(one.config, {} as never, {} as never)) ?? [];
  return async () =>
    `${(await Promise.all(sources.map(async (one) => one?.read(AbortSignal.abort(), [])))).length} read`;
};

function scheduleOf(first: number, start: string, end: string): Planned<SchedulePlan> {
  const ramps = { rampUp: `${MAX_RAMP_HOURS}h`, rampDown: `${MAX_RAMP_HOURS}h` };
  const windows = times(MAX_WINDOWS, (at) => {
    return { start, end, timezone: ZONES[(first + at) % ZONES.length], minReplicas: at + 1, ...ramps };
  });
  return planSchedule("sale", { selector: {}, windows });
}

/** An object that all the windows of its namespace select. */
function bounding(start: string, end: string): Case {
  return () => {
    const count = Math.floor(MAX_NAMESPACE_WINDOWS / MAX_WINDOWS);
    const plans = times(count, (at) => scheduleOf(at * MAX_WINDOWS, start, end).plan ?? []).flat();
    const own = { minReplicas: 0, maxReplicas: 100 };
    return () => `${plans.length} schedules, minimum ${boundsAt(own, plans, Date.now()).minReplicas}`;
  };
}

/** One object each, with as many triggers or windows as are allowed. */
export const MANIFESTS: Record<string, Case> = {
  "cron: every zone": parsing("cron", (at) => ({
    ...CRON,
    timezone: ZONES[at] ?? "",
    end: `TZ=${ZONES.at(-at)} ${CRON.end}`,
  })),
  "cron: the longest lists": parsing("cron", () => ({
    ...CRON,
    start: `${longList(59, MAX_CRON_LENGTH - 12)} * * * *`,
    end: `${longList(59, MAX_CRON_LENGTH - 12)} * 1-31 * *`,
  })),
  "job: a template of the most items": () => {
    const containers = [{ name: "work", env: times(50_000, (at) => ({ name: "A", [`v${at % 9}`]: "" })) }];
    const spec = {
      jobTargetRef: { template: { spec: { containers } } },
      triggers: [{ type: "cron", metadata: CRON }],
    };
    return () => planScaledJob({ name: "batch", namespace: "shop", spec }).problems[0]?.message ?? "accepted";
  },
  "cron: reading leap days": readingCrons,
  "schedule: the longest lists": () => () =>
    scheduleOf(0, `${longList(59, MAX_CRON_LENGTH - 12)} * * * *`, "1-59/2 * 1-31 * *").problems[0]
      ?.message ?? "accepted",
  "schedule: bounds by the minute": bounding("*/2 * * * *", "1-59/2 * * * *"),
  "schedule: bounds on leap days": bounding("58 23 29 2 *", "59 23 29 2 *"),
  "formula: sorting": formula("len(sort(sortBy(1..2200, # * 7919 % 2203)))"),
  "formula: clocks and zones": formula(
    `sum(map([${ZONES.slice(-80)
      .map((zone) => `"${zone}"`)
      .join()}], now().In(timezone(#)).Hour()))`,
  ),
  "formula: the deepest tree": formula(`${fill("1+", MAX_FORMULA_LENGTH - 1)}1`),
  "formula: faults in branches": formula("count(1..2000, true ? true : [][1] > 0)"),
  "formula: long numbers in strings": formula(`let s = "${"0".repeat(4000)}"; count(1..2000, float(s) > 0)`),
  "metadata: misspelt keys": parsing("prometheus", (at) => ({
    ...PROMETHEUS,
    ...Object.fromEntries(
      times(MAX_TOTAL_KEYS / MAX_TRIGGERS - 3, (key) => [`${"x".repeat(90)}${at}-${key}`, ""]),
    ),
  })),
  "metadata: headers": parsing("prometheus", (at) => ({
    ...PROMETHEUS,
    customHeaders: times(MAX_PAIRS, (key) => `x-${at}-${key}=1`).join(),
    queryParameters: times(MAX_PAIRS, (key) => `p${at}-${key}=1`).join(),
  })),
  "metadata: podSelector": parsing("kubernetes-workload", () => ({
    value: "1",
    podSelector: `${fill("a,", ROOM)}a`,
  })),
  "metadata: valueLocation": parsing("metrics-api", () => ({
    url: "http://source.test",
    targetValue: "1",
    valueLocation: `${"#(".repeat(30)}%"${fill("*a", MAX_LOCATION_LENGTH - 100)}"${")".repeat(30)}`,
  })),
};
