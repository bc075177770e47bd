import { afterAll } from "vitest";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { scaledObject } from "../../dev/cluster/manifests.ts";
import {
  API_SERVICES,
  EXTERNAL_METRICS_API_SERVICE,
  pathOf,
  SCALED_OBJECTS,
} from "../../src/kube/resources.ts";

export const EXTERNAL_METRICS = pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE);
/** A user's ScaledObject, which no upgrade or uninstall may lose. */
export const KEPT = pathOf(SCALED_OBJECTS, "default", "kept");

/** A control plane with nothing of upbeat's in it, for one file's tests of an install. */
export async function bareCluster() {
  const cluster = await Cluster.start();
  afterAll(() => cluster.stop());
  const kept = scaledObject("kept", { triggers: [{ type: "cron", metadata: {} }] });
  return {
    cluster,
    createKept: () => cluster.api("POST", pathOf(SCALED_OBJECTS, "default"), kept),
    statusOf: async (path: string) => (await cluster.send("GET", path)).status,
  };
}
