import { METADATA_LIST, type KubeApi } from "./types.ts";

/** A client whose lists and watches bring each object's metadata alone. A pod's is a fraction of the pod. */
export function onlyMetadata(kube: KubeApi): KubeApi {
  return {
    clock: kube.clock,
    request: (method, path, options) => kube.request(method, path, { ...options, accept: METADATA_LIST }),
    find: (path) => kube.find(path),
    lines: (path, signal, silenceMs) =>
      kube.lines(path, signal, silenceMs, METADATA_LIST.replace("List", "")),
  };
}
