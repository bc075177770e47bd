import { isDeepStrictEqual } from "node:util";
import type { App } from "../cluster/fleet.ts";
import type { Manifest } from "../cluster/manifests.ts";
import type { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import type { Answer } from "../servers/scripted-source.ts";
import {
  POLLING_SECONDS,
  replicasFor,
  THRESHOLD,
  TIMEOUT_SECONDS,
  type Bounds,
  type Reading,
} from "./justification.ts";

/** An app in the chaos run: its true load, its fault, and the readings that could justify a change of its count. */
export class ChaosApp implements App {
  readonly ns: ScriptedNamespace;
  readonly name: string;
  readonly serverAddress: string;
  readonly bounds: Bounds;
  readonly readings: Reading[] = [];
  load: number;
  /** What the source sends in place of the load. */
  fault: Answer | undefined;

  constructor({ ns, name }: App, serverAddress: string, load: number, bounds: Bounds) {
    this.ns = ns;
    this.name = name;
    this.serverAddress = serverAddress;
    this.load = load;
    this.bounds = bounds;
  }

  answer(): Answer {
    if (!this.fault) this.readings.push({ at: Date.now(), value: this.load });
    return this.fault ?? { value: this.load };
  }

  manifest(): Manifest {
    const trigger = this.ns.trigger(this.name, {
      serverAddress: this.serverAddress,
      threshold: `${THRESHOLD}`,
      timeout: `${TIMEOUT_SECONDS}s`,
      ignoreNullValues: "false",
    });
    return this.ns.scaledObject(this.name, {
      pollingInterval: POLLING_SECONDS,
      cooldownPeriod: 10,
      minReplicaCount: this.bounds.min,
      maxReplicaCount: this.bounds.max,
      triggers: [trigger],
    });
  }

  /** How the cluster differs from what its load calls for, if it does. */
  async divergence(): Promise<string | undefined> {
    const { ns, name, load, bounds } = this;
    const [object, replicas] = await Promise.all([ns.object(name), ns.replicas(name)]);
    const holds = (type: string): boolean =>
      object.status?.conditions?.find((condition) => condition.type === type)?.status === "True";
    const seen = { replicas, ready: holds("Ready"), active: holds("Active") };
    const wanted = { replicas: replicasFor(load, bounds), ready: true, active: load > 0 };
    if (isDeepStrictEqual(seen, wanted)) return undefined;
    return `${ns.name}/${name} has not converged: wanted ${JSON.stringify(wanted)}, saw ${JSON.stringify(seen)}`;
  }
}
