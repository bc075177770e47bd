import type { KubeApi } from "../kube/types.ts";
import type { Resource } from "../model/object.ts";
import type { Clock } from "../model/time.ts";

const AGGREGATED = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();

export interface ResourceKind extends Resource {
  /** As the custom metrics API spells it: `pods` or `ingresses.networking.k8s.io`. */
  id: string;
  singular: string;
  kind: string;
  namespaced: boolean;
}

interface Group {
  metadata: { name?: string };
  /** The preferred one first. */
  versions?: {
    version: string;
    resources?: {
      resource: string;
      singularResource?: string;
      scope: string;
      responseKind?: { kind: string };
    }[];
  }[];
}

/** The cluster's resources, in its order of preference: the core group first. */
export class Kinds {
  all: readonly ResourceKind[] = [];
  readonly #kube: Pick<KubeApi, "request">;
  readonly #clock: Clock;
  #byName = new Map<string, ResourceKind[]>();
  #reading: { at: number; done: Promise<void> } | undefined;

  constructor(kube: Pick<KubeApi, "request">, clock: Clock) {
    this.#kube = kube;
    this.#clock = clock;
  }

  /** As Kubernetes' own mapper: singular or plural, in any case. The group may be left out, or cut short. */
  named(resource: string, group = ""): ResourceKind | undefined {
    const kinds = this.#byName.get(resource.toLowerCase()) ?? [];
    return kinds.find((kind) => kind.group === group) ?? kinds.find((kind) => kind.group.startsWith(group));
  }

  /** Of an `id`, or of another spelling of one. */
  spelt(text: string): ResourceKind | undefined {
    const [resource = "", ...group] = text.split(".");
    return this.named(resource, group.join("."));
  }

  ofKind(group: string, name: string): ResourceKind | undefined {
    return this.all.find((one) => one.group === group && one.kind === name);
  }

  /** Reads them again, unless the last attempt is younger than this. Rejects if that attempt failed. */
  refresh(maxAgeMs: number): Promise<void> {
    const at = this.#clock.now();
    if (!this.#reading || at - this.#reading.at >= maxAgeMs) this.#reading = { at, done: this.#read() };
    return this.#reading.done;
  }

  async #read(): Promise<void> {
    const get = (path: string): Promise<{ items: Group[] }> =>
      this.#kube.request("GET", path, { accept: AGGREGATED });
    const kinds = new Map<string, ResourceKind>();
    for (const { items } of await Promise.all([get("/api"), get("/apis")]))
      for (const kind of items.flatMap(kindsOf)) if (!kinds.has(kind.id)) kinds.set(kind.id, kind);
    this.all = [...kinds.values()];
    this.#byName = new Map();
    for (const kind of this.all)
      for (const name of new Set([kind.resource, kind.singular]))
        this.#byName.set(name, [...(this.#byName.get(name) ?? []), kind]);
  }
}

function kindsOf({ metadata: { name: group = "" }, versions = [] }: Group): ResourceKind[] {
  // These list metrics, not objects.
  if (group.endsWith("metrics.k8s.io")) return [];
  return versions.flatMap(({ version, resources = [] }) =>
    resources.flatMap(({ resource, singularResource, scope, responseKind }) => {
      if (!responseKind?.kind) return [];
      const { kind } = responseKind;
      const [id, singular] = [
        group ? `${resource}.${group}` : resource,
        singularResource || kind.toLowerCase(),
      ];
      return { id, group, version, resource, singular, kind, namespaced: scope === "Namespaced" };
    }),
  );
}
