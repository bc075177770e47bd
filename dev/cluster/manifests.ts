export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
  [field: string]: unknown;
}

/** A workload whose pods are labelled `app=NAME`. No kubelet ever pulls the image. */
export function workload(kind: "Deployment" | "StatefulSet", name: string, replicas?: number): Manifest {
  const labels = { app: name };
  const container = { name: "app", image: "app:1", resources: { requests: { cpu: "100m", memory: "64Mi" } } };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
}

export function deployment(name: string, replicas?: number): Manifest {
  return workload("Deployment", name, replicas);
}

/** A ScaledObject for the Deployment of the same name. */
export function scaledObject(name: string, spec: object, metadata: object = {}): Manifest {
  return {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: { name, ...metadata },
    spec: { scaleTargetRef: { name }, ...spec },
  };
}

export function scalingSchedule(name: string, matchLabels: object, windows: object[]): Manifest {
  const spec = { selector: { matchLabels }, windows };
  return { apiVersion: "upbeat.sh/v1alpha1", kind: "ScalingSchedule", metadata: { name }, spec };
}

export function jobSpec(image: string, container: object = {}): object {
  return { template: { spec: { containers: [{ name: "work", image, ...container }] } } };
}
