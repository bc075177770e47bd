import { jobSpec } from "../../../dev/cluster/manifests.ts";
import { toScaledJob } from "../../../src/objects/scaled-jobs.ts";
import { trigger } from "../controller/world.ts";
import type { Json } from "../kube/memory-api.ts";

export function manifest(spec: Json = {}, metadata: Json = {}): Json {
  return {
    metadata: { namespace: "shop", name: "batch", ...metadata },
    spec: { jobTargetRef: jobSpec("work:1"), pollingInterval: 5, triggers: [trigger("a")], ...spec },
  };
}

export const scaledJob = (spec?: Json, metadata?: Json) =>
  toScaledJob(manifest(spec, { uid: "owner", generation: 2, ...metadata }));
