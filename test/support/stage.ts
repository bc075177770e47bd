/**
 * A cluster test file gets a control plane of its own, with upbeat installed from deploy/ and running:
 *
 *   const { test, cluster, upbeat, source } = await stage({ replicas: 2, flags: ["--replica-guard=off"] });
 *
 *   test.concurrent("follows the load", async ({ ns }) => {
 *     await ns.app("shop", { load: 40, spec: { maxReplicaCount: 9 } });
 *     await ns.scalesTo("shop", 4);
 *     ns.load("shop", { status: 503 });
 *     await ns.staysAt("shop", 4, { seconds: 6 });
 *     await eventually(async () => expect((await ns.read("shop")).body.message).toMatch("503"));
 *   });
 *
 * | `ns`      | The test's own namespace: apps, loads, reads and waits  | ./namespace.ts and its base      |
 * | `cluster` | `api`, `send`, `apply`, `kubectl`, `audit`, restarts    | dev/cluster/{cluster,admin}.ts   |
 * | `upbeat`  | `replicas` to stop, signal and restart; `leader`; `cli` | dev/cluster/{upbeat,replica}.ts  |
 * | `source`  | A scripted Prometheus API, with faults and a record     | dev/servers/scripted-source.ts   |
 *
 * A stage costs about 15 s, so prefer few files of many concurrent tests. A plain `test` runs alone, which
 * suits one that restarts something. Waits last 60 s unless told. After a failure the logs are kept and named.
 */
import { afterAll, beforeEach, inject, test as baseTest } from "vitest";
import { Cluster } from "../../dev/cluster/cluster.ts";
import type { ControllerOptions } from "../../dev/cluster/control-plane.ts";
import { ScriptedSource } from "../../dev/servers/scripted-source.ts";
import { Upbeat, type UpbeatOptions } from "../../dev/cluster/upbeat.ts";
import { TestNamespace } from "./namespace.ts";

export { isWrite } from "../../dev/cluster/audit.ts";
export { FaultProxy } from "../../dev/faults/fault-proxy.ts";
export { deployment, scaledObject, workload } from "../../dev/cluster/manifests.ts";
export { EXTERNAL_METRICS } from "../../dev/cluster/namespace.ts";
export { issueCertificate } from "../../dev/cluster/pki.ts";
export { startPrometheus } from "../../dev/servers/prometheus.ts";
export { ScriptedSource } from "../../dev/servers/scripted-source.ts";
export { installTools } from "../../dev/machine/tools.ts";
export { UPBEAT_USER } from "../../dev/cluster/upbeat.ts";
export { eventually, sleep, stays } from "../../dev/machine/wait.ts";

export interface Stage {
  cluster: Cluster;
  upbeat: Upbeat;
  source: ScriptedSource;
  /** Opens another namespace. */
  namespace(name?: string): Promise<TestNamespace>;
}

export interface StageOptions extends Omit<UpbeatOptions, "flags"> {
  /** A function runs after `before`, so it can name files and servers made there. */
  flags?: string[] | ((stage: Stage) => string[] | Promise<string[]>);
  /** Runs when deploy/ is applied, before the controllers and upbeat start: the place for CRDs and old objects. */
  before?(stage: Stage): unknown;
  /** The HPA's `syncSeconds` (2) and more, or false for no controllers. */
  controllers?: ControllerOptions | false;
  /** False leaves `upbeat.start()` to the tests. */
  start?: boolean;
}

/** Call it once, at the top of the file. */
export async function stage({ flags, before, controllers, start = true, ...options }: StageOptions = {}) {
  const cluster = await Cluster.start();
  afterAll(() => cluster.stop());
  beforeEach(({ onTestFailed }) =>
    onTestFailed(({ task }) => console.error(`Logs of "${task.name}" are in ${cluster.keepLogs()}`)),
  );

  return cluster.orStop(async () => {
    const source = await ScriptedSource.start();
    cluster.onStop(() => source.close());
    const upbeat = await Upbeat.install(cluster, { bin: inject("bin"), ...options });
    let opened = 0;
    const namespace = (name = `team-${++opened}`) => new TestNamespace(cluster, source, name).open();
    const parts: Stage = { cluster, upbeat, source, namespace };

    await before?.(parts);
    const chosen = typeof flags === "function" ? await flags(parts) : flags;
    for (const replica of upbeat.replicas) replica.configure({ flags: chosen });
    if (controllers !== false) cluster.startControllers(controllers);
    if (start) await upbeat.start();

    const test = baseTest.extend<{ ns: TestNamespace }>({
      // eslint-disable-next-line no-empty-pattern -- vitest finds a fixture's needs in this pattern.
      ns: async ({}, use) => use(await namespace()),
    });
    return { ...parts, test };
  });
}
