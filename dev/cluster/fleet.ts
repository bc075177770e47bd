import pLimit from "p-limit";
import { HPAS, pathOf } from "../../src/kube/resources.ts";
import type { Resource } from "../../src/model/object.ts";
import type { Cluster } from "./cluster.ts";
import { deployment } from "./manifests.ts";
import { ScriptedNamespace } from "./scripted-namespace.ts";
import type { ScriptedSource } from "../servers/scripted-source.ts";
import { eventually } from "../machine/wait.ts";

const APPS_PER_NAMESPACE = 50;
const WRITERS = 8;

export interface App {
  ns: ScriptedNamespace;
  name: string;
}

export async function forEachApp<T>(apps: readonly T[], work: (app: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(WRITERS);
  await Promise.all(apps.map((app) => limit(() => work(app))));
}

/** Opens namespaces, and gives names in them. */
export async function spreadApps(cluster: Cluster, source: ScriptedSource, size: number): Promise<App[]> {
  const teams = Array.from(
    { length: Math.ceil(size / APPS_PER_NAMESPACE) },
    (_, index) => new ScriptedNamespace(cluster, source, `team-${index}`),
  );
  await forEachApp(teams, (ns) => ns.open());
  return Array.from({ length: size }, (_, index) => ({
    ns: teams[index % teams.length] as ScriptedNamespace,
    name: `app-${index}`,
  }));
}

/**
 * Deployments spread over namespaces, as yet without ScaledObjects. Each reports `replicas` in its status
 * for good, since a fleet runs without the controllers that would make its pods.
 */
export async function createFleet(
  cluster: Cluster,
  source: ScriptedSource,
  size: number,
  replicas: number,
): Promise<App[]> {
  const apps = await spreadApps(cluster, source, size);
  await forEachApp(apps, async ({ ns, name }) => {
    await ns.create(deployment(name, replicas));
    await cluster.api("PATCH", `${ns.deploymentPath(name)}/status`, { status: { replicas } });
  });
  return apps;
}

/** Waits until the cluster has exactly this many HPAs. */
export async function awaitHpas(cluster: Cluster, wanted: number): Promise<void> {
  const check = async (): Promise<void> => {
    const found = await countOf(cluster, HPAS);
    if (found !== wanted) throw new Error(`there are ${found} HPAs, not ${wanted}`);
  };
  await eventually(check, { seconds: 120 + wanted / 2, everyMs: 250 });
}

export async function countOf(cluster: Cluster, resource: Resource): Promise<number> {
  const { items, metadata } = await cluster.api<{
    items: unknown[];
    metadata: { remainingItemCount?: number };
  }>("GET", `${pathOf(resource)}?limit=1`);
  return items.length + (metadata.remainingItemCount ?? 0);
}
