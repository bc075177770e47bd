// The tables of figures in the docs, from the results that the benchmarks saved.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { table } from "../../bench/results.ts";
import { PACKAGE_ROOT } from "../../dev/package-root.ts";

export const PAGES_WITH_FIGURES = ["README.md", "docs/performance.md"].map((page) =>
  join(PACKAGE_ROOT, page),
);

type Figures = Record<string, number | null | undefined>;
/** A label, a unit, and the names of one or two figures. */
type Row = [label: string, unit: string, ...names: string[]];

const LOAD_TO_SCALE: Row = [
  "More load to more replicas, median and p90",
  "s",
  "loadToScaleP50S",
  "loadToScaleP90S",
];
const ROUND: Row = ["HPA round", "s", "hpaRoundS"];
const AGE: Row = ["Age of the value, median and p99", "s", "ageP50S", "ageP99S"];
const CPU: Row = ["CPU", "cores", "cpuCores"];
const MEMORY: Row = ["Memory", "MiB", "rssMiB"];
const FAILED: Row = ["Failed reads", "", "failedReads"];
const FLEET: Row[] = [
  LOAD_TO_SCALE,
  ROUND,
  ["The HPA's wait for a value, median and p99", "ms", "readP50Ms", "readP99Ms"],
  AGE,
  ["Queries per object and minute", "", "queriesPerObjectMin"],
  ["API calls and writes per object and minute", "", "apiCallsPerObjectMin", "apiWritesPerObjectMin"],
  CPU,
  MEMORY,
  ["Creating every HPA", "s", "createAllS"],
  ["An edit to its HPA, median", "ms", "editToHpaP50Ms"],
  FAILED,
];

const brokerRows = (broker: string): Row[] => [
  [`${broker}: connections`, "", "connections"],
  [`${broker}: requests a minute`, "", "requestsPerMin"],
  [`${broker}: CPU`, "cores", "cpuCores"],
  [`${broker}: memory`, "MiB", "rssMiB"],
];

