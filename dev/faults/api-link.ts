import { createServer } from "node:https";
import type { Cluster } from "../cluster/cluster.ts";
import { FaultProxy } from "./fault-proxy.ts";
import { listen } from "../machine/ports.ts";

/** One client's own way to kube-apiserver. */
export interface ApiLink {
  proxy: FaultProxy;
  /** While on, every request gets 429. Either change breaks the open connections. */
  throttle(on: boolean): void;
  /** Each request that got a 429, and when. */
  throttled: { url: string; at: number }[];
}

export async function startApiLink(cluster: Cluster): Promise<ApiLink> {
  const throttled: ApiLink["throttled"] = [];
  const status = {
    kind: "Status",
    status: "Failure",
    reason: "TooManyRequests",
    message: "Too many requests",
  };
  const refuser = createServer(cluster.certificates.apiserver, ({ url = "" }, response) => {
    throttled.push({ url, at: Date.now() });
    response.writeHead(429, { "content-type": "application/json", "retry-after": "1" });
    response.end(JSON.stringify({ ...status, code: 429 }));
  });
  const refuserPort = await listen(refuser);
  let target = cluster.ports.apiServer;
  const proxy = await FaultProxy.start(() => target);
  cluster.onStop(() => [proxy, refuser].forEach((server) => server.close()));
  return {
    proxy,
    throttled,
    throttle(on): void {
      target = on ? refuserPort : cluster.ports.apiServer;
      proxy.resetOpen();
    },
  };
}
