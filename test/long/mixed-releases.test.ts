// A replica of this commit beside one of the last release. Each test goes on from the one before.
import { expect, inject } from "vitest";
import { buildRelease } from "../../dev/cluster/release.ts";
import type { Replica } from "../../dev/cluster/replica.ts";
import { listEndpoints, streaming } from "../../dev/faults/stream-link.ts";
import { directLine } from "../support/direct.ts";
import { collectingOf, failedReads } from "../support/replica-pair.ts";
import { eventually, stage } from "../support/stage.ts";

const release = await buildRelease();
const bin = inject("bin");

const { test, cluster, upbeat, namespace } = await stage({
  replicas: 2,
  kustomization: release.kustomization,
  start: false,
});
const [newer, older] = upbeat.replicas as [Replica, Replica];
const ns = await namespace("shop");
let load = 20;

/** Has the load change, and waits until every running replica serves it. */
async function allFollowTheLoad() {
  ns.load("web", ++load);
  for (const replica of upbeat.replicas.filter(({ alive }) => alive)) {
    const line = await directLine(cluster, replica);
    await eventually(async () =>
      expect((await line(ns.metricPath("web"))).body.items?.[0]?.value).toBe(`${load}`),
    );
  }
}

async function reports(replica: Replica, expected: object) {
  const collecting = await collectingOf(cluster, replica);
  await eventually(async () => expect(await collecting()).toEqual(expected));
}

test("under the release's manifests the stream works, and status names the missing permission", async () => {
  await newer.start();
  await upbeat.leader();
  await upbeat.start();
  await ns.app("web", { load, spec: { triggers: [ns.trigger("web", { timeout: "30000" })] } });
  await allFollowTheLoad();
  const problem = expect.stringMatching("may not watch EndpointSlices");
  await reports(older, { by: newer.name, for: [older.name], problem });
  await upbeat.applyManifests();
  await upbeat.available();
  await listEndpoints(cluster, upbeat.replicas);
  await reports(older, { by: newer.name, for: [older.name] });
});

test("the leader knows that a follower of the release is off the stream", async () => {
  const failures = await failedReads([() => ns.read("web")], async () => {
    await older.restart({ bin: release.bin });
    await allFollowTheLoad();
    await reports(newer, {
      by: newer.name,
      for: [],
      problem: expect.stringMatching(`not on the stream: ${older.name}`),
    });
  });
  expect(failures).toEqual([]);
});

test("under a leader of the release, a follower collects for itself until that one is replaced", async () => {
  const failures = await failedReads([() => ns.read("web")], async () => {
    await newer.restart();
    expect(await upbeat.leader()).toBe(older);
    await allFollowTheLoad();
    await reports(newer, { by: newer.name, for: [], problem: expect.stringMatching("older release") });

    await older.restart({ bin });
    await streaming(upbeat);
    await allFollowTheLoad();
    await reports(older, { by: newer.name, for: [older.name] });
  });
  expect(failures).toEqual([]);
});
