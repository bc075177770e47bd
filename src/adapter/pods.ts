import { onlyMetadata } from "../kube/only-metadata.ts";
import { pathOf, PODS } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { grouped } from "../model/lists.ts";
import type { KubeObject } from "../model/object.ts";
import type { Logger } from "../telemetry/logger.ts";
import { meets, type Terms } from "./selector.ts";

/** Pods with equal labels, as those of one ReplicaSet. The labels are kept once for all. */
interface Alike {
  namespace: string;
  /** The labels as JSON. */
  id: string;
  labels: Readonly<Record<string, string>>;
  names: Set<string>;
}

interface Home {
  groups: Map<string, Alike>;
  /** By a label's key and then its value. Made when a selector first needs it. */
  indexes: Map<string, Map<string | undefined, Alike[]>>;
}

/** The names and labels of every pod, and nothing else of them. */
export class Pods {
  isSynced = false;
  readonly synced: Promise<void>;
  readonly #store: Store<KubeObject, Alike>;
  readonly #homes = new Map<string, Home>();

  constructor(kube: KubeApi, log: Logger) {
    const keep = ({ metadata }: KubeObject): Alike =>
      this.#groupOf(metadata.namespace ?? "", metadata.labels ?? {});
    this.#store = new Store({ kube: onlyMetadata(kube), log, path: pathOf(PODS), keep });
    this.#store.onChange((key, current, previous) => {
      const name = key.slice(key.indexOf("/") + 1);
      current?.names.add(name);
      if (previous?.names.delete(name) && previous.names.size === 0) this.#drop(previous);
    });
    this.synced = this.#store.synced.then(() => void (this.isSynced = true));
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#store.run(signal);
  }

  /** In order of name. */
  select(namespace: string, selector: Terms): string[] {
    const home = this.#homes.get(namespace);
    if (!home) return [];
    let fewest: readonly Alike[] | undefined;
    for (const { key, operator, values } of selector) {
      const groups = operator === "=" ? (indexOf(home, key).get(values[0]) ?? []) : undefined;
      if (groups && groups.length < (fewest?.length ?? Infinity)) fewest = groups;
    }
    return (fewest ?? [...home.groups.values()])
      .flatMap(({ labels, names }) => (meets(labels, selector) ? [...names] : []))
      .sort();
  }

  #groupOf(namespace: string, labels: Alike["labels"]): Alike {
    const home: Home = this.#homes.get(namespace) ?? { groups: new Map(), indexes: new Map() };
    this.#homes.set(namespace, home);
    const id = JSON.stringify(labels);
    let group = home.groups.get(id);
    if (!group) {
      home.groups.set(id, (group = { namespace, id, labels, names: new Set() }));
      home.indexes.clear();
    }
    return group;
  }

  #drop({ namespace, id }: Alike): void {
    const home = this.#homes.get(namespace);
    home?.groups.delete(id);
    home?.indexes.clear();
    if (home?.groups.size === 0) this.#homes.delete(namespace);
  }
}

function indexOf({ groups, indexes }: Home, key: string): Map<string | undefined, Alike[]> {
  let index = indexes.get(key);
  if (index) return index;
  const lists = grouped(groups.values(), ({ labels }) => labels[key]);
  indexes.set(key, (index = new Map(lists.map((alike) => [alike[0].labels[key], alike]))));
  return index;
}
