import { join } from "node:path";
import { LOOPBACK } from "../machine/ports.ts";
import { asFlags, type Flags } from "../machine/program.ts";

export const SERVICE_RANGE = "10.96.0.0/24";
/** Of the Service `kubernetes`, which pods call. */
export const API_SERVER_ADDRESS = "10.96.0.1";

export interface Ports {
  apiServer: number;
  etcd: number;
  etcdPeer: number;
}

export interface ControllerOptions {
  /** The HPA controller's period. Default 2; a stock cluster has 15. */
  syncSeconds?: number;
  /** Default 1; a stock cluster has 300. */
  downscaleStabilizationSeconds?: number;
  workers?: number;
  /** Default 1,000; a stock cluster has 20. */
  qps?: number;
  /** The controllers to run besides the HPA's. */
  others?: readonly string[];
}

const USUAL_CONTROLLERS = [
  "deployment",
  "replicaset",
  "statefulset",
  "garbagecollector",
  "namespace",
  "clusterrole-aggregation",
];

export function etcdFlags(folder: string, ports: Ports): string[] {
  return asFlags({
    "data-dir": join(folder, "etcd"),
    "listen-client-urls": `http://${LOOPBACK}:${ports.etcd}`,
    "advertise-client-urls": `http://${LOOPBACK}:${ports.etcd}`,
    "listen-peer-urls": `http://${LOOPBACK}:${ports.etcdPeer}`,
    "unsafe-no-fsync": true,
  });
}

export function apiServerFlags(folder: string, ports: Ports, changes: Flags = {}): string[] {
  const files = {
    "tls-cert-file": "apiserver.crt",
    "tls-private-key-file": "apiserver.key",
    "client-ca-file": "ca.crt",
    "token-auth-file": "tokens.csv",
    "service-account-key-file": "ca.key",
    "service-account-signing-key-file": "ca.key",
    "requestheader-client-ca-file": "front-proxy-ca.crt",
    "proxy-client-cert-file": "front-proxy-client.crt",
    "proxy-client-key-file": "front-proxy-client.key",
    "audit-policy-file": "audit-policy.json",
    "audit-log-path": "audit.log",
  };
  return asFlags({
    ...Object.fromEntries(Object.entries(files).map(([flag, name]) => [flag, join(folder, name)])),
    "etcd-servers": `http://${LOOPBACK}:${ports.etcd}`,
    "bind-address": LOOPBACK,
    "secure-port": ports.apiServer,
    // Endpoints may not hold a loopback address, so the `kubernetes` Service gets none.
    "advertise-address": LOOPBACK,
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": SERVICE_RANGE,
    "service-account-issuer": "https://kubernetes.default.svc",
    "authorization-mode": "RBAC",
    // No controller makes each namespace's default account, which this plugin would demand of pods.
    "disable-admission-plugins": "ServiceAccount",
    "requestheader-allowed-names": "front-proxy-client",
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    // In megabytes. Readers follow the log by offset, so it must not rotate.
    "audit-log-maxsize": 100_000,
    ...changes,
  });
}

export function controllerFlags(kubeconfig: string, options: ControllerOptions): string[] {
  const { syncSeconds = 2, downscaleStabilizationSeconds = 1, workers = 5, qps = 1000 } = options;
  return asFlags({
    kubeconfig,
    controllers: ["horizontalpodautoscaling", ...(options.others ?? USUAL_CONTROLLERS)].join(","),
    "secure-port": 0,
    "leader-elect": false,
    "use-service-account-credentials": true,
    "kube-api-qps": qps,
    "kube-api-burst": Math.ceil(qps * 1.5),
    "horizontal-pod-autoscaler-sync-period": `${syncSeconds}s`,
    "horizontal-pod-autoscaler-downscale-stabilization": `${downscaleStabilizationSeconds}s`,
    "concurrent-horizontal-pod-autoscaler-syncs": workers,
  });
}
