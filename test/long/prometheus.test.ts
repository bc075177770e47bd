import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually, stays } from "../../dev/machine/wait.ts";
import { ScrapingPrometheus, type Exporter } from "../../dev/servers/scraping-prometheus.ts";
import { Network } from "../../src/net/network.ts";
import { prometheus } from "../../src/scalers/prometheus.ts";
import { parsePrometheus } from "../support/http-source.ts";
import { readingsOf } from "../support/readings.ts";

const network = new Network({ allowedSources: [], caDirectories: [], proxyVariables: {} });
const { object, collector } = readingsOf(prometheus, { network });
const started: ScrapingPrometheus[] = [];
let quick: ScrapingPrometheus, slow: ScrapingPrometheus, forgetful: ScrapingPrometheus;

beforeAll(async () => {
  const start = async (intervalSeconds: number, rules = {}) => {
    const server = await ScrapingPrometheus.start({ intervalSeconds, rules });
    return (started.push(server), server);
  };
  [quick, slow, forgetful] = await Promise.all([
    start(1),
    start(5, { "job:ruled:sum": "sum(ruled)" }),
    start(1),
  ]);
});
afterAll(async () => {
  collector.stop();
  await Promise.all([network.close(), ...started.map((server) => server.remove())]);
});

const configOf = (server: ScrapingPrometheus, query: string, metadata = {}) =>
  parsePrometheus({ serverAddress: server.url, query, ...metadata }).config!;
const reaches = (state: () => unknown, expected: number | RegExp) =>
  eventually(() =>
    expect(state()).toEqual(typeof expected === "number" ? expected : expect.stringMatching(expected)),
  );
const keeps = (state: () => unknown, expected: RegExp) =>
  stays(() => expect(state()).toMatch(expected), { seconds: 3 });

describe.concurrent("an empty result", () => {
  /** A running workload whose query gives 50. */
  async function busy(job: string, text: string, query: string, server = quick, labels = {}) {
    const exporter = server.exporter({ job, ...labels }, text);
    const { state, edit, run } = object(job, [configOf(server, query)], { pollingIntervalMs: 250 });
    await reaches(state, 50);
    return {
      exporter,
      state,
      run,
      edit: (other: string, metadata = {}) => edit(configOf(server, other, metadata)),
    };
  }

  test("of a dead exporter is a lower bound, until the exporter is back", async () => {
    const { exporter, state } = await busy("dead", "dead 50", "sum(dead) > 0");
    exporter.text = undefined;
    await reaches(state, /a target that had "dead" is down/);
    exporter.text = "dead 0";
    await reaches(state, 0);
  });

  test("of an exporter that has left discovery is a lower bound, though its job scrapes other applications", async () => {
    quick.exporter({ job: "pods", app: "other" }, "other 1");
    const { exporter, state } = await busy("pods", "left 50", "sum(left)", quick, { app: "mail" });
    exporter.leave();
    await reaches(state, /no target is up that could give "left"/);
    quick.exporter({ job: "pods", app: "mail" }, "successor 1");
    await reaches(state, 0);
  });

  test.each([
    ["a misspelt metric", 'sum(NAME_typo{queue="mail"})', /no series has the name and labels/],
    ["a misspelt label", 'sum(NAME{qeue="mail"})', /no series has the name and labels/],
    ["a misspelt value", 'sum(NAME{queue="mial"})', /check the latest edit/],
    ["a window that is too short", "sum(rate(NAME[500ms]))", /too few samples in its window/],
    ["an offset from before the data", "sum(NAME offset 1w)", /no samples at its offset/],
    ["one misspelt operand", "sum(NAME) / sum(NAME_typo)", /no series has the name and labels/],
  ])("after an edit to %s is a lower bound", async (title, query, cause) => {
    const name = title.replaceAll(" ", "_");
    const { edit, state } = await busy(name, `${name}{queue="mail"} 50`, `sum(${name}{queue="mail"})`);
    edit(query.replaceAll("NAME", name));
    await reaches(state, cause);
    await keeps(state, cause);
  });

  test.each([
    ["a filter", "sum(NAME) > 100", {}],
    ["a value that is yet to come", 'sum(rate(NAME{queue="new"}[5s]))', {}],
    ["a division of 0 by 0", "sum(NAME * 0) / sum(NAME * 0)", {}],
    ["an or with one good side", "sum(NAME) > 100 or sum(NAME_typo)", {}],
    ["an unless", "NAME > 100 unless NAME_typo", {}],
    ["an absent", "absent(NAME)", {}],
    ["or vector", "sum(NAME_typo) or vector(0)", {}],
    ["ignoreNullValues", "sum(NAME_typo)", { ignoreNullValues: "true" }],
  ])("after an edit to %s is a true zero", async (title, query, metadata) => {
    const name = title.replaceAll(" ", "_");
    const { edit, state } = await busy(name, `${name}{queue="mail"} 50`, `sum(${name})`);
    edit(query.replaceAll("NAME", name), metadata);
    await reaches(state, 0);
  });

  test("of a series that ends while its exporter lives is a true zero", async () => {
    const { exporter, state } = await busy("fleeting", 'fleeting{queue="mail"} 50', "sum(fleeting)");
    exporter.text = "uptime 1";
    await reaches(state, 0);
  });

  test("of a Prometheus that has lost its data is a lower bound, though others have the metric", async () => {
    forgetful.exporter({ job: "neighbour" }, 'wiped{queue="other"} 1');
    const { exporter, state } = await busy(
      "wiped",
      'wiped{queue="mail"} 50',
      'sum(wiped{queue="mail"})',
      forgetful,
    );
    await forgetful.kill();
    exporter.text = undefined;
    await forgetful.wipe();
    await reaches(state, /whether the source has lost its data/);
  });

  test("is 0 while the workload rests, and a lower bound from the moment that it wakes", async () => {
    const { exporter, state, run } = await busy("own", "own 50", "sum(own)");
    run(false);
    exporter.text = undefined;
    await reaches(state, 0);
    run(true);
    expect(state()).toMatch(/the result is empty/);
    await reaches(state, /is down/);
  });

  test("is not what a backlog without consumers gives", async () => {
    const { exporter, state } = await busy(
      "inf",
      "backlog 100\nconsumers 2",
      "sum(backlog) / sum(consumers)",
    );
    exporter.text = "backlog 100\nconsumers 0";
    await reaches(state, /\+Inf/);
  });
});

