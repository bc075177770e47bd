import { LRUCache } from "lru-cache";
import type { Resource } from "../model/object.ts";
import { splitApiVersion, type Kind } from "../model/workload.ts";
import { CRDS, groupVersionPath, pathOf } from "./resources.ts";
import type { KubeApi } from "./types.ts";

// Short, so that a CRD that arrives or changes is noticed soon. Callers keep what they have resolved.
const KEPT_MS = 3000;

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

interface ScalePaths {
  specReplicasPath: string;
  statusReplicasPath: string;
  labelSelectorPath?: string;
}

interface Definition {
  spec: { versions: { name: string; subresources?: { scale?: ScalePaths } }[] };
}

export class Discovery {
  readonly #documents: LRUCache<string, { found: unknown }>;

  constructor(kube: Pick<KubeApi, "find" | "clock">) {
    this.#documents = new LRUCache({
      max: 100,
      ttl: KEPT_MS,
      ttlResolution: 0,
      perf: kube.clock,
      fetchMethod: async (path) => ({ found: await kube.find(path) }),
    });
  }

  /** Finds a kind whatever its case; undefined if the cluster does not serve it. */
  async kindOf(apiVersion: string, kind: string): Promise<Kind | undefined> {
    const { group, version } = splitApiVersion(apiVersion);
    if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/.test(apiVersion)) return undefined;
    const { resources = [] } = (await this.#read<ResourceList>(groupVersionPath({ group, version }))) ?? {};
    const found = resources.find(
      (it) => !it.name.includes("/") && it.kind.toLowerCase() === kind.toLowerCase(),
    );
    if (!found) return undefined;
    const resource = { group, version, resource: found.name };
    const hasScale = resources.some(({ name }) => name === `${found.name}/scale`);
    const scale = hasScale ? await this.#scaleOf(resource) : undefined;
    return {
      ...resource,
      kind: found.kind,
      namespaced: found.namespaced,
      hasScale,
      // Every built-in kind with /scale has a selector.
      declaresSelector: hasScale && (!scale || Boolean(scale.labelSelectorPath)),
      paths: scale && { spec: scale.specReplicasPath, status: scale.statusReplicasPath },
    };
  }

  /** Undefined for a kind without a CRD. */
  async #scaleOf({ group, version, resource }: Resource): Promise<ScalePaths | undefined> {
    const definition = group.includes(".")
      ? await this.#read<Definition>(pathOf(CRDS, undefined, `${resource}.${group}`))
      : undefined;
    return definition?.spec.versions.find(({ name }) => name === version)?.subresources?.scale;
  }

  async #read<T>(path: string): Promise<T | undefined> {
    return (await this.#documents.forceFetch(path)).found as T | undefined;
  }
}
