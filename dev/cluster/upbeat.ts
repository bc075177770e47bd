import { execFile } from "node:child_process";
import { join, resolve } from "node:path";
import { LEASES, pathOf } from "../../src/kube/resources.ts";
import { startBalancer } from "./balancer.ts";
import type { Cluster } from "./cluster.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import { freePort } from "../machine/ports.ts";
import type { Environment } from "../machine/program.ts";
import { Replica, type RunOptions } from "./replica.ts";
import { apisAvailable, routeService } from "./routing.ts";
import { eventually } from "../machine/wait.ts";

export const UPBEAT_SERVICE = { namespace: "upbeat", name: "upbeat" };
export const UPBEAT_USER = "system:serviceaccount:upbeat:upbeat";

export interface UpbeatOptions extends RunOptions {
  /** One listens on the Service's port itself; several stand behind a balancer. */
  replicas?: number;
  /** Give each replica a `link` to kube-apiserver that can be made to fail. */
  apiProxy?: boolean;
  /** The kustomization to apply, absolute or from the package root. Default: deploy. */
  kustomization?: string;
}

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** upbeat as a cluster runs it: installed from deploy/, under its own ServiceAccount. */
export class Upbeat {
  readonly replicas: Replica[] = [];
  readonly bin: string;
  /** Stands in for the Service's port 443. */
  readonly port: number;
  readonly #cluster: Cluster;

  private constructor(cluster: Cluster, bin: string, port: number) {
    this.#cluster = cluster;
    this.bin = bin;
    this.port = port;
  }

  /** Applies the manifests and prepares the replicas, without starting them. */
  static async install(cluster: Cluster, options: UpbeatOptions = {}): Promise<Upbeat> {
    const {
      bin = join(PACKAGE_ROOT, "dist/upbeat.js"),
      replicas = 1,
      apiProxy = false,
      flags,
      env,
    } = options;
    const upbeat = new Upbeat(cluster, bin, await freePort());
    await upbeat.applyManifests(options.kustomization);
    const { namespace, name } = UPBEAT_SERVICE;
    const shared = { bin, namespace, apiProxy, flags, env, token: await cluster.token(namespace, name) };
    for (let index = 0; index < replicas; index++) {
      const securePort = replicas > 1 ? await freePort() : upbeat.port;
      upbeat.replicas.push(
        await Replica.prepare(cluster, { ...shared, securePort, name: `upbeat-${index}` }),
      );
    }
    if (replicas > 1) cluster.onStop(await startBalancer(upbeat.port, upbeat.replicas));
    return upbeat;
  }

  /** The first replica, and often the only one. */
  get replica(): Replica {
    return this.replicas[0] as Replica;
  }

  async applyManifests(kustomization = "deploy"): Promise<void> {
    // An ExternalName Service cannot take the ClusterIP one's fields in an apply.
    await this.#cluster.send("DELETE", "/api/v1/namespaces/upbeat/services/upbeat");
    await this.#cluster.applyWith(["-k", resolve(PACKAGE_ROOT, kustomization)]);
    await this.route();
  }

  /** Points whatever names our Service at this machine. Needed again after making an APIService or webhook. */
  route(): Promise<void> {
    return routeService(this.#cluster, UPBEAT_SERVICE, this.port);
  }

  /** Starts the replicas that are not running, and waits until the APIs answer through kube-apiserver. */
  async start(options?: RunOptions): Promise<void> {
    await Promise.all(this.replicas.filter(({ alive }) => !alive).map((replica) => replica.start(options)));
    await this.available();
  }

  available(): Promise<void> {
    return apisAvailable(this.#cluster, UPBEAT_SERVICE);
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.stop(signal)));
  }

  async restart(options?: RunOptions, signal?: NodeJS.Signals): Promise<void> {
    await this.stop(signal);
    await this.start(options);
  }

  /** Waits until a running replica holds the Lease. */
  leader(): Promise<Replica> {
    return eventually(async () => {
      const path = pathOf(LEASES, UPBEAT_SERVICE.namespace, "upbeat");
      const { spec } = await this.#cluster.api<{ spec: { holderIdentity?: string } }>("GET", path);
      const holder = this.replicas.find(({ name, alive }) => alive && spec.holderIdentity?.startsWith(name));
      if (!holder) throw new Error(`no running replica holds the Lease; "${spec.holderIdentity}" does`);
      return holder;
    });
  }

  /** Runs a command such as `["explain", "app", "-n", "shop"]`, with the admin's kubeconfig as `KUBECONFIG`. */
  cli(args: readonly string[], env: Environment = {}, bin = this.bin, cwd?: string): Promise<CommandResult> {
    const options = {
      cwd,
      env: { ...process.env, KUBECONFIG: this.#cluster.kubeconfig, ...env },
      maxBuffer: Infinity,
    };
    return new Promise((settle) => {
      const child = execFile(process.execPath, [bin, ...args], options, (_, stdout, stderr) =>
        settle({ code: child.exitCode ?? -1, stdout, stderr }),
      );
      child.stdin?.end();
    });
  }
}
