import { describe, expect, test } from "vitest";
import {
  azureDevOps,
  seleniumGrid,
  type GridNode,
  type JobRequest,
} from "../../../dev/servers/vendors/ci.ts";
import { outcomeOf } from "../../support/stores.ts";
import { withVendors } from "../../support/vendors.ts";

const times = <T>(count: number, item: T) => Array.from({ length: count }, () => item);

describe("azure-pipelines", () => {
  async function start(jobs: JobRequest[]) {
    const { connect, requests } = await withVendors([azureDevOps(jobs)]);
    const trigger = (metadata = {}, personalAccessToken = "personal") =>
      connect(
        "azure-pipelines",
        { organizationURL: "https://dev.azure.com/shop/", poolID: "12", ...metadata },
        { parameters: { personalAccessToken } },
      );
    return { trigger, requests, connect };
  }

  test("waiting and running jobs count, on every page, and ended ones do not", async () => {
    const { trigger } = await start([
      ...times(300, { result: "succeeded" }),
      ...times(410, {}),
      ...times(40, { receiveTime: "2030-01-01T00:00:00Z" }),
    ]);
    expect(await outcomeOf(trigger({ jobsToFetch: "250" }))).toBe(450);
  });

  test("demands or a parent select jobs, from one listing", async () => {
    const version = "Agent.Version -gtVersion 2.1";
    const { trigger, requests } = await start([
      { demands: [version] },
      ...times(2, { demands: ["maven", version], matchedAgents: [{ name: "template" }] }),
      ...times(4, { demands: ["maven", "docker"] }),
      ...times(8, { demands: ["maven", "docker", "gpu"] }),
    ]);
    const demands = "maven, docker";
    const variants = [
      { demands },
      { demands, requireAllDemands: "true" },
      { demands, requireAllDemandsAndIgnoreOthers: "true" },
      { demands: "MAVEN" },
      { demands: "MAVEN", caseInsensitiveDemandsProcessing: "true" },
      { demands, parent: "template" },
    ];
    expect(await Promise.all(variants.map((metadata) => outcomeOf(trigger(metadata))))).toEqual([
      7, 4, 12, 1, 3, 2,
    ]);
    expect(requests).toHaveLength(1);
  });

  test("a pool's name gives its ID to the metric, and a wrong pool or token is named", async () => {
    const { trigger } = await start([{}]);
    const byName = trigger({ poolName: "linux" });
    expect(await byName.describe!(AbortSignal.timeout(10_000))).toEqual([
      { name: "azure-pipelines-12", target: 1 },
    ]);
    expect(await outcomeOf(byName)).toBe(1);
    expect(await outcomeOf(trigger({ poolName: "other" }))).toMatch(/^rejected: .*correct poolName/);
    expect(await outcomeOf(trigger({}, "wrong"))).toMatch(/^unauthorized: .*203/);
  });

  test("upbeat's identity goes only to Azure DevOps", async () => {
    const { connect } = await start([]);
    const at = (organizationURL: string) =>
      connect(
        "azure-pipelines",
        { organizationURL, poolID: "1" },
        { podIdentity: { provider: "azure-workload" } },
      );
    expect(at("https://dev.azure.com/shop").origin).toBe("https://dev.azure.com");
    expect(() => at("https://devops.shop.test/shop")).toThrow("--allow-cloud-identity");
  });
});

describe("selenium-grid", () => {
  const chrome = { browserName: "chrome", platformName: "linux" };
  const node = (slots: number, sessions: number, more = {}): GridNode => ({
    stereotype: chrome,
    slots,
    sessions,
    ...more,
  });

  test.each<[string, GridNode[], object[], object, number]>([
    ["a request needs a node", [], times(3, chrome), {}, 3],
    ["free slots are taken first", [node(2, 1), node(1, 0, { status: "DRAINING" })], times(3, chrome), {}, 3],
    ["a new node takes several", [], times(5, chrome), { nodeMaxSessions: "2" }, 3],
    [
      "sessions keep their nodes",
      [node(1, 1), node(1, 1, { stereotype: { browserName: "firefox" } })],
      [],
      {},
      1,
    ],
    [
      "a version matches by its start",
      [],
      [chrome, { ...chrome, browserVersion: "131" }],
      { browserVersion: "131.0" },
      1,
    ],
    [
      "releases of a platform match",
      [],
      [{ ...chrome, platformName: "win10" }, chrome],
      { platformName: "Windows 11" },
      1,
    ],
    [
      "a session may have another name",
      [node(1, 1, { stereotype: { ...chrome, browserName: "msedge" } })],
      [],
      { browserName: "MicrosoftEdge", sessionBrowserName: "msedge" },
      1,
    ],
    [
      "capabilities select",
      [],
      [chrome, { ...chrome, "my:pool": "a" }],
      { capabilities: '{"my:pool": "a", "se:x": 1}' },
      1,
    ],
    [
      "downloads need nodes that have them",
      [],
      [{ ...chrome, "se:downloadsEnabled": true }],
      { enableManagedDownloads: "false" },
      0,
    ],
  ])("%s", async (_, nodes, queue, metadata, value) => {
    const { connect, url } = await withVendors([seleniumGrid(nodes, queue)]);
    expect(await outcomeOf(connect("selenium-grid", { url: `${url}/graphql`, ...chrome, ...metadata }))).toBe(
      value,
    );
  });

  test("a reply with errors is no empty Grid, and credentials are sent", async () => {
    const { connect, url, requests } = await withVendors([
      () => ({ json: { data: null, errors: [{ message: "down" }] } }),
    ]);
    for (const parameters of [
      { username: "u", password: "p" },
      { authType: "Bearer", accessToken: "t" },
    ] as Record<string, string>[])
      expect(await outcomeOf(connect("selenium-grid", { url }, { parameters }))).toMatch(/^serverError/);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([
      `Basic ${btoa("u:p")}`,
      "Bearer t",
    ]);
  });
});
