import type { Cluster } from "../cluster/cluster.ts";
import { progress } from "../machine/command-line.ts";
import { sleep } from "../machine/wait.ts";
import { Pod, type RawPod } from "./pod.ts";
import { entrypointOf, type Builds } from "./programs.ts";
import { Services } from "./services.ts";

const NAMESPACES = ["keda", "monitoring", "upbeat"];

/** Stands in for a node: it runs the pods of upbeat and its peers, so that rollouts and restarts are the real ones. */
export class LocalNode {
  readonly #cluster: Cluster;
  readonly #builds: Builds;
  readonly #services: Services;
  readonly #pods = new Map<string, Pod>();
  readonly #down = new Set<string | undefined>();

  constructor(cluster: Cluster, builds: Builds, hostsFile: string) {
    this.#cluster = cluster;
    this.#builds = builds;
    this.#services = new Services(cluster, hostsFile);
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#sync().catch((error: Error) => progress(`node: ${error.message}`));
      await sleep(500);
    }
    this.#services.close();
  }

  /** Kills a namespace's pods, which then do not start until `repair`. */
  async breakDown(namespace: string): Promise<void> {
    this.#down.add(namespace);
    await Promise.all(this.podsIn(namespace).map((pod) => pod.stop("SIGKILL")));
  }

  repair(namespace: string): void {
    this.#down.delete(namespace);
  }

  podsIn(namespace: string): Pod[] {
    return [...this.#pods.values()].filter(({ raw }) => raw.metadata.namespace === namespace);
  }

  async #sync(): Promise<void> {
    const lists = NAMESPACES.map((name) => this.#cluster.list<RawPod>(`/api/v1/namespaces/${name}/pods`));
    const wanted = new Map((await Promise.all(lists)).flat().map((raw) => [raw.metadata.uid, raw]));
    for (const [uid, pod] of this.#pods) {
      if (wanted.has(uid)) continue;
      this.#pods.delete(uid);
      void pod.stop("SIGTERM");
    }
    for (const [uid, raw] of wanted) {
      const entrypoint = entrypointOf(raw.spec.containers[0].name, this.#builds);
      if (entrypoint && !this.#pods.has(uid)) this.#pods.set(uid, new Pod(this.#cluster, raw, entrypoint));
    }
    const running = [...this.#pods.values()].filter(({ raw }) => !this.#down.has(raw.metadata.namespace));
    await Promise.all(running.map((pod) => pod.tend()));
    await this.#services.route(running);
  }
}
