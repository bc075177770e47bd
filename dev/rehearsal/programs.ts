import { join } from "node:path";
import { localAdapterFlags } from "../cluster/prometheus-adapter.ts";
import { LOOPBACK } from "../machine/ports.ts";
import { asFlags } from "../machine/program.ts";

export interface Builds {
  /** The folder of keda-operator, keda-adapter and keda-webhooks. */
  keda?: string;
  /** prometheus-adapter's program. */
  adapter?: string;
  upbeat: string;
}

export interface Entrypoint {
  command: string[];
  /** The container's ports. All pods share one address, so each is moved to a free one. */
  ports: number[];
  /** They follow the chart's arguments, and so override them. */
  flags(port: (inContainer: number) => number, kubeconfig: string): string[];
}

/** What stands in for the image of each container in the charts. */
export function entrypointOf(container: string, builds: Builds): Entrypoint | undefined {
  const { keda = "", adapter = "" } = builds;
  const entrypoints: Record<string, Entrypoint> = {
    "keda-operator": {
      command: [join(keda, "keda-operator")],
      ports: [8081, 9666],
      flags: (port) =>
        asFlags({
          "health-probe-bind-address": `${LOOPBACK}:${port(8081)}`,
          "metrics-service-bind-address": `${LOOPBACK}:${port(9666)}`,
        }),
    },
    "keda-operator-metrics-apiserver": {
      command: [join(keda, "keda-adapter")],
      ports: [6443, 8080],
      flags: (port, kubeconfig) =>
        asFlags({
          "bind-address": LOOPBACK,
          "secure-port": port(6443),
          port: port(8080),
          "lister-kubeconfig": kubeconfig,
          "authentication-kubeconfig": kubeconfig,
          "authorization-kubeconfig": kubeconfig,
        }),
    },
    "keda-admission-webhooks": {
      command: [join(keda, "keda-webhooks")],
      ports: [8080, 8081, 9443],
      flags: (port) =>
        asFlags({
          "metrics-bind-address": `${LOOPBACK}:${port(8080)}`,
          "health-probe-bind-address": `${LOOPBACK}:${port(8081)}`,
          port: port(9443),
        }),
    },
    "prometheus-adapter": {
      command: [adapter],
      ports: [6443],
      // In a pod, /tmp is the pod's own.
      flags: (port, kubeconfig) => [
        ...localAdapterFlags(port(6443), kubeconfig),
        `--cert-dir=${kubeconfig}.certs`,
      ],
    },
    upbeat: {
      command: [process.execPath, builds.upbeat],
      ports: [6443, 8080],
      flags: (port, kubeconfig) =>
        asFlags({
          kubeconfig,
          "bind-address": LOOPBACK,
          "secure-port": port(6443),
          "metrics-port": port(8080),
        }),
    },
  };
  return entrypoints[container];
}
