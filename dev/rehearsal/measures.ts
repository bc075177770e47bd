import assert from "node:assert/strict";
import { isWrite } from "../cluster/audit.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import { UPBEAT_USER } from "../cluster/upbeat.ts";
import { eventually, sleep } from "../machine/wait.ts";
import { LONG_WAIT } from "./workloads.ts";

export const KEDA_USER = "system:serviceaccount:keda:keda-operator";
const READ_EVERY_MS = 200;
const SCALING_GROUPS = ["keda.sh", "autoscaling", "apps", "batch", "upbeat.sh"];

/** The longest time with no good read of the app `active`, in seconds, from just before a step until reads work again. */
export async function readGap(ns: ScriptedNamespace, step: () => Promise<unknown>): Promise<string> {
  let lastGood = performance.now();
  let longest = 0;
  const read = async (): Promise<void> => {
    if ((await ns.metric("active").catch(() => undefined)) === undefined) return;
    longest = Math.max(longest, performance.now() - lastGood);
    lastGood = performance.now();
  };
  const timer = setInterval(() => void read(), READ_EVERY_MS);
  try {
    await step();
    // A pod that was told to stop may answer a little longer.
    const settled = performance.now() + 3000;
    await eventually(() => assert(lastGood > settled, `reads in ${ns.name} still fail`), LONG_WAIT);
  } finally {
    clearInterval(timer);
  }
  return `${(longest / 1000).toFixed(1)} s`;
}

/** upbeat's writes to KEDA's kinds, HPAs, workloads and Jobs since a `Date.now()`. */
export async function scalingWrites(cluster: Cluster, since = 0): Promise<string[]> {
  return (await cluster.audit(since))
    .filter((entry) => entry.user === UPBEAT_USER && isWrite(entry))
    .filter(({ apiGroup = "" }) => SCALING_GROUPS.includes(apiGroup))
    .map(({ verb, uri }) => `${verb} ${uri}`);
}

/** Fails unless upbeat stops writing: a field that the CRDs prune or default would keep it going. */
export async function writesEnd(cluster: Cluster, seconds: number): Promise<void> {
  await eventually(
    async () => {
      const since = Date.now();
      await sleep(seconds * 1000);
      assert.deepEqual(await scalingWrites(cluster, since), [], "upbeat goes on writing");
    },
    { seconds: seconds * 2 },
  );
}

/** An app whose cooldown is short enough to be seen to its end. */
export class TimedCooldown {
  static readonly SECONDS = 60;
  readonly name: string;
  readonly #ns: ScriptedNamespace;

  constructor(ns: ScriptedNamespace, name: string) {
    this.#ns = ns;
    this.name = name;
  }

  async create(): Promise<this> {
    const spec = { minReplicaCount: 0, cooldownPeriod: TimedCooldown.SECONDS };
    await this.#ns.app(this.name, { replicas: 1, load: 5, spec });
    await eventually(async () => assert(await this.stamp()), LONG_WAIT);
    return this;
  }

  async stamp(): Promise<string | undefined> {
    return (await this.#ns.object(this.name)).status?.lastActiveTime as string | undefined;
  }

  /** Ends the load at once. Gives the seconds from then until the workload is at zero. */
  quieten(): Promise<number> {
    this.#ns.load(this.name, 0);
    const start = performance.now();
    const lasted = eventually(async () => {
      assert.equal(await this.#ns.replicas(this.name), 0, `${this.name} never went idle`);
      return (performance.now() - start) / 1000;
    }, LONG_WAIT);
    // It is awaited some steps later, and one of those may fail first.
    lasted.catch(() => undefined);
    return lasted;
  }
}

/** KEDA stamps its last active poll, in whole seconds, so by its own count a cooldown starts up to 2 s early. */
export function assertWholeCooldown(lasted: number): string {
  const line = `a cooldown of ${TimedCooldown.SECONDS} s lasted ${lasted.toFixed(0)} s`;
  assert(lasted >= TimedCooldown.SECONDS - 2, line);
  return line;
}

/** Shows that someone reconciles and someone serves: a new app wakes from zero, and its HPA takes it further. */
export async function scalesFromZero(ns: ScriptedNamespace, name: string): Promise<void> {
  await ns.app(name, { replicas: 0, load: 30, spec: { minReplicaCount: 0 } });
  await eventually(async () => assert.equal(await ns.replicas(name), 3, `${ns.name}/${name}`), LONG_WAIT);
}
