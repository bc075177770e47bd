import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { scaledObject, scalingSchedule } from "../../../dev/cluster/manifests.ts";
import { createProgram } from "../../../src/cli/program.ts";
import { edited } from "../../../src/cli/replay/edits.ts";
import { windowLeftToStep } from "../../../src/cli/replay/implicit-window.ts";
import { parseDuration, parseTime, spellDuration } from "../../../src/cli/replay/times.ts";
import { listen } from "../../support/http-source.ts";
import { history, START } from "./history.ts";

const folder = mkdtempSync(join(tmpdir(), "upbeat-replay-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

const REDIS = { type: "redis", metadata: { address: "redis:6379", listName: "jobs", listLength: "5" } };

const trigger = (metadata = {}) => ({
  type: "prometheus",
  metadata: { serverAddress: "http://prometheus.test", query: "orders", threshold: "10", ...metadata },
});
const web = (spec = {}, name = "web") => scaledObject(name, { triggers: [trigger()], ...spec });

let files = 0;
function saved(...documents: object[]) {
  const file = join(folder, `${files++}.yaml`);
  const text = documents.map((document) => stringify(document)).join("---\n");
  writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  return file;
}

async function run(...args: string[]) {
  const lines: string[] = [];
  vi.spyOn(console, "log").mockImplementation((line) => lines.push(line));
  vi.spyOn(console, "error").mockImplementation(() => undefined);
  const range = ["--from", "2024-01-01", "--to", "2024-01-01T10:00"];
  await createProgram().parseAsync(["replay", ...range, ...args], { from: "user" });
  return lines.join("\n");
}
const json = async (...args: string[]) => JSON.parse(await run(...args, "-o", "json"));

test("a schedule applies from the object's file, and is compared from a second one", async () => {
  const { url } = await history(() => 40);
  const object = scaledObject("web", { triggers: [trigger()] }, { labels: { tier: "front" } });
  const window = { from: "2024-01-01T02:00:00Z", until: "2024-01-01T03:00:00Z", minReplicas: 14 };
  const sale = (edit = {}, tier = "front") => scalingSchedule("sale", { tier }, [{ ...window, ...edit }]);
  // Ten more replicas for the hour, and through the scale-down window after it.
  const withSale = expect.closeTo(40 + (10 * (3600 + 300)) / 3600);
  const of = (...files: string[]) => json(...files, "--prometheus", url);
  expect(await of(saved(object, sale()))).toMatchObject({ replicaHours: withSale, notes: [] });
  expect(await of(saved(object), saved(sale()))).toMatchObject({
    replicaHours: 40,
    compared: { replicaHours: withSale },
  });
  expect(await of(saved(object, sale({}, "back")))).toMatchObject({
    replicaHours: 40,
    notes: ["ScalingSchedule sale does not select web."],
  });
  const later = sale({ from: "2025-01-01T00:00:00Z", until: "2025-01-02T00:00:00Z" });
  expect((await of(saved(object, later))).notes).toEqual([
    "ScalingSchedule sale has no window in this time.",
  ]);
  await expect(of(saved(object, sale({ from: "2024-01-01T02:00" })))).rejects.toThrow(/from: has no zone/);
});

test("a replay ends now at the latest", async () => {
  const { url } = await history((second) => (second <= 3600 ? 40 : undefined));
  vi.spyOn(Date, "now").mockReturnValue((START + 3600) * 1000);
  expect(await json(saved(web()), "--prometheus", url)).toMatchObject({ replicaHours: 4, changes: [] });
});

test("--set and a second file are compared alike, on one fetch", async () => {
  const { url, requests } = await history(() => 40);
  const [file, other] = [saved(web()), saved(web({ triggers: [trigger({ threshold: "20" })] }))];
  const compared = { replicaHours: 40, compared: { replicaHours: 20 } };
  expect(await json(file, other, "--prometheus", url)).toMatchObject(compared);
  expect(requests).toHaveLength(1);
  expect(await run(file, "--set", "threshold=20", "--prometheus", url)).toMatch(
    /Replica-hours +40 +20 +-20 \(-50%\)/,
  );
});

test("both sides fall short against one capacity, which is the first one's threshold unless given", async () => {
  const { url } = await history(() => 40);
  const args = [saved(web()), "--prometheus", url, "--set", "threshold=100"];
  expect(await json(...args)).toMatchObject({
    replicaHoursShort: 0,
    compared: { replicaHoursShort: 30, secondsShort: 36_000 },
    notes: [expect.stringMatching(/a replica carries 10, .* --capacity/)],
  });
  expect(await json(...args, "--capacity", "16")).toMatchObject({
    replicaHoursShort: 0,
    compared: { replicaHoursShort: 15 },
    notes: [],
  });
  const two = saved(web({ triggers: [trigger(), { ...trigger(), name: "b" }] }));
  expect(await json(two, "--prometheus", url, "--capacity", "b=8")).toMatchObject({ replicaHoursShort: 10 });
  await expect(run(two, "--prometheus", url, "--capacity", "8")).rejects.toThrow(/several loads/);
  await expect(run(...args, "--capacity", "0")).rejects.toThrow(/a number above 0/);
  await expect(run(...args, "--capacity", "c=3")).rejects.toThrow(/names no trigger/);
});

test("a server that moves a range down to multiples of its step loses no point", async () => {
  const { url } = await listen(({ url }) => {
    const [start, end, step] = ["start", "end", "step"].map((name) => Number(url.searchParams.get(name)));
    const length = Math.floor((end! - start!) / step!) + 1;
    const values = Array.from({ length }, (_, index) => [start! - (start! % step!) + index * step!, "40"]);
    return { status: "success", data: { resultType: "matrix", result: [{ values }] } };
  });
  const range = ["--from", "2024-01-01T00:00:10", "--to", "2024-01-04T00:00:10"];
  expect(await json(saved(web()), "--prometheus", url, ...range)).toMatchObject({ changes: [], notes: [] });
});

test.each([
  ["sum(increase(orders_total))", "increase"],
  ["rate(a[1m]) + RATE(b{c='[5m]'})", "RATE"],
  ["max_over_time(rate(a[1m]))", "max_over_time"],
  ["sum(increase(a[2i]))", "2i"],
  ["sum(rate(a[1m])) + quantile_over_time(0.9, (b)[5m:1m] offset 1m)", undefined],
  ["sum by (rate) (lag{changes='1'}) + timestamp(a)", undefined],
])("in %s, the step sets the window of %s", (query, part) => {
  expect(windowLeftToStep(query)).toBe(part);
});

/** 40 for two hours, and then what `later` gives. The witnesses of an empty result show these signs. */
function flawed(later: string | undefined, { signs = [] as string[], warnings = [] as string[] } = {}) {
  return listen(({ url }) => {
    const [start, end, step] = ["start", "end", "step"].map((name) => Number(url.searchParams.get(name)));
    if (url.pathname.endsWith("/query")) {
      const result = signs.map((sign) => ({ metric: { witness: `0 ${sign}` }, value: [0, "1"] }));
      return { status: "success", data: { resultType: "vector", result } };
    }
    const times = Array.from({ length: (end! - start!) / step! + 1 }, (_, index) => start! + index * step!);
    const values = times
      .map((time) => [time, time < START + 7200 ? "40" : later])
      .filter(([, value]) => value);
    return { status: "success", warnings, data: { resultType: "matrix", result: [{ values }] } };
  });
}

test.each<[string, number, RegExp, Parameters<typeof flawed>, object?, string[]?]>([
  ["a hole with a target down", 4, /no sign that its series/, [undefined, { signs: ["had", "down"] }]],
  ["a hole with no witness", 4, /no sign that its series/, [undefined]],
  ["a hole whose targets are up", 0, /counts as 0/, [undefined, { signs: ["had"] }]],
  ["a hole that the manifest calls 0", 0, /counts as 0/, [undefined], { ignoreNullValues: "true" }],
  ["a hole that the caller calls 0", 0, /counts as 0/, [undefined], {}, ["--gaps", "empty"]],
  ["a fall in a partial answer", 4, /warnings.* 100% of the time/, ["10", { warnings: ["a store is down"] }]],
  ["a rise in a partial answer", 8, /warnings/, ["80", { warnings: ["a store is down"] }]],
  ["+Inf", 4, /is \+Inf for 80%/, ["+Inf", { signs: ["usable"] }]],
])(
  "%s leaves %i replicas, and starts no fallback",
  async (_, replicas, note, server, metadata = {}, flags = []) => {
    const { url } = await flawed(...server);
    const file = saved(
      web({ triggers: [trigger(metadata)], fallback: { failureThreshold: 3, replicas: 9 } }),
    );
    const { changes, initialReplicas, notes } = await json(file, "--prometheus", url, ...flags);
    expect(changes.at(-1)?.to ?? initialReplicas).toBe(replicas);
    expect(notes).toEqual([expect.stringMatching(note)]);
  },
);

test("the witnesses of a hole are asked once, about its start", async () => {
  const { url, requests } = await flawed(undefined);
  await run(saved(web()), "--prometheus", url);
  expect(requests.map(({ url }) => url.searchParams.get("time"))).toEqual([null, `${START + 7200}`]);
});

test("a folder is refused by name", async () => {
  await expect(run(folder)).rejects.toThrow(/is a folder; name the manifest/);
});

test("a stand-in gives a trigger a history", async () => {
  const { url, requests } = await history(() => 40);
  const file = saved(web({ triggers: [REDIS] }));
  expect(await json(file, "--query", 'redis=sum(keys{a="b"})', "--prometheus", url)).toMatchObject({
    replicaHours: 80,
  });
  expect(requests[0]!.url.searchParams.get("query")).toBe('sum(keys{a="b"})');
});

test("the time before the oldest data is left out, and not taken for zero", async () => {
  const { url } = await history((second) => (second < 3600 ? undefined : 40));
  const notes = [expect.stringMatching(/no data before/)];
  expect(await json(saved(web()), "--prometheus", url)).toMatchObject({
    from: "2024-01-01T01:00:00Z",
    replicaHours: 36,
    notes,
  });
});

test("series that follow each other are one, and those that overlap are refused", async () => {
  const early = (second: number) => (second < 3600 ? 40 : undefined);
  const inTurn = await history(early, (second) => (early(second) ? undefined : 40));
  expect(await json(saved(web()), "--prometheus", inTurn.url)).toMatchObject({ replicaHours: 40 });
  await expect(run(saved(web()), "--prometheus", (await history(early, early)).url)).rejects.toThrow(
    /several series/,
  );
});

test("a token goes only to an address that the caller names, beside the manifest's own headers", async () => {
  const { url, requests } = await history(() => 40);
  const file = saved(
    web({ triggers: [trigger({ serverAddress: url, customHeaders: "X-Scope-OrgID=shop" })] }),
  );
  await expect(run(file, "--token", "secret")).rejects.toThrow(/only to an address given with --prometheus/);
  expect(requests).toEqual([]);
  await run(file, "--prometheus", url, "--token", "secret", "--header", "X-Team: a: b");
  expect(requests[0]!.headers).toMatchObject({
    authorization: "Bearer secret",
    "x-team": "a: b",
    "x-scope-orgid": "shop",
  });
});

test("users' text stays text in the terminal and the page, which loads nothing", async () => {
  const { url } = await history(() => 40);
  const query = 'a{b="</script><!--<img src=x>\u001b[2J"}';
  const page = join(folder, "page.html");
  const text = await run(saved(web({ triggers: [trigger({ query })] })), "--prometheus", url, "--html", page);
  expect(text).toContain("\\u001b[2J");
  const html = readFileSync(page, "utf8");
  expect(html).not.toMatch(/<img|<!--|<link|<script src/);
  expect(JSON.parse(/id="data">(.*?)<\/script>/.exec(html)![1]!).loads[0].label).toBe(query);
  expect(html).toContain("Leon Sorokin");
});

test.each<[RegExp, object[], ...string[]]>([
  [/several ScaledObjects \(web, api\); choose one with --name/, [web(), web({}, "api")]],
  [/no ScaledObject named "api"/, [web()], "--name", "api"],
  [/ScaledJob cannot be replayed/, [{ ...web(), kind: "ScaledJob" }]],
  [/line \d+: spec.triggers\[0\].metadata.threshold/, [web({ triggers: [trigger({ threshold: "ten" })] })]],
  [
    /paused/,
    [
      scaledObject(
        "web",
        { triggers: [trigger()] },
        { annotations: { "autoscaling.keda.sh/paused": "true" } },
      ),
    ],
  ],
  [/has no history/, [web({ triggers: [REDIS] })]],
  [/names no trigger/, [web()], "--query", "queue=up"],
  [/did you mean maxReplicaCount/, [web()], "--set", "maxReplicaCont=3"],
  [/several triggers take it/, [web({ triggers: [trigger(), trigger()] })], "--set", "threshold=3"],
  [/give one field two values/, [web()], "--set", "threshold=3", "--set", "triggers[0].metadata.threshold=4"],
  [
    /window of "increase" .*\[2m\]/,
    [web({ triggers: [trigger({ query: "increase(a)", queryParameters: "step=2m" })] })],
  ],
  [/no field/, [web()], "--set", "__proto__.x=3"],
  [/must come before/, [web()], "--from", "2025-01-01"],
  [/give a later --from/, [web()], "--from", "2014-01-01"],
  [/no data from 2024-01-01T00:00:00Z/, [web()]],
])("it refuses with %s", async (message, documents, ...args) => {
  const { url } = await history();
  await expect(run(saved(...documents), "--prometheus", url, ...args)).rejects.toThrow(message);
});

test("--set gives each value the type that its field wants", () => {
  const edits = [
    "maxReplicaCount=7",
    "query=a{b=~'c'}",
    'metadata.annotations["a.b/c"]=false',
    "triggers[1]=null",
  ];
  expect(edits.reduce(edited, web({ triggers: [trigger(), REDIS] }))).toEqual(
    scaledObject(
      "web",
      { maxReplicaCount: 7, triggers: [trigger({ query: "a{b=~'c'}" })] },
      { annotations: { "a.b/c": "false" } },
    ),
  );
});

test("times are read as ages, dates or Unix seconds", () => {
  const now = (START + 86_400) * 1000;
  for (const text of ["1d", "-24h", "now-23h60m", "2024-01-01", "2024-01-01 01:00+01:00", `${START}`])
    expect(parseTime(text, now), text).toBe(START * 1000);
  for (const text of ["", "7", "yesterday", "2024-02-30", "2024-01-01T25:00", "1.5h"])
    expect(() => parseTime(text, now), text).toThrow(/is no time/);
  const keepsMost = fc.property(fc.nat(1e8), (seconds) => {
    const read = parseDuration(spellDuration(seconds * 1000).replace(" ", "")) / 1000;
    return read <= seconds && read >= seconds * 0.95;
  });
  fc.assert(keepsMost, { seed: 1 });
});
