export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: { manager?: string; time?: string; fieldsV1?: object }[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason?: string;
  message?: string;
}

/** `namespace/name`, with an empty namespace for a cluster-scoped object. */
export type ObjectKey = string;

/** What an immutable snapshot of one of our objects knows of its metadata. */
export interface Snapshot {
  key: ObjectKey;
  uid: string;
  namespace: string;
  name: string;
  resourceVersion: string;
  generation: number;
}

export interface Resource {
  group: string;
  version: string;
  resource: string;
}

export function keyOf({ namespace, name }: { namespace?: string | undefined; name: string }): ObjectKey {
  return `${namespace ?? ""}/${name}`;
}

export const KEDA_FINALIZER = "finalizer.keda.sh";
