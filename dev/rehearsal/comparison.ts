import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { hasCode } from "../../src/kube/errors.ts";
import { HPAS, pathOf } from "../../src/kube/resources.ts";
import type { RawHpa } from "../../src/model/hpa.ts";
import { comparable } from "../../src/policy/hpa/manifest.ts";
import { progress } from "../machine/command-line.ts";
import type { Manifest } from "../cluster/manifests.ts";
import type { Namespace } from "../cluster/namespace.ts";
import { eventually } from "../machine/wait.ts";
import { readFixtures, type Fixture } from "./fixtures.ts";
import { scalesFromZero } from "./measures.ts";
import { report, type TestEnv } from "./test-env.ts";
import { LONG_WAIT } from "./workloads.ts";

/** What an autoscaler made of a manifest. With neither field, the object is paused. */
interface Result {
  ns: Namespace;
  refusal?: string;
  hpa?: object;
}

const limit = pLimit(8);

async function hpaIn({ cluster }: TestEnv, ns: Namespace): Promise<object | undefined> {
  const [hpa] = await cluster.list<RawHpa>(pathOf(HPAS, ns.name));
  if (!hpa) return undefined;
  const { name, labels, annotations } = hpa.metadata;
  // The one label that is meant to differ names the version of whoever made the HPA.
  const content = {
    name,
    labels: { ...labels, "app.kubernetes.io/version": "" },
    annotations,
    spec: comparable(hpa.spec),
  };
  // A kubernetes-workload metric is named after its namespace, and each autoscaler gets its own.
  return JSON.parse(JSON.stringify(content).replaceAll(ns.name, "NAMESPACE")) as object;
}

/** KEDA's webhook looks for the target in a cache, which may not have it yet. */
async function create(ns: Namespace, manifest: Manifest): Promise<void> {
  await ns.create(manifest).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
    return eventually(() => ns.create(manifest), { seconds: 10 });
  });
}

async function submit(
  testEnv: TestEnv,
  namespace: string,
  { name, manifests, label }: Fixture,
): Promise<Result> {
  const ns = await testEnv.namespace(namespace);
  try {
    for (const manifest of manifests) await create(ns, manifest);
  } catch (error) {
    return { ns, refusal: (error as Error).message };
  }
  return eventually(async () => {
    // The status is written after the HPA, so it is read before it.
    const [ready, paused] = [await ns.condition(name, "Ready"), await ns.condition(name, "Paused")];
    const hpa = await hpaIn(testEnv, ns);
    if (hpa) return { ns, hpa };
    if (ready?.status === "False") return { ns, refusal: ready.message ?? "" };
    assert.equal(paused?.status, "True", `${label} got no HPA and no refusal`);
    return { ns };
  }, LONG_WAIT);
}

/** Gives each manifest to KEDA and then to upbeat. Whatever works on KEDA must get the same HPA, made or adopted. */
export async function compareHpas(testEnv: TestEnv): Promise<void> {
  const { fixtures, skipped } = readFixtures(testEnv.config.manifests, testEnv.source.url);
  // Above any activation threshold, since at a non-zero idle count upbeat lowers the HPA's minimum by design.
  testEnv.source.otherwise = 1000;
  const submitAll = (prefix: string): Promise<Result[]> =>
    Promise.all(
      fixtures.map((fixture, index) => limit(() => submit(testEnv, `${prefix}-${index}`, fixture))),
    );
  await testEnv.installKeda();
  await testEnv.follow("trial");
  progress(`giving KEDA ${fixtures.length} ScaledObjects`);
  const byKeda = await submitAll("by-keda");
  await testEnv.follow("switch");
  await scalesFromZero(await testEnv.namespace("shop"), "first");
  const byUpbeat = await submitAll("by-upbeat");

  let [same, faults] = [0, 0];
  for (const [index, { label }] of fixtures.entries()) {
    const [keda, upbeat] = [byKeda[index], byUpbeat[index]] as [Result, Result];
    if (keda.refusal !== undefined) {
      skipped.push(`${label}: KEDA refuses it, and upbeat ${upbeat.refusal ? "too" : "does not"}`);
      progress(`${label}: ${keda.refusal}`);
      continue;
    }
    const [made, adopted] = [upbeat.refusal ?? upbeat.hpa, await hpaIn(testEnv, keda.ns)];
    const other = [made, adopted].filter((hpa) => !isDeepStrictEqual(hpa, keda.hpa));
    if (other.length === 0) same++;
    else {
      faults++;
      report(`${label}\n    KEDA:   ${JSON.stringify(keda.hpa)}\n    upbeat: ${JSON.stringify(other[0])}`);
    }
  }
  for (const line of skipped) report(`not compared: ${line}`);
  report(`${same} of ${same + faults} ScaledObjects that work on KEDA get the same HPA from upbeat`);
  assert(same > 0 && faults === 0, "the HPAs differ, or none was compared");
}
