import assert from "node:assert/strict";
import type { Cluster } from "../cluster/cluster.ts";
import { jobSpec } from "../cluster/manifests.ts";
import type { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import { eventually } from "../machine/wait.ts";
import { LONG_WAIT } from "./workloads.ts";

/** KEDA stores this with `500m` and a protocol, so applying it again changes the stored spec. */
const TEMPLATE = jobSpec("work:1", {
  resources: { requests: { cpu: "0.5" } },
  ports: [{ containerPort: 80 }],
});
const LOAD_PER_JOB = 10;

/** One namespace's ScaledJobs, and the proof that a move ends none of their Jobs and adds none. No Job ever finishes. */
export class RunningJobs {
  readonly #cluster: Cluster;
  readonly #ns: ScriptedNamespace;
  /** The UIDs of each ScaledJob's Jobs. */
  readonly #known = new Map<string, string[]>();

  constructor(cluster: Cluster, ns: ScriptedNamespace) {
    this.#cluster = cluster;
    this.#ns = ns;
  }

  /** Makes a ScaledJob, which as yet has no work. */
  async add(name: string): Promise<this> {
    await this.#ns.scaledJob(name, 0, { jobTargetRef: TEMPLATE, pollingInterval: 5 });
    const isReady = async (): Promise<void> =>
      assert.equal((await this.#ns.jobCondition(name, "Ready"))?.status, "True");
    await eventually(isReady, LONG_WAIT);
    this.#known.set(name, []);
    return this;
  }

  /** Gives each ScaledJob work for two more Jobs, which `user` alone must create. */
  async grow(user: string): Promise<void> {
    const since = Date.now();
    for (const [name, { length }] of this.#known) this.#ns.load(name, (length + 2) * LOAD_PER_JOB);
    for (const [name, before] of this.#known) {
      const after = await eventually(async () => {
        const found = await this.#uids(name);
        assert.equal(found.length, before.length + 2, `the Jobs of ${this.#ns.name}/${name}`);
        return found;
      }, LONG_WAIT);
      assert.deepEqual(
        after.filter((uid) => before.includes(uid)),
        before,
        `a Job of ${name} was replaced`,
      );
      this.#known.set(name, after);
    }
    const creators = (await this.#cluster.audit(since))
      .filter(
        ({ verb, resource, namespace }) =>
          verb === "create" && resource === "jobs" && namespace === this.#ns.name,
      )
      .map((entry) => entry.user);
    assert.deepEqual(new Set(creators), new Set([user]));
  }

  /** Applies each manifest again with a new maximum, an edit for which KEDA would delete every Job. */
  async edit(): Promise<void> {
    const spec = { jobTargetRef: TEMPLATE, maxReplicaCount: 50 };
    for (const name of this.#known.keys())
      await this.#cluster.api("PATCH", this.#ns.scaledJobPath(name), { spec });
  }

  async assertUnchanged(): Promise<void> {
    for (const [name, uids] of this.#known)
      assert.deepEqual(await this.#uids(name), uids, `a Job of ${this.#ns.name}/${name} was made or deleted`);
  }

  async #uids(name: string): Promise<string[]> {
    const jobs = await this.#ns.jobs(name);
    return jobs.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.uid)).sort();
  }
}
