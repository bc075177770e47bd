import { mkdirSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { Cluster } from "../cluster/cluster.ts";
import { controllerFlags, type ControllerOptions } from "../cluster/control-plane.ts";
import { issueCertificate } from "../cluster/pki.ts";
import { LOOPBACK } from "../machine/ports.ts";
import { asFlags } from "../machine/program.ts";
import { eventually } from "../machine/wait.ts";
import { ScriptedSource } from "../servers/scripted-source.ts";
import { startDns } from "./dns.ts";
import { ctr } from "./images.ts";
import { NODE_ADDRESS, requireSandbox, STATE } from "./layout.ts";
import { containerdSettings, kubeletSettings, POD_NETWORK, proxySettings } from "./settings.ts";
import { installNodeTools } from "./tools.ts";

const SOURCE_PORT = 9090;

export interface RealNode {
  cluster: Cluster;
  /** Its `url` is that of a Service, which only pods can resolve. */
  source: ScriptedSource;
}

/** A cluster of one node, with containerd, a kubelet, kube-proxy and every controller. */
export async function startNode(controllers: ControllerOptions = {}): Promise<RealNode> {
  requireSandbox();
  const cluster = await Cluster.start([], await apiServerForPods());
  return cluster.orStop(async () => {
    const { kubeconfig } = cluster;
    const launch = (name: string, args: string[]): unknown => cluster.launch(name, name, args);
    const plugins = `${(await installNodeTools()).debian}/usr/lib/cni`;
    mkdirSync(cluster.file("cni"));
    cluster.write("cni/pods.conflist", POD_NETWORK);
    const containerd = cluster.write("containerd.toml", containerdSettings(plugins, cluster.file("cni")));
    launch("containerd", asFlags({ config: containerd }));
    launch("kube-controller-manager", [
      ...controllerFlags(kubeconfig, { ...controllers, others: ["*"] }),
      ...asFlags({
        "root-ca-file": cluster.file("ca.crt"),
        "service-account-private-key-file": cluster.file("ca.key"),
        "flex-volume-plugin-dir": "/var/lib/flex",
      }),
    ]);
    launch("kube-scheduler", asFlags({ kubeconfig, "secure-port": 0, "leader-elect": false }));
    launch(
      "kube-proxy",
      asFlags({
        config: cluster.write("proxy.json", proxySettings(kubeconfig)),
        "hostname-override": "node",
      }),
    );
    // The kubelet gives up if containerd is not there.
    await eventually(() => ctr("version"));
    const config = cluster.write("kubelet.json", kubeletSettings(`${STATE}/kubelet-ca.crt`));
    launch("kubelet", asFlags({ config, kubeconfig, "node-ip": NODE_ADDRESS, "hostname-override": "node" }));

    const source = await startSource(cluster);
    await eventually(
      async () => {
        const { spec } = await cluster.api<{ spec: { taints?: unknown[] } }>("GET", "/api/v1/nodes/node");
        if (spec.taints?.length) throw new Error(`the node is not ready: ${JSON.stringify(spec.taints)}`);
      },
      { seconds: 180, everyMs: 500 },
    );
    return { cluster, source };
  });
}

/** Pods call kube-apiserver through its Service, and it calls the kubelet for logs and exec. */
async function apiServerForPods(): Promise<Record<string, string>> {
  const ca = await issueCertificate("kubelet-ca");
  const client = await issueCertificate("kube-apiserver", { signer: ca, groups: ["system:masters"] });
  writeFileSync(`${STATE}/kubelet-ca.crt`, ca.cert);
  writeFileSync(`${STATE}/kubelet-client.pem`, client.cert + client.key);
  return {
    "bind-address": "0.0.0.0",
    "advertise-address": NODE_ADDRESS,
    "endpoint-reconciler-type": "lease",
    "disable-admission-plugins": "",
    "kubelet-client-certificate": `${STATE}/kubelet-client.pem`,
    "kubelet-client-key": `${STATE}/kubelet-client.pem`,
    "kubelet-preferred-address-types": "InternalIP",
  };
}

/** A scripted Prometheus in this process, which pods reach by the name and the address of a Service. */
async function startSource(cluster: Cluster): Promise<ScriptedSource> {
  const source = await ScriptedSource.start();
  const relay = createServer((socket) =>
    pipeline(socket, connect(source.port, LOOPBACK), socket, () => undefined),
  );
  relay.listen(SOURCE_PORT, NODE_ADDRESS).unref();
  const ports = [{ name: "http", port: SOURCE_PORT }];
  const service = { metadata: { name: "prometheus" }, spec: { ports } };
  const { spec } = await eventually(() =>
    cluster.api<{ spec: { clusterIP: string } }>("POST", "/api/v1/namespaces/default/services", service),
  );
  await cluster.api("POST", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", {
    metadata: { name: "prometheus", labels: { "kubernetes.io/service-name": "prometheus" } },
    addressType: "IPv4",
    endpoints: [{ addresses: [NODE_ADDRESS] }],
    ports,
  });
  const dns = startDns(new Map([["prometheus.default.svc.cluster.local", spec.clusterIP]]));
  cluster.onStop(() => [source, relay, dns].forEach((server) => server.close()));
  source.url = `http://prometheus.default.svc:${SOURCE_PORT}`;
  return source;
}
