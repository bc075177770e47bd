import { readFileSync } from "node:fs";
import { startApiLink, type ApiLink } from "../faults/api-link.ts";
import type { Cluster } from "./cluster.ts";
import { parseExposition, sumOf } from "./exposition.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { answersOk, asFlags, type Environment, type Program } from "../machine/program.ts";

export interface RunOptions {
  /** The `upbeat` command to run, in the place of an image. Default: dist/upbeat.js. */
  bin?: string;
  /** Added to `upbeat serve`. */
  flags?: readonly string[];
  env?: Environment;
}

export interface ReplicaSetup extends RunOptions {
  name: string;
  namespace: string;
  bin: string;
  token: string;
  securePort: number;
  /** Reach kube-apiserver through a `link` that can be made to fail. */
  apiProxy: boolean;
}

/** One `upbeat serve`, in the place of a pod. It keeps its name and ports across restarts. */
export class Replica {
  readonly name: string;
  readonly securePort: number;
  readonly metricsPort: number;
  readonly kubeconfig: string;
  readonly #cluster: Cluster;
  readonly #link: ApiLink | undefined;
  #setup: ReplicaSetup;
  #program: Program | undefined;

  private constructor(cluster: Cluster, setup: ReplicaSetup, metricsPort: number, link?: ApiLink) {
    this.name = setup.name;
    this.securePort = setup.securePort;
    this.metricsPort = metricsPort;
    this.kubeconfig = cluster.writeKubeconfig(setup.name, setup.token, link?.proxy.port);
    this.#cluster = cluster;
    this.#setup = setup;
    this.#link = link;
  }

  static async prepare(cluster: Cluster, setup: ReplicaSetup): Promise<Replica> {
    const link = setup.apiProxy ? await startApiLink(cluster) : undefined;
    return new Replica(cluster, setup, await freePort(), link);
  }

  get link(): ApiLink {
    if (!this.#link) throw new Error(`${this.name} has no proxy before kube-apiserver; set apiProxy`);
    return this.#link;
  }

  get program(): Program {
    if (!this.#program) throw new Error(`${this.name} was never started`);
    return this.#program;
  }

  get alive(): boolean {
    return this.#program?.alive ?? false;
  }

  /** The command, flags or environment given replace the earlier ones, at every later start. */
  configure(options: RunOptions = {}): void {
    this.#setup = { ...this.#setup, ...options };
  }

  /** Starts it without waiting. */
  launch(options?: RunOptions): Program {
    if (this.alive) throw new Error(`${this.name} is still running`);
    this.configure(options);
    const { bin, namespace, flags = [], env } = this.#setup;
    const place = asFlags({
      kubeconfig: this.kubeconfig,
      namespace,
      "bind-address": LOOPBACK,
      "secure-port": this.securePort,
      "metrics-port": this.metricsPort,
    });
    const args = [bin, "serve", ...place, ...flags];
    this.#program = this.#cluster.launch(this.name, process.execPath, args, {
      POD_NAME: this.name,
      UPBEAT_PLAIN_METRICS: "all",
      ...env,
    });
    return this.#program;
  }

  /** Starts it and waits until it is ready. */
  async start(options?: RunOptions): Promise<void> {
    await this.launch(options).until("ready", () => this.isReady());
  }

  /** Gives the exit code. SIGTERM, as from the kubelet, takes some seconds; SIGKILL is a crash. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    return (await this.#program?.stop(signal)) ?? null;
  }

  async restart(options?: RunOptions, signal?: NodeJS.Signals): Promise<void> {
    await this.stop(signal);
    await this.start(options);
  }

  signal(signal: NodeJS.Signals): void {
    this.program.signal(signal);
  }

  /** A URL on the plain port. */
  url(path: string): string {
    return `http://${LOOPBACK}:${this.metricsPort}${path}`;
  }

  async isReady(): Promise<boolean> {
    return this.alive && (await answersOk(this.url("/readyz")));
  }

  /** The text of /metrics. */
  async scrape(): Promise<string> {
    return (await fetch(this.url("/metrics"))).text();
  }

  /** The sum of its own series with this name and these labels, or undefined if there is none. */
  async metric(name: string, labels?: Record<string, string>): Promise<number | undefined> {
    return sumOf(parseExposition(await this.scrape()), name, labels);
  }

  /** All that it has logged, over every restart. */
  log(): string {
    return readFileSync(this.program.log, "utf8");
  }
}
