import type { KubeApi } from "./types.ts";

const as = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

/** A client whose lists and watches bring each object's metadata alone. A pod's is a fraction of the pod. */
export function onlyMetadata(kube: KubeApi): KubeApi {
  return {
    clock: kube.clock,
    request: (method, path, options) =>
      kube.request(method, path, { ...options, accept: as("PartialObjectMetadataList") }),
    find: (path) => kube.find(path),
    lines: (path, signal, silenceMs) => kube.lines(path, signal, silenceMs, as("PartialObjectMetadata")),
  };
}
