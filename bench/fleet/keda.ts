import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { issueCertificate } from "../../dev/cluster/pki.ts";
import { freePort, LOOPBACK } from "../../dev/machine/ports.ts";
import { answersOk, asFlags, type Program } from "../../dev/machine/program.ts";
import { apisAvailable, routeService } from "../../dev/cluster/routing.ts";
import type { Subject } from "./subject.ts";

const ADAPTER = { namespace: "keda", name: "keda-metrics-apiserver" };
const WEBHOOKS = { namespace: "keda", name: "keda-admission-webhooks" };

/** KEDA's three programs from the user's folders, with their API and reconcile limits lifted. */
export async function startKeda(
  cluster: Cluster,
  folders: { bin: string; config: string },
  useCachedMetrics: boolean,
): Promise<Subject> {
  await cluster.applyWith(["-k", resolve(folders.config, "default")]);
  const { ca } = cluster.certificates;
  const [adapterPort, webhookPort] = [await freePort(), await freePort()];
  await routeService(cluster, ADAPTER, adapterPort, ca.cert);
  await routeService(cluster, WEBHOOKS, webhookPort, ca.cert);

  const certs = cluster.file("keda");
  mkdirSync(certs);
  const hosts = [ADAPTER, WEBHOOKS].map(({ name, namespace }) => `${name}.${namespace}.svc`);
  const tls = cluster.writeKeyPair("keda/tls", await issueCertificate("keda", { signer: ca, hosts }));
  const caFile = cluster.write("keda/ca.crt", ca.cert);
  const kubeconfig = cluster.writeKubeconfig("keda", await cluster.token("keda", "keda-operator"));

  const address = async (): Promise<string> => `${LOOPBACK}:${await freePort()}`;
  const launch = (name: string, flags: Record<string, string | number>): Program =>
    cluster.launch(
      name,
      resolve(join(folders.bin, name)),
      asFlags({ "cert-dir": certs, "kube-api-qps": 1000, "kube-api-burst": 2000, ...flags }),
      {
        KUBECONFIG: kubeconfig,
        POD_NAMESPACE: "keda",
        KEDA_CLUSTER_OBJECT_NAMESPACE: "keda",
        WATCH_NAMESPACE: "",
        KEDA_SCALEDOBJECT_CTRL_MAX_RECONCILES: "50",
        KEDA_SCALEDJOB_CTRL_MAX_RECONCILES: "50",
      },
    );
  const startManager = async (name: string, flags: Record<string, string | number>): Promise<Program> => {
    const probes = await address();
    const listeners = { "health-probe-bind-address": probes, "metrics-bind-address": await address() };
    const program = launch(name, { ...listeners, ...flags });
    await program.until("ready", () => answersOk(`http://${probes}/readyz`));
    return program;
  };

  const grpc = await address();
  const startOperator = (): Promise<Program> =>
    startManager("keda-operator", { "metrics-service-bind-address": grpc, "zap-log-level": "info" });
  let operator = await startOperator();
  const webhooks = await startManager("keda-webhooks", { port: webhookPort });
  const adapter = launch("keda-adapter", {
    "bind-address": LOOPBACK,
    "secure-port": adapterPort,
    port: await freePort(),
    "metrics-service-address": grpc,
    "tls-cert-file": tls.certFile,
    "tls-private-key-file": tls.keyFile,
    "client-ca-file": caFile,
    "lister-kubeconfig": kubeconfig,
    "authentication-kubeconfig": kubeconfig,
    "authorization-kubeconfig": kubeconfig,
    "zap-log-level": "error",
  });
  await apisAvailable(cluster, ADAPTER);

  return {
    user: "system:serviceaccount:keda:keda-operator",
    triggerFields: { useCachedMetrics },
    // Live reads make a round last minutes, and one of those is time enough.
    warmUpRounds: useCachedMetrics ? 3 : 1,
    pids: () => [operator, adapter, webhooks].map(({ pid }) => pid),
    async restart(): Promise<void> {
      await operator.stop("SIGTERM");
      operator = await startOperator();
    },
  };
}
