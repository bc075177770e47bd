// What the node's programs need to run in a user namespace, offline.
import { NODE_ADDRESS, POD_RANGE } from "./layout.ts";

export const PAUSE_IMAGE = "localhost/pause:1";

export const POD_NETWORK = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [{ type: "ptp", ipam: { type: "host-local", subnet: POD_RANGE, routes: [{ dst: "0.0.0.0/0" }] } }],
};

export function containerdSettings(cniPlugins: string, cniSettings: string): string {
  const snapshotters = ["aufs", "btrfs", "zfs", "devmapper"].map((name) => `snapshotter.v1.${name}`);
  const disabled = ["internal.v1.opt", ...snapshotters].map((name) => `io.containerd.${name}`);
  return `version = 2
disabled_plugins = ${JSON.stringify(disabled)}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "${cniPlugins}"
conf_dir = "${cniSettings}"
`;
}

export function kubeletSettings(clientCAFile: string): object {
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    featureGates: { KubeletInUserNamespace: true },
    containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
    cgroupDriver: "cgroupfs",
    failSwapOn: false,
    failCgroupV1: false,
    oomScoreAdj: 0,
    enforceNodeAllocatable: [],
    makeIPTablesUtilChains: false,
    // No eviction for the disk, and no image is collected: it could not be pulled again.
    evictionHard: { "memory.available": "50Mi" },
    imageGCHighThresholdPercent: 100,
    volumePluginDir: "/var/lib/kubelet/volume-plugins",
    resolvConf: "/dev/null",
    clusterDNS: [NODE_ADDRESS],
    clusterDomain: "cluster.local",
    authentication: { x509: { clientCAFile } },
  };
}

export function proxySettings(kubeconfig: string): object {
  return {
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
    clientConnection: { kubeconfig },
    mode: "iptables",
    iptables: { localhostNodePorts: false },
    clusterCIDR: POD_RANGE,
    oomScoreAdj: 0,
    // Zeros leave the kernel's settings alone.
    conntrack: { maxPerCore: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
  };
}
