import { expect } from "vitest";
import type { Manifest } from "../../dev/cluster/manifests.ts";
import { ScriptedNamespace, type AppOptions } from "../../dev/cluster/scripted-namespace.ts";
import { eventually, stays, type WaitOptions } from "../../dev/machine/wait.ts";
import type { Condition, KubeObject } from "../../src/model/object.ts";

export interface KubeEvent extends KubeObject {
  type: string;
  reason: string;
  note: string;
  regarding: { kind: string; name: string };
  series?: { count: number };
}

/** A test's own namespace: all of `Namespace` and `ScriptedNamespace` in dev/, and waits that fail with what they last saw. */
export class TestNamespace extends ScriptedNamespace {
  scalesTo(name: string, replicas: number, wait?: WaitOptions) {
    return eventually(() => this.#expectReplicas(name, replicas), wait);
  }

  staysAt(name: string, replicas: number, wait?: WaitOptions) {
    return stays(() => this.#expectReplicas(name, replicas), wait);
  }

  /** Waits for a metric's value; `undefined` waits for its reads to fail. */
  serves(
    name: string,
    value: number | undefined,
    { metric, ...wait }: WaitOptions & { metric?: string } = {},
  ) {
    return eventually(
      async () => expect(await this.metric(name, metric), `metric of ${name}`).toBe(value),
      wait,
    );
  }

  /** Waits for a condition and gives it: `reports("app", "Ready", "False", { message: /threshold/ })`. */
  reports(
    name: string,
    type: string,
    status: Condition["status"],
    { reason, message, ...wait }: WaitOptions & { reason?: string; message?: string | RegExp } = {},
  ) {
    return eventually(async () => {
      const condition = await this.condition(name, type);
      const seen = `${type} of ${name}, ${JSON.stringify(condition)}`;
      expect(condition, seen).toMatchObject({ status, ...(reason && { reason }) });
      if (message) expect(condition!.message, seen).toMatch(message);
      return condition!;
    }, wait);
  }

  /** Waits for the ScaledObject's HPA and gives it. */
  hpa(name: string, wait?: WaitOptions) {
    return eventually(async () => {
      const hpa = await this.findHpa(name);
      expect(hpa, `HPA of ${name}`).toBeDefined();
      return hpa!;
    }, wait);
  }

  /** Waits until nothing is at a path: `gone(ns.hpaPath("app"))`. */
  gone(path: string, wait?: WaitOptions) {
    return eventually(
      async () => expect((await this.cluster.send("GET", path)).status, path).toBe(404),
      wait,
    );
  }

  /** The Events about objects of this name. */
  async events(name: string, kind = "ScaledObject") {
    const events = await this.cluster.list<KubeEvent>(this.path("events.k8s.io/v1", "events"));
    return events.filter(({ regarding }) => regarding.name === name && regarding.kind === kind);
  }

  /** Waits for an Event about a ScaledObject and gives it. */
  event(name: string, reason: string, wait?: WaitOptions) {
    return eventually(async () => {
      const events = await this.events(name);
      const reasons = events.map((event) => event.reason);
      expect(reasons, `Events of ${name}`).toContain(reason);
      return events[reasons.lastIndexOf(reason)]!;
    }, wait);
  }

  /** Makes an app that should be turned down, and gives the message from admission or from `Ready`. */
  refusal(name: string, options?: AppOptions) {
    return this.app(name, options).then(
      async () => (await this.reports(name, "Ready", "False")).message ?? "",
      (error: Error) => error.message,
    );
  }

  secret(name: string, stringData: Record<string, string>) {
    return this.create({ apiVersion: "v1", kind: "Secret", metadata: { name }, stringData });
  }

  /** Makes a TriggerAuthentication, and gives the trigger fields that refer to it. */
  async authentication(name: string, spec: object) {
    const manifest: Manifest = {
      apiVersion: "keda.sh/v1alpha1",
      kind: "TriggerAuthentication",
      metadata: { name },
      spec,
    };
    await this.create(manifest);
    return { authenticationRef: { name } };
  }

  /** The same from a new Secret whose keys are the parameters: `trigger("app", {}, await credentials(…))`. */
  async credentials(name: string, parameters: Record<string, string>) {
    await this.secret(name, parameters);
    const secretTargetRef = Object.keys(parameters).map((key) => ({ parameter: key, name, key }));
    return this.authentication(name, { secretTargetRef });
  }

  /** Does the kubelet's part: waits for `count` pods of an app, and marks them Running and Ready. */
  async readyPods(name: string, count: number) {
    const pods = await eventually(async () => {
      const found = await this.cluster.list<KubeObject>(
        `${this.path("v1", "pods")}?labelSelector=app%3D${name}`,
      );
      expect(found.length, `pods of ${name}`).toBe(count);
      return found;
    });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    for (const { metadata } of pods) {
      await this.cluster.api("PATCH", `${this.path("v1", "pods", metadata.name)}/status`, { status });
    }
  }

  async #expectReplicas(name: string, replicas: number) {
    expect(await this.replicas(name), `replicas of ${name}`).toBe(replicas);
  }
}
