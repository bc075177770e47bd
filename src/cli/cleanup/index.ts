import { unless } from "../../kube/errors.ts";
import { pathOf } from "../../kube/resources.ts";
import { KEDA_FINALIZER } from "../../model/object.ts";
import { plain } from "../../model/text.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { withCluster, type ClusterFlags } from "../cluster-flags.ts";
import { exitCodeOf, printJson } from "../terminal.ts";
import { findLeftovers, type Kube, type Leftover } from "./leftovers.ts";

const DONE = {
  delete: "deleted",
  release: "finalizer released",
  keep: "finalizer left to KEDA, which is installed",
};

export interface Cleaned {
  action: Leftover["action"];
  /** Such as `scaledjobs shop/work`. */
  object: string;
  problem?: string;
}

/** One failure stops no other step. */
export async function cleanUp(kube: Kube, namespace: string): Promise<Cleaned[]> {
  const results: Cleaned[] = [];
  for (const leftover of await findLeftovers(kube, namespace)) {
    const { action, resource, object } = leftover;
    const name = [object.metadata.namespace, object.metadata.name].filter(Boolean).join("/");
    const result: Cleaned = { action, object: `${resource.resource} ${name}` };
    await unless(404, carryOut(kube, leftover)).catch((error) => (result.problem = messageOf(error)));
    results.push(result);
  }
  return results;
}

async function carryOut(kube: Kube, { action, resource, object: { metadata } }: Leftover): Promise<void> {
  const path = pathOf(resource, metadata.namespace, metadata.name);
  if (action === "delete")
    await kube.request("DELETE", path, { body: { preconditions: { uid: metadata.uid } } });
  if (action !== "release") return;
  // It removes ours alone, and fails if the list has shifted since it was read.
  const entry = `/metadata/finalizers/${metadata.finalizers?.indexOf(KEDA_FINALIZER)}`;
  const body = [
    { op: "test", path: entry, value: KEDA_FINALIZER },
    { op: "remove", path: entry },
  ];
  await kube.request("PATCH", path, { body, contentType: "application/json-patch+json" });
}

/** The exit code is 0 if nothing is left to do, 1 if a step failed, and 2 if none was tried. */
export function runCleanup(flags: ClusterFlags): Promise<number> {
  return exitCodeOf("cleanup", async () => {
    const results = await withCluster(flags, (kube) => cleanUp(kube, flags.namespace || "upbeat"));
    const lines = results.map(({ action, object, problem }) =>
      plain(`${object}: ${problem ?? DONE[action]}`),
    );
    if (flags.output === "json") printJson({ results });
    else console.log(lines.join("\n") || "upbeat has left nothing behind.");
    return results.every(({ problem }) => !problem);
  });
}
