import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, request } from "undici";
import type { KubeObject } from "../../src/model/object.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import type { Program } from "../machine/program.ts";
import type { Entrypoint } from "./programs.ts";

interface Container {
  name: string;
  args?: string[];
  env?: { name: string; value?: string; valueFrom?: { fieldRef?: { fieldPath: string } } }[];
  ports?: { name?: string; containerPort: number }[];
  volumeMounts?: { name: string; mountPath: string }[];
  readinessProbe: { httpGet: { path: string; port: number | string; scheme: string } };
}

interface Volume {
  name: string;
  secret?: { secretName: string; optional?: boolean };
  configMap?: { name: string };
}

export interface RawPod extends KubeObject {
  spec: { serviceAccountName: string; containers: [Container]; volumes?: Volume[] };
}

// As in a kubelet, a probe does not check the certificate.
const probes = new Agent({ connect: { rejectUnauthorized: false } });

/** A pod as a local process, with its own arguments, environment, ServiceAccount and volumes. */
export class Pod {
  readonly raw: RawPod;
  ready = false;
  readonly #cluster: Cluster;
  readonly #entrypoint: Entrypoint;
  readonly #ports = new Map<number, number>();
  readonly #mirrored = new Map<string, string>();
  #program: Program | undefined;

  constructor(cluster: Cluster, raw: RawPod, entrypoint: Entrypoint) {
    this.#cluster = cluster;
    this.raw = raw;
    this.#entrypoint = entrypoint;
  }

  /** Where a port of the container, given by number or name, really is. */
  port(port: number | string): number | undefined {
    const named = this.#container.ports?.find(({ name }) => name === port);
    return this.#ports.get(named?.containerPort ?? Number(port));
  }

  /** Refreshes the volumes, starts the program if it is not running, and reports its readiness. */
  async tend(): Promise<void> {
    const mounted = await Promise.all((this.raw.spec.volumes ?? []).map((volume) => this.#mirror(volume)));
    if (!this.#program?.alive) {
      await this.#report(false);
      if (mounted.every(Boolean)) await this.#start();
    } else if (!this.ready) {
      await this.#report(await this.#probe());
    }
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.ready = false;
    await this.#program?.stop(signal);
  }

  get #container(): Container {
    return this.raw.spec.containers[0];
  }

  #folder(volume: string): string {
    return this.#cluster.file(join(this.raw.metadata.name, volume));
  }

  async #mirror({ name, secret, configMap }: Volume): Promise<boolean> {
    mkdirSync(this.#folder(name), { recursive: true });
    if (!secret && !configMap) return true;
    const source = secret ? `secrets/${secret.secretName}` : `configmaps/${configMap?.name}`;
    const { data } =
      (await this.#cluster.find<{ data?: Record<string, string> }>(
        `/api/v1/namespaces/${this.raw.metadata.namespace}/${source}`,
      )) ?? {};
    for (const [key, value] of Object.entries(data ?? {})) {
      const file = join(this.#folder(name), key);
      if (this.#mirrored.get(file) === value) continue;
      writeFileSync(`${file}.new`, Buffer.from(value, secret ? "base64" : "utf8"));
      renameSync(`${file}.new`, file);
      this.#mirrored.set(file, value);
    }
    return data !== undefined || secret?.optional === true;
  }

  async #start(): Promise<void> {
    const { name, namespace = "" } = this.raw.metadata;
    const { args = [], env = [], volumeMounts = [] } = this.#container;
    const token = await this.#cluster.token(namespace, this.raw.spec.serviceAccountName);
    const kubeconfig = this.#cluster.writeKubeconfig(name, token);
    for (const port of this.#entrypoint.ports) this.#ports.set(port, await freePort());
    const fields: Record<string, string> = { "metadata.name": name, "metadata.namespace": namespace };
    const variables = env.map(
      ({ name, value = "", valueFrom }) =>
        [name, fields[valueFrom?.fieldRef?.fieldPath ?? ""] ?? value] as const,
    );
    const local = (arg: string): string => {
      const at = volumeMounts.find(({ mountPath }) => arg.includes(`=${mountPath}`));
      return at ? arg.replace(`=${at.mountPath.replace(/\/$/, "")}`, `=${this.#folder(at.name)}`) : arg;
    };
    const [command = "", ...first] = this.#entrypoint.command;
    const last = this.#entrypoint.flags((port) => this.port(port) as number, kubeconfig);
    this.#program = this.#cluster.launch(name, command, [...first, ...args.map(local), ...last], {
      ...Object.fromEntries(variables),
      KUBECONFIG: kubeconfig,
      // In a real pod, KEDA reads this from the ServiceAccount's volume.
      KEDA_CLUSTER_OBJECT_NAMESPACE: namespace,
    });
  }

  async #probe(): Promise<boolean> {
    const { scheme, port, path } = this.#container.readinessProbe.httpGet;
    try {
      const url = `${scheme}://${LOOPBACK}:${this.port(port)}${path}`;
      const reply = await request(url, { dispatcher: probes, signal: AbortSignal.timeout(3000) });
      await reply.body.dump();
      return reply.statusCode === 200;
    } catch {
      return false;
    }
  }

  async #report(ready: boolean): Promise<void> {
    if (ready === this.ready) return;
    this.ready = ready;
    const { namespace, name } = this.raw.metadata;
    await this.#cluster.send("PATCH", `/api/v1/namespaces/${namespace}/pods/${name}/status`, {
      status: { phase: "Running", conditions: [{ type: "Ready", status: ready ? "True" : "False" }] },
    });
  }
}
