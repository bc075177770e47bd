import { Client } from "undici";
import { onTestFinished } from "vitest";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import type { MetricReply } from "../../dev/cluster/namespace.ts";
import type { Replica } from "../../dev/cluster/replica.ts";

const HPA_CONTROLLER = {
  user: "system:serviceaccount:kube-system:horizontal-pod-autoscaler",
  group: "system:authenticated",
};

/** Calls one replica as kube-apiserver does for the HPA controller, but also while kube-apiserver is down. */
export async function directLine(cluster: Cluster, replica: Replica, { user, group } = HPA_CONTROLLER) {
  const { data } = await cluster.api<{ data: Record<string, string> }>(
    "GET",
    "/api/v1/namespaces/upbeat/secrets/upbeat-tls",
  );
  const client = new Client(`https://127.0.0.1:${replica.securePort}`, {
    connect: {
      ...cluster.certificates["front-proxy-client"],
      ca: atob(data["ca.crt"]!),
      servername: "upbeat.upbeat.svc",
    },
  });
  onTestFinished(() => client.destroy());
  return async (path: string) => {
    const headers = { "x-remote-user": user, "x-remote-group": group };
    const { statusCode, body } = await client.request({ method: "GET", path, headers });
    return { status: statusCode, body: (await body.json()) as MetricReply };
  };
}
