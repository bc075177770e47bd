import { FaultProxy } from "../faults/fault-proxy.ts";
import type { Replica } from "./replica.ts";

const PROBE_EVERY_MS = 250;

/**
 * Acts as a Service does: new connections go in turn to the replicas that pass /readyz, and open ones stay
 * where they are. Gives a function that stops it.
 */
export async function startBalancer(port: number, replicas: readonly Replica[]): Promise<() => void> {
  const ready = new Set<Replica>();
  const probing = new Set<Replica>();
  const probe = async (replica: Replica): Promise<void> => {
    probing.add(replica);
    if (await replica.isReady()) ready.add(replica);
    else ready.delete(replica);
    probing.delete(replica);
  };
  const timer = setInterval(() => {
    for (const replica of replicas) if (!probing.has(replica)) void probe(replica);
  }, PROBE_EVERY_MS);

  let turn = 0;
  const proxy = await FaultProxy.start(() => {
    const endpoints = [...ready].filter((replica) => replica.alive);
    return endpoints[turn++ % endpoints.length]?.securePort;
  }, port);
  return () => {
    clearInterval(timer);
    proxy.close();
  };
}
