import { expect } from "vitest";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import type { AppOptions } from "../../dev/cluster/scripted-namespace.ts";
import type { TestNamespace } from "./namespace.ts";
import { eventually, stays } from "./stage.ts";

export interface CustomKind {
  apiVersion: string;
  kind: string;
  scope: "Namespaced" | "Cluster";
  scale: "with selector" | "without selector" | "none";
}

export const customKind = (kind: string, traits: Partial<CustomKind> = {}): CustomKind => ({
  apiVersion: "example.com/v1",
  kind,
  scope: "Namespaced",
  scale: "with selector",
  ...traits,
});

export const ROLLOUT = customKind("Rollout", { apiVersion: "argoproj.io/v1alpha1" });
export const RUNNER_POOL = customKind("RunnerPool", { scope: "Cluster" });

const pluralOf = ({ kind }: CustomKind) => `${kind.toLowerCase()}s`;

export function definitionOf(custom: CustomKind) {
  const [group, name] = custom.apiVersion.split("/");
  const scale = {
    specReplicasPath: ".spec.replicas",
    statusReplicasPath: ".status.replicas",
    ...(custom.scale === "with selector" && { labelSelectorPath: ".status.selector" }),
  };
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const subresources = custom.scale === "none" ? {} : { scale };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${pluralOf(custom)}.${group}` },
    spec: {
      group,
      scope: custom.scope,
      names: { kind: custom.kind, plural: pluralOf(custom) },
      versions: [{ name, served: true, storage: true, schema, subresources }],
    },
  };
}

/** One object of a custom kind. No controller runs it, so its status stays as it was made. */
export function customTarget(cluster: Cluster, ns: TestNamespace, custom: CustomKind, name: string) {
  const { apiVersion, kind } = custom;
  const collection =
    custom.scope === "Cluster"
      ? `/apis/${apiVersion}/${pluralOf(custom)}`
      : ns.path(apiVersion, pluralOf(custom));
  const path = `${collection}/${name}`;
  const reference = { apiVersion, kind, name };
  const expectCount = (count: number) => async () =>
    expect(await cluster.api("GET", path)).toMatchObject({ spec: { replicas: count } });
  return {
    path,
    reference,
    create: (replicas: number, selector = `app=${name}`) =>
      cluster.api("POST", collection, {
        apiVersion,
        kind,
        metadata: { name },
        spec: { replicas },
        status: { replicas, selector },
      }),
    /** Gives it a ScaledObject of the same name. */
    autoscale({ load = 0, spec, metadata }: AppOptions = {}) {
      ns.load(name, load);
      return ns.create(ns.scaledObject(name, { scaleTargetRef: reference, ...spec }, metadata));
    },
    scalesTo: (count: number, seconds?: number) => eventually(expectCount(count), { seconds }),
    staysAt: (count: number, seconds?: number) => stays(expectCount(count), { seconds }),
  };
}
