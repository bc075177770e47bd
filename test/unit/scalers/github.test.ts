import { generateKeyPairSync } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { Github, type Run } from "../../../dev/servers/vendors/github.ts";
import type { Mock } from "../../../dev/servers/vendors/server.ts";
import { reuseMs } from "../../../src/scalers/github/account.ts";
import { githubRunner } from "../../../src/scalers/github/index.ts";
import { outcomeOf, sampleOf } from "../../support/stores.ts";
import { parseTrigger, problemsOf } from "../../support/triggers.ts";
import { withVendors } from "../../support/vendors.ts";

afterEach(() => void vi.useRealTimers());

const USUAL = { owner: "shop", runnerScope: "org" };
const jobs = (count: number, status = "queued", labels = ["self-hosted"]) =>
  Array.from({ length: count }, () => ({ status, labels }));
const run = (id: number, status: string, ...lists: Run["jobs"][]): Run => ({
  id,
  status,
  jobs: lists.flat(),
});
const wait = (ms: number) => vi.setSystemTime(Date.now() + ms);

async function start(repositories: Record<string, Run[]>, ...before: Mock[]) {
  vi.useFakeTimers({ toFake: ["Date"] });
  const github = new Github();
  for (const [name, runs] of Object.entries(repositories)) github.repositories.set(name, runs);
  const { connect, requests } = await withVendors([...before, github.mock]);
  const trigger = (
    metadata = {},
    parameters: object = { personalAccessToken: "personal" },
    environment = {},
  ) => connect("github-runner", { ...USUAL, ...metadata }, { parameters: { ...parameters }, environment });
  return { github, trigger, requests };
}

test("a user's private repositories count too, and no other owner's", async () => {
  const { github, trigger, requests } = await start({
    open: [run(1, "queued", jobs(1))],
    secret: [run(2, "queued", jobs(2))],
  });
  github.privateNames.add("secret");
  const pair = generateKeyPairSync("rsa", { modulusLength: 2048 });
  github.appKey = pair.publicKey.export({ type: "spki", format: "pem" }).toString();
  const appKey = pair.privateKey.export({ type: "pkcs1", format: "pem" });
  expect(await outcomeOf(trigger({ runnerScope: "repo" }))).toBe(3);
  expect(
    await outcomeOf(trigger({ runnerScope: "repo", applicationID: "7", installationID: "8" }, { appKey })),
  ).toBe(3);
  expect(requests.filter(({ url }) => url.pathname.includes("foreign"))).toEqual([]);
});

test("queued and running jobs count, if the runners have all their labels", async () => {
  const { trigger } = await start({
    web: [
      run(
        1,
        "in_progress",
        jobs(2, "in_progress"),
        jobs(5, "completed"),
        jobs(1, "queued", ["GPU", "linux"]),
      ),
    ],
    api: [
      run(2, "queued", jobs(1), jobs(4, "queued", ["ubuntu-latest"]), jobs(1, "queued", [])),
      run(3, "completed", jobs(9)),
    ],
  });
  const variants = [
    {},
    { labels: "gpu" },
    { repos: "web" },
    { labels: "gpu", noDefaultLabels: "true" },
    { labels: "gpu", matchUnlabeledJobsWithUnlabeledRunners: "true" },
  ];
  expect(await Promise.all(variants.map((metadata) => outcomeOf(trigger(metadata))))).toEqual([
    4, 5, 2, 1, 4,
  ]);
});

test("every page of repositories, runs and jobs is read", async () => {
  const empty = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`r${at}`, []]));
  const runs = Array.from({ length: 101 }, (_, id) => run(id, "queued", jobs(id === 100 ? 130 : 1)));
  expect(await outcomeOf((await start({ ...empty, last: runs })).trigger())).toBe(230);
});

test("an unchanged run keeps its own jobs, costs nothing, and counts while it is in neither list", async () => {
  const runs = [run(1, "queued", jobs(1)), run(2, "queued", jobs(10))];
  const { github, trigger } = await start({ web: runs });
  const source = trigger({ repos: "web" });
  expect(await outcomeOf(source)).toBe(11);
  const { charged } = github;
  wait(5000);
  expect([await outcomeOf(source), github.charged]).toEqual([11, charged]);
  runs[0]!.jobs = jobs(3);
  runs[1]!.status = "waiting";
  wait(5000);
  expect(await outcomeOf(source)).toBe(13);
});

