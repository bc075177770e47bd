import { writeFileSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import type { KubeObject } from "../../src/model/object.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { LOOPBACK } from "../machine/ports.ts";
import type { Pod } from "./pod.ts";

interface Service extends KubeObject {
  spec: {
    clusterIP: string;
    selector?: Record<string, string>;
    ports: { name: string; port: number; targetPort: number | string }[];
  };
}

/** Stands in for kube-proxy, DNS and the EndpointSlice controller, so that the charts' Services work unedited. */
export class Services {
  readonly #cluster: Cluster;
  readonly #hostsFile: string;
  readonly #listeners = new Map<string, Server>();
  readonly #published = new Map<string, boolean>();
  #backends = new Map<string, number[]>();
  #hosts = "";
  #turn = 0;

  constructor(cluster: Cluster, hostsFile: string) {
    this.#cluster = cluster;
    this.#hostsFile = hostsFile;
  }

  async route(pods: readonly Pod[]): Promise<void> {
    const services = (await this.#cluster.list<Service>("/api/v1/services")).filter(
      ({ spec }) => spec.selector,
    );
    const backends = new Map<string, number[]>();
    for (const service of services) {
      const { clusterIP, ports } = service.spec;
      const ready = pods.filter((pod) => pod.ready && selects(service, pod));
      for (const { port, targetPort } of ports) {
        backends.set(
          this.#listen(clusterIP, port),
          ready.flatMap((pod) => pod.port(targetPort) ?? []),
        );
      }
    }
    this.#backends = backends;
    this.#name(services);
    for (const service of services) {
      await this.#publish(
        service,
        pods.some((pod) => pod.ready && selects(service, pod)),
      );
    }
  }

  close(): void {
    for (const listener of this.#listeners.values()) listener.close();
  }

  #listen(host: string, port: number): string {
    const address = `${host}:${port}`;
    if (this.#listeners.has(address)) return address;
    const listener = createServer({ noDelay: true }, (client) => {
      const ports = this.#backends.get(address) ?? [];
      const backend = ports[this.#turn++ % ports.length];
      if (backend === undefined) return void client.resetAndDestroy();
      const upstream = connect({ port: backend, host: LOOPBACK, noDelay: true });
      client.on("error", () => upstream.destroy());
      upstream.on("error", () => client.destroy());
      client.pipe(upstream).pipe(client);
    });
    this.#listeners.set(address, listener.listen(port, host));
    return address;
  }

  #name(services: readonly Service[]): void {
    const lines = services.map(({ metadata: { name, namespace }, spec }) => {
      return `${spec.clusterIP} ${name}.${namespace}.svc ${name}.${namespace}.svc.cluster.local\n`;
    });
    const hosts = `${LOOPBACK} localhost\n${lines.join("")}`;
    if (hosts !== this.#hosts) writeFileSync(this.#hostsFile, (this.#hosts = hosts));
  }

  /** The aggregator calls the Service's address, but only while it has a ready endpoint. */
  async #publish({ metadata: { name, namespace, uid }, spec }: Service, ready: boolean): Promise<void> {
    if (this.#published.get(uid) === ready) return;
    const slice = {
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata: { name, labels: { "kubernetes.io/service-name": name } },
      addressType: "IPv4",
      endpoints: [{ addresses: [spec.clusterIP], conditions: { ready } }],
      ports: spec.ports.map(({ name, port }) => ({ name, port })),
    };
    const path = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices/${name}?fieldManager=rehearsal`;
    await this.#cluster.api("PATCH", path, slice, { "content-type": "application/apply-patch+yaml" });
    this.#published.set(uid, ready);
  }
}

function selects({ metadata, spec }: Service, { raw }: Pod): boolean {
  return (
    metadata.namespace === raw.metadata.namespace &&
    Object.entries(spec.selector ?? {}).every(([key, value]) => raw.metadata.labels?.[key] === value)
  );
}
