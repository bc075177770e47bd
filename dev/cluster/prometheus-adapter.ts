import {
  API_SERVICES,
  CUSTOM_METRICS_API_SERVICES,
  EXTERNAL_METRICS_API_SERVICE,
  pathOf,
} from "../../src/kube/resources.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { asFlags, type Program } from "../machine/program.ts";
import type { Cluster } from "./cluster.ts";
import { issueCertificate } from "./pki.ts";
import { apisAvailable, routeService, type ServiceName } from "./routing.ts";

export const ADAPTER_SERVICE = { namespace: "monitoring", name: "prometheus-adapter" };
export const ADAPTER_USER = "system:serviceaccount:monitoring:prometheus-adapter";

/** The flags that keep the adapter on loopback, and make it work outside a pod. */
export function localAdapterFlags(port: number, kubeconfig: string): string[] {
  return asFlags({
    "bind-address": LOOPBACK,
    "secure-port": port,
    "lister-kubeconfig": kubeconfig,
    "authentication-kubeconfig": kubeconfig,
    "authorization-kubeconfig": kubeconfig,
  });
}

/** Gives the three metrics APIServices, which must exist, to a Service. */
export async function giveMetricsApis(cluster: Cluster, service: ServiceName): Promise<void> {
  for (const name of [...CUSTOM_METRICS_API_SERVICES, EXTERNAL_METRICS_API_SERVICE])
    await cluster.api("PATCH", pathOf(API_SERVICES, undefined, name), { spec: { service } });
}

/** Runs the user's own prometheus-adapter behind the metrics APIServices, with its rate limit lifted. */
export async function startPrometheusAdapter(
  cluster: Cluster,
  bin: string,
  flags: readonly string[],
): Promise<Program> {
  const { namespace, name } = ADAPTER_SERVICE;
  await cluster.apply([
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: ADAPTER_SERVICE },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...ADAPTER_SERVICE }],
    },
  ]);
  const { ca } = cluster.certificates;
  const pair = await issueCertificate(name, { signer: ca, hosts: [`${name}.${namespace}.svc`] });
  const { certFile, keyFile } = cluster.writeKeyPair(name, pair);
  const port = await freePort();
  const program = cluster.launch(name, bin, [
    ...localAdapterFlags(port, cluster.writeKubeconfig(name, await cluster.token(namespace, name))),
    ...asFlags({
      "tls-cert-file": certFile,
      "tls-private-key-file": keyFile,
      "client-qps": 1000,
      "client-burst": 2000,
    }),
    ...flags,
  ]);
  await giveMetricsApis(cluster, ADAPTER_SERVICE);
  await routeService(cluster, ADAPTER_SERVICE, port, ca.cert);
  await apisAvailable(cluster, ADAPTER_SERVICE);
  return program;
}
