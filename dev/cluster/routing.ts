import { API_SERVICES, pathOf } from "../../src/kube/resources.ts";
import type { Condition, KubeObject } from "../../src/model/object.ts";
import type { Cluster } from "./cluster.ts";
import { eventually } from "../machine/wait.ts";

export interface ServiceName {
  namespace: string;
  name: string;
}

interface ClientConfig {
  service?: ServiceName & { port?: number };
  caBundle?: string;
}

interface ApiService extends KubeObject {
  spec: ClientConfig & { group: string; version: string };
  status?: { conditions?: Condition[] };
}

interface WebhookConfiguration extends KubeObject {
  webhooks?: { clientConfig: ClientConfig }[];
}

const JSON_PATCH = { "content-type": "application/json-patch+json" };

function pointsAt({ service }: ClientConfig, { namespace, name }: ServiceName): boolean {
  return service?.namespace === namespace && service.name === name;
}

async function apiServicesOf(cluster: Cluster, service: ServiceName): Promise<ApiService[]> {
  return (await cluster.list<ApiService>(pathOf(API_SERVICES))).filter(({ spec }) => pointsAt(spec, service));
}

/** Sends the APIServices and webhooks that name a Service to a port of this machine, trusting `ca` if given. */
export async function routeService(
  cluster: Cluster,
  service: ServiceName,
  port: number,
  ca?: string,
): Promise<void> {
  const services = `/api/v1/namespaces/${service.namespace}/services`;
  const stored = await cluster.find<{ spec: { type: string } }>(`${services}/${service.name}`);
  // kube-apiserver can go on taking a Service for missing after it was made anew.
  if (stored?.spec.type !== "ExternalName") {
    await cluster.send("DELETE", `${services}/${service.name}`);
    await cluster.api("POST", services, {
      metadata: { name: service.name },
      spec: { type: "ExternalName", externalName: "localhost" },
    });
  }

  const redirect = (config: string): object[] => [
    { op: "add", path: `${config}/service/port`, value: port },
    ...(ca ? [{ op: "add", path: `${config}/caBundle`, value: btoa(ca) }] : []),
  ];
  for (const { metadata } of await apiServicesOf(cluster, service)) {
    await cluster.api("PATCH", pathOf(API_SERVICES, undefined, metadata.name), redirect("/spec"), JSON_PATCH);
  }
  for (const kind of ["validating", "mutating"]) {
    const path = `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`;
    for (const { metadata, webhooks = [] } of await cluster.list<WebhookConfiguration>(path)) {
      const patch = webhooks.flatMap(({ clientConfig }, index) =>
        pointsAt(clientConfig, service) ? redirect(`/webhooks/${index}/clientConfig`) : [],
      );
      if (patch.length > 0) await cluster.api("PATCH", `${path}/${metadata.name}`, patch, JSON_PATCH);
    }
  }
}

/** Waits until every APIService that names the Service answers through kube-apiserver. */
export async function apisAvailable(cluster: Cluster, service: ServiceName): Promise<void> {
  const check = async ({ metadata, spec, status }: ApiService): Promise<void> => {
    if (status?.conditions?.[0]?.status !== "True") {
      // The aggregator backs off for up to 30 s after failed probes, but probes a changed object at once.
      await cluster.api("PATCH", pathOf(API_SERVICES, undefined, metadata.name), {
        metadata: { annotations: { "dev.upbeat.sh/probed": new Date().toISOString() } },
      });
      throw new Error(`${metadata.name} is not available: ${status?.conditions?.[0]?.message}`);
    }
    await cluster.api("GET", `/apis/${spec.group}/${spec.version}`);
  };
  await eventually(async () => Promise.all((await apiServicesOf(cluster, service)).map(check)), {
    seconds: 120,
    everyMs: 500,
  });
}