describe.concurrent("a poll", () => {
  /** Waits for a poll that began just after a scrape of one of the exporters, and knows that it did. */
  const follows = (all: ReturnType<typeof object>["all"], exporters: Exporter[]) =>
    eventually(
      () => {
        const { outcome } = all()[0]!;
        if (outcome.kind !== "value" || !outcome.scrape) throw new Error("it follows no scrape");
        const { askedAt, scrape } = outcome;
        const misses = exporters.flatMap(({ scrapes }) =>
          scrapes.map((at) => Math.abs(askedAt - scrape.ageMs - at)),
        );
        expect(scrape.periodMs).toBe(5000);
        expect(scrape.ageMs).toBeLessThan(2000);
        if (exporters.length > 0) expect(Math.min(...misses)).toBeLessThan(500);
      },
      { seconds: 200 },
    );
  const polled = (name: string, query: string) =>
    object(name, [configOf(slow, query)], { pollingIntervalMs: 5000 }).all;

  test("follows a queue's exporter", async () => {
    const exporter = slow.exporter({ job: "queues" }, 'depth{queue="a"} 1\ndepth{queue="b"} 1');
    await eventually(() => expect(exporter.scrapes.length).toBeGreaterThan(1));
    await follows(polled("queue", 'sum(depth{queue="a"})'), [exporter]);
  });

  test("follows a recording rule", async () => {
    const exporter = slow.exporter({ job: "ruled" }, "ruled 1");
    await eventually(() => expect(exporter.scrapes.length).toBeGreaterThan(2));
    await follows(polled("rule", "job:ruled:sum"), []);
  });

  test("follows a rate over a few pods", async () => {
    const pods = [0, 1, 2].map(() => slow.exporter({ job: "web" }, "requests_total 1"));
    await eventually(() => expect(pods.every(({ scrapes }) => scrapes.length > 1)).toBe(true));
    await follows(polled("rate", "sum(rate(requests_total[20s]))"), pods);
  });

  test("of a query over many pods gets a short answer to its probe", async () => {
    const pods = Array.from({ length: 40 }, () => slow.exporter({ job: "many" }, "many 1"));
    await eventually(() => expect(pods.every(({ scrapes }) => scrapes.length > 1)).toBe(true));
    const credentials = { parameters: {}, environment: {} };
    const source = prometheus.connect!(configOf(slow, "sum(many)"), credentials, { network } as never);
    expect((await source.probe!(AbortSignal.timeout(30_000)))?.scrapes).toHaveLength(7);
  });
});
