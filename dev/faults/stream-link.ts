import { ADDRESS_ANNOTATION } from "../../src/kube/election.ts";
import { LEASES, pathOf } from "../../src/kube/resources.ts";
import type { KubeObject } from "../../src/model/object.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { FaultProxy } from "./fault-proxy.ts";
import { LOOPBACK } from "../machine/ports.ts";
import { UPBEAT_SERVICE, type Upbeat } from "../cluster/upbeat.ts";
import { eventually } from "../machine/wait.ts";

/**
 * Leads the followers through a proxy that can be made to fail, until the Lease changes hands.
 * A leader writes its address on the Lease once, so another can be put there.
 */
export async function divertStream(cluster: Cluster, upbeat: Upbeat): Promise<FaultProxy> {
  const proxy = await FaultProxy.start((await upbeat.leader()).securePort);
  cluster.onStop(() => proxy.close());
  const path = pathOf(LEASES, UPBEAT_SERVICE.namespace, "upbeat");
  const { metadata } = await cluster.api<KubeObject>("GET", path);
  const diverted = metadata.annotations?.[ADDRESS_ANNOTATION]?.replace(/\S+$/, `${LOOPBACK}:${proxy.port}`);
  await cluster.api("PATCH", path, { metadata: { annotations: { [ADDRESS_ANNOTATION]: diverted } } });
  await eventually(() => {
    if (proxy.accepted === 0) throw new Error("no follower has come to the proxy");
  });
  await streaming(upbeat);
  return proxy;
}

/** Waits until every running replica is on the leader's stream. */
export async function streaming(upbeat: Upbeat): Promise<void> {
  await eventually(async () => {
    const followers = await (await upbeat.leader()).metric("upbeat_stream_peers");
    const others = upbeat.replicas.filter(({ alive }) => alive).length - 1;
    if (followers !== others) throw new Error(`${followers} of ${others} followers are on the stream`);
  });
}
