import assert from "node:assert/strict";
import { HPAS, pathOf } from "../../src/kube/resources.ts";
import { keyOf, type KubeObject } from "../../src/model/object.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { watchReplicas, type ReplicaChange } from "../cluster/replica-watch.ts";
import type { AppOptions, ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import { eventually } from "../machine/wait.ts";

export const LONG_WAIT = { seconds: 180, everyMs: 500 };

const TOKEN = "rehearsal-token";

/** Each starts at the count that it must keep. */
function apps(ns: ScriptedNamespace): Record<string, AppOptions> {
  const paused = (key: string, value: string): object => ({
    annotations: { [`autoscaling.keda.sh/${key}`]: value },
  });
  const authenticationRef = { kind: "ClusterTriggerAuthentication", name: ns.name };
  return {
    active: { replicas: 4, load: 40, spec: { minReplicaCount: 0, cooldownPeriod: 1 } },
    idle: { replicas: 0, load: 0, spec: { minReplicaCount: 0 } },
    paused: { replicas: 3, load: 90, metadata: paused("paused-replicas", "3") },
    frozen: { replicas: 2, load: 90, metadata: paused("paused", "true") },
    cooling: { replicas: 1, load: 5, spec: { minReplicaCount: 0, cooldownPeriod: 3600 } },
    fallback: {
      replicas: 6,
      load: { status: 503 },
      spec: { minReplicaCount: 0, cooldownPeriod: 1, fallback: { failureThreshold: 2, replicas: 6 } },
    },
    restoring: { replicas: 2, load: 20, spec: { advanced: { restoreToOriginalReplicaCount: true } } },
    secured: {
      replicas: 5,
      load: ({ headers }) => (headers.authorization === `Bearer ${TOKEN}` ? 50 : { status: 401 }),
      spec: { triggers: [ns.trigger("secured", { authModes: "bearer" }, { authenticationRef })] },
    },
  };
}

/** Objects in each state that a move could disturb, and the proof that it does not. */
export class Workloads {
  readonly #cluster: Cluster;
  readonly #namespaces: readonly ScriptedNamespace[];
  readonly #changes: ReplicaChange[] = [];
  #hpas: string[] = [];

  constructor(cluster: Cluster, namespaces: readonly ScriptedNamespace[]) {
    this.#cluster = cluster;
    this.#namespaces = namespaces;
  }

  /** Makes the objects and waits until KEDA has brought each to its state. */
  async create(): Promise<void> {
    await watchReplicas(this.#cluster, (change) => this.#changes.push(change));
    for (const ns of this.#namespaces) {
      await this.#authenticate(ns.name);
      for (const [name, options] of Object.entries(apps(ns))) await ns.app(name, options);
      await eventually(async () => assert((await ns.object("cooling")).status?.lastActiveTime), LONG_WAIT);
      ns.load("cooling", 0);
    }
    await this.waitUntilServed();
    this.#hpas = await this.#listHpas();
  }

  /** Waits until whoever runs the objects serves their values and reports their states. */
  async waitUntilServed(): Promise<void> {
    const check = async (ns: ScriptedNamespace): Promise<void> => {
      const seen = {
        active: await ns.metric("active"),
        secured: await ns.metric("secured"),
        fallback: await ns.metric("fallback"),
        fallingBack: (await ns.condition("fallback", "Fallback"))?.status,
        cooling: (await ns.condition("cooling", "Active"))?.reason,
        paused: (await ns.condition("paused", "Paused"))?.status,
        frozen: (await ns.condition("frozen", "Paused"))?.status,
      };
      const states = { fallingBack: "True", cooling: "ScalerCooldown", paused: "True", frozen: "True" };
      assert.deepEqual(seen, { active: 40, secured: 50, fallback: 60, ...states });
    };
    for (const ns of this.#namespaces) await eventually(() => check(ns), LONG_WAIT);
  }

  /** Fails if any count has ever changed, or if an HPA has come or gone. */
  async assertUnchanged(): Promise<void> {
    const ours = this.#keys("");
    assert.deepEqual(
      this.#changes.filter(({ key }) => ours.includes(key)),
      [],
      "a replica count changed",
    );
    assert.deepEqual(await this.#listHpas(), this.#hpas, "an HPA was made or deleted");
  }

  async #listHpas(): Promise<string[]> {
    const hpas = await this.#cluster.list<KubeObject>(pathOf(HPAS));
    return hpas
      .filter(({ metadata }) => this.#keys("keda-hpa-").includes(keyOf(metadata)))
      .map(({ metadata }) => `${keyOf(metadata)} ${metadata.uid}`);
  }

  #keys(prefix: string): string[] {
    return this.#namespaces.flatMap((ns) => Object.keys(apps(ns)).map((app) => `${ns.name}/${prefix}${app}`));
  }

  async #authenticate(name: string): Promise<void> {
    const secret = { metadata: { name }, stringData: { token: TOKEN } };
    await this.#cluster.api("POST", "/api/v1/namespaces/keda/secrets", secret);
    await this.#cluster.api("POST", "/apis/keda.sh/v1alpha1/clustertriggerauthentications", {
      apiVersion: "keda.sh/v1alpha1",
      kind: "ClusterTriggerAuthentication",
      metadata: { name, annotations: { "upbeat.sh/allow-source": "0.0.0.0/0" } },
      spec: { secretTargetRef: [{ parameter: "bearerToken", name, key: "token" }] },
    });
  }
}
