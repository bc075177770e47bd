import { isDeepStrictEqual } from "node:util";
import { parseQuantity } from "../../src/model/quantity.ts";
import type { App } from "../cluster/fleet.ts";
import type { Manifest } from "../cluster/manifests.ts";
import type { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import type { Answer } from "../servers/scripted-source.ts";
import {
  FALLBACK_REPLICAS,
  POLLING_SECONDS,
  replicasFor,
  TIMEOUT_SECONDS,
  WINDOW_SECONDS,
  type History,
  type Intent,
} from "./justification.ts";

/** An app in the chaos run: its true load, its fault, and all that could justify a change of its count. */
export class ChaosApp implements App {
  readonly ns: ScriptedNamespace;
  readonly name: string;
  readonly serverAddress: string;
  readonly history: History = { intents: [], readings: [], failures: [], steps: [], cutOffAt: -Infinity };
  load: number;
  /** What the source sends in place of the load. */
  fault: Answer | undefined;
  #intent: Intent;

  constructor({ ns, name }: App, serverAddress: string, load: number, intent: Intent) {
    this.ns = ns;
    this.name = name;
    this.serverAddress = serverAddress;
    this.load = load;
    this.#intent = intent;
    this.ask({});
  }

  get intent(): Intent {
    return this.#intent;
  }

  /** Call it before the write, which may take effect before it returns. */
  ask(change: Partial<Intent>): void {
    this.#intent = { ...this.#intent, ...change };
    this.history.intents.push({ at: Date.now(), intent: this.#intent });
  }

  noteFailure(): void {
    this.history.failures.push(Date.now());
  }

  answer(unit: number): Answer {
    if (this.fault) this.noteFailure();
    else this.history.readings.push({ at: Date.now(), value: this.load });
    return this.fault ?? { value: this.load * unit };
  }

  /** With `null` for what is unset, it serves as a merge patch. */
  manifest(unset?: null): Manifest {
    const { min, max, threshold, unit, fallback, windowed, paused } = this.#intent;
    const trigger = this.ns.trigger(`${this.name}*${unit}`, {
      serverAddress: this.serverAddress,
      threshold: `${threshold * unit}`,
      timeout: `${TIMEOUT_SECONDS}s`,
      ignoreNullValues: "false",
    });
    const spec = {
      pollingInterval: POLLING_SECONDS,
      cooldownPeriod: 10,
      minReplicaCount: min,
      maxReplicaCount: max,
      fallback: fallback ? { failureThreshold: 2, replicas: FALLBACK_REPLICAS } : undefined,
      advanced: windowed
        ? {
            horizontalPodAutoscalerConfig: {
              behavior: { scaleDown: { stabilizationWindowSeconds: WINDOW_SECONDS } },
            },
          }
        : undefined,
      triggers: [trigger],
    };
    const annotations = {
      "autoscaling.keda.sh/paused": paused === true ? "true" : unset,
      "autoscaling.keda.sh/paused-replicas": typeof paused === "number" ? `${paused}` : unset,
    };
    return this.ns.scaledObject(this.name, spec, { annotations });
  }

  /** How the cluster differs from what its load and intent call for, if it does. */
  async divergence(): Promise<string | undefined> {
    const { ns, name, load, intent } = this;
    const { paused } = intent;
    const [object, hpa, replicas] = await Promise.all([ns.object(name), ns.findHpa(name), ns.replicas(name)]);
    const holds = (type: string): boolean =>
      object.status?.conditions?.find((condition) => condition.type === type)?.status === "True";
    const seen = {
      replicas,
      ready: holds("Ready"),
      paused: holds("Paused"),
      hpa: hpa && {
        max: hpa.spec.maxReplicas,
        target: parseQuantity(hpa.spec.metrics?.[0]?.external?.target.averageValue ?? ""),
      },
      ...(paused === false && { active: holds("Active"), fallback: holds("Fallback") }),
    };
    const wanted =
      paused === false
        ? {
            replicas: replicasFor(load, intent),
            ready: true,
            paused: false,
            hpa: { max: intent.max, target: intent.threshold * intent.unit },
            active: load > 0,
            fallback: false,
          }
        : { replicas: paused === true ? replicas : paused, ready: true, paused: true, hpa: undefined };
    if (isDeepStrictEqual(seen, wanted)) return undefined;
    return `${ns.name}/${name} has not converged: wanted ${JSON.stringify(wanted)}, saw ${JSON.stringify(seen)}`;
  }
}