/** Each block of a page is made of rows from one or more saved results. */
const BLOCKS: Record<string, { header: string[]; rows: Record<string, Row[]> }> = {
  headline: {
    header: ["upbeat, two replicas", "KEDA 2.20.2"],
    rows: {
      scrape: [
        ["200 objects: a scrape to more replicas, median", "s", "scaleP50S"],
        ["200 objects: a scrape to a wake from zero, median", "s", "wakeP50S"],
      ],
      fleet: [
        ["1,000 objects: more load to more replicas, median", "s", "loadToScaleP50S"],
        ["1,000 objects: the HPA's wait for a value, median", "ms", "readP50Ms"],
        ["1,000 objects: CPU", "cores", "cpuCores"],
        ["1,000 objects: memory", "MiB", "rssMiB"],
      ],
    },
  },
  scrape: {
    header: ["upbeat", "KEDA", "Share of KEDA"],
    rows: {
      scrape: [
        ["A scrape to more replicas, median and p90", "s", "scaleP50S", "scaleP90S"],
        ["A scrape to a wake from zero, median and p90", "s", "wakeP50S", "wakeP90S"],
        ["The limit: a scrape until a query sees it, and one write", "s", "limitS"],
        ["Requests to Prometheus per object and minute", "", "requestsPerObjectMin"],
        CPU,
      ],
    },
  },
  fleet: { header: ["upbeat", "KEDA", "Share of KEDA"], rows: { fleet: FLEET } },
  "fleet-lifted": { header: ["upbeat", "KEDA, cached", "Share of KEDA"], rows: { "fleet-lifted": FLEET } },
  brokers: {
    header: ["upbeat", "KEDA", "Share of KEDA"],
    rows: { "fleet-redis": brokerRows("Redis"), "fleet-kafka": brokerRows("Kafka") },
  },
  jobs: {
    header: ["upbeat", "KEDA", "Share of KEDA"],
    rows: {
      jobs: [
        MEMORY,
        ["CPU at rest", "cores", "cpuCores"],
        ["API calls a minute at rest", "", "callsPerMin"],
        ["A reading to its first Job", "ms", "firstJobMs"],
        ["A reading to the last of 500", "s", "burstS"],
        ["Another object's pause, without and in a burst", "ms", "quietPauseMs", "burstPauseMs"],
        ["Another object's wake, without and in a burst", "ms", "quietWakeMs", "burstWakeMs"],
        ["Jobs beyond the demand", "", "surplus"],
      ],
    },
  },
  "adapter-headline": {
    header: ["upbeat", "prometheus-adapter 0.12"],
    rows: {
      adapter: [
        ["500 plain HPAs: the wait for a value, median", "ms", "readP50Ms"],
        ["500 plain HPAs: peak memory", "MiB", "peakMiB"],
      ],
    },
  },
  adapter: {
    header: ["upbeat", "prometheus-adapter", "Share of the adapter"],
    rows: {
      adapter: [
        ["The HPA's wait for a value, median", "ms", "readP50Ms"],
        ["More load to more replicas, median", "s", "loadToScaleP50S"],
        ["The same with one worker, and the HPA's round", "s", "oneWorkerLoadToScaleP50S", "oneWorkerRoundS"],
        ["Queries per HPA and minute", "", "queriesPerHpaMin"],
        ["From Prometheus a minute", "MiB", "prometheusMiBPerMin"],
        ["API calls per HPA and minute", "", "apiCallsPerHpaMin"],
        CPU,
        ["Peak memory", "MiB", "peakMiB"],
        FAILED,
      ],
      "adapter-large": [["Peak memory with 2,000,000 series and 20,000 pods", "MiB", "peakMiB"]],
    },
  },
  "fleet-10000": {
    header: ["upbeat"],
    rows: {
      "fleet-10000": [
        LOAD_TO_SCALE,
        ROUND,
        AGE,
        CPU,
        ["Memory of both replicas", "MiB", "rssMiB"],
        ["Peak memory of the larger one", "MiB", "largestRssMiB"],
        ["`upbeat top -A`, slowest of five", "s", "topS"],
        FAILED,
      ],
    },
  },
};

/** Two significant digits, and all of those before the point. */
function rounded(value: number | null | undefined, unit = ""): string {
  if (typeof value !== "number" || !Number.isFinite(value)) return "-";
  const digits = value >= 100 ? Math.round(value).toLocaleString("en-US") : Number(value.toPrecision(2));
  return `${digits} ${unit}`.trim();
}

/** None for a benchmark that has saved nothing. */
function rowsOf(benchmark: string, rows: Row[]): string[][] {
  const path = join(PACKAGE_ROOT, "bench/results", `${benchmark}.json`);
  if (!existsSync(path)) return [];
  const { subjects } = JSON.parse(readFileSync(path, "utf8")) as {
    subjects: Record<string, Figures | undefined>;
  };
  const [ours, theirs] = [
    subjects.upbeat ?? {},
    subjects.keda ?? subjects["keda-live"] ?? subjects.adapter ?? {},
  ];
  return rows.map(([label, unit, ...names]) => [
    label,
    ...[ours, theirs].map((figures) => names.map((name) => rounded(figures[name], unit)).join(", ")),
    names.map((name) => rounded((ours[name] ?? NaN) / (theirs[name] ?? NaN))).join(", "),
  ]);
}

/** The page, with a fresh table between each `<!-- figures: NAME -->` and its `<!-- end -->`. */
export function withFigures(page: string): string {
  return page.replace(
    /(<!-- figures: (\S+) -->)[^]*?(<!-- end -->)/g,
    (_, start: string, name: string, end: string) => {
      const block = BLOCKS[name];
      if (!block) throw new Error(`no table of figures is called ${name}`);
      const rows = Object.entries(block.rows).flatMap(([benchmark, wanted]) => rowsOf(benchmark, wanted));
      return [start, ...(rows.length > 0 ? [table(["", ...block.header], rows)] : []), end].join("\n\n");
    },
  );
}