test("200 triggers on 100 repositories share one listing", async () => {
  const { github, trigger, requests } = await start(
    Object.fromEntries(
      Array.from({ length: 100 }, (_, at) => [`r${at}`, at < 5 ? [run(at, "queued", jobs(1))] : []]),
    ),
  );
  const sources = Array.from({ length: 200 }, (_, at) => trigger({ labels: `team-${at}` }));
  const round = () => Promise.all(sources.map((source) => outcomeOf(source)));
  expect(new Set(await round())).toEqual(new Set([5]));
  // Two pages of repositories, two statuses of each, and five runs.
  expect(requests).toHaveLength(207);
  wait(15_000);
  await round();
  expect(requests).toHaveLength(207);
  wait(15_000);
  await round();
  expect([requests.length, github.charged]).toEqual([412, 207]);
}, 120_000);

test("even if every listing changes at each round, an hour stays within both limits", () => {
  const quota = { remaining: 5000, resetsAt: 3_600_000 };
  for (let now = 0; now < quota.resetsAt;) {
    quota.remaining -= 300;
    expect(quota.remaining).toBeGreaterThanOrEqual(0);
    const restMs = reuseMs({ requests: 300, changed: 300 }, quota, now);
    expect((300 * 60_000) / restMs).toBeLessThan(900);
    now += restMs;
  }
});

test("no request is sent before a Retry-After, or while the hourly limit is spent", async () => {
  let isLimited = true;
  const { github, trigger, requests } = await start({ web: [run(1, "queued", jobs(1))], api: [] }, () =>
    isLimited ? { status: 403, headers: { "retry-after": "90" } } : undefined,
  );
  expect(await outcomeOf(trigger({ repos: "web" }))).toMatch(/^throttled: .*rate limit/);
  isLimited = false;
  wait(80_000);
  expect([await outcomeOf(trigger({ repos: "api" })), requests.length]).toEqual([
    expect.stringMatching(/^throttled/),
    1,
  ]);
  wait(20_000);
  expect(await outcomeOf(trigger({ repos: "web" }))).toBe(1);

  github.limit = github.charged;
  wait(10_000);
  expect(await outcomeOf(trigger({ repos: "web" }))).toMatch(/^throttled/);
  const { length } = requests;
  wait(600_000);
  expect([await outcomeOf(trigger()), requests.length]).toEqual([
    expect.stringMatching(/^throttled/),
    length,
  ]);
});

test("a repository that cannot be read makes the rest a lower bound, and alone is an error", async () => {
  const { trigger } = await start({ web: [run(1, "queued", jobs(2))] });
  expect(await sampleOf(trigger({ repos: "web,wbe" }))).toMatchObject({
    values: [2],
    lowerBound: expect.stringContaining('"wbe"'),
  });
  expect(await outcomeOf(trigger({ repos: "wbe" }))).toMatch(/^rejected: .*404: check owner and repos/);
  expect(await outcomeOf(trigger({}, { personalAccessToken: "wrong" }))).toMatch(/^unauthorized/);
});

test("an App signs in with its key", async () => {
  const { github, trigger } = await start({ web: [run(1, "queued", jobs(2))] });
  const pair = generateKeyPairSync("rsa", { modulusLength: 2048 });
  github.appKey = pair.publicKey.export({ type: "spki", format: "pem" }).toString();
  const appKey = pair.privateKey.export({ type: "pkcs1", format: "pem" });
  expect(await outcomeOf(trigger({ applicationID: "7", installationID: "8" }, { appKey }))).toBe(2);
  expect(await outcomeOf(trigger({ applicationID: "9", installationID: "8" }, { appKey }))).toMatch(
    /^credentials: .*no token/,
  );
  expect(() => trigger({ applicationID: "7" }, { appKey })).toThrow("installationID");
});

test("an Enterprise Server's token never goes to github.com", async () => {
  const { trigger } = await start({});
  const url = "https://git.shop.test/api/v3";
  expect(trigger({ githubAPIURL: url }).origin).toBe("https://git.shop.test");
  expect(trigger({ githubAPIURLFromEnv: "API" }, undefined, { API: url }).origin).toBe(
    "https://git.shop.test",
  );
  expect(() => trigger({ githubApiURLFromEnv: "API" })).toThrow("names API");
  expect(problemsOf(githubRunner, { ...USUAL, githubApiUrl: url })).toMatch(/^error: .*did you mean githubA/);
});

test("the metric has KEDA's name, also when a variable gives the owner", async () => {
  expect(
    githubRunner.describe(parseTrigger(githubRunner, { ...USUAL, targetWorkflowQueueLength: "2" }).config!),
  ).toEqual({
    kind: "external",
    metric: { name: "github-runner-shop", target: 2 },
    activationThreshold: 0,
  });
  const source = (await start({ web: [] })).trigger({ owner: "", ownerFromEnv: "OWNER" }, undefined, {
    OWNER: "shop",
  });
  expect(await source.describe!(AbortSignal.timeout(1000))).toEqual([
    { name: "github-runner-shop", target: 1 },
  ]);
  expect(await sampleOf(source)).toEqual({ values: [0], active: false });
});
