import { isIPv6 } from "node:net";
import pLimit from "p-limit";
import { sum } from "../../model/lists.ts";
import type { Sample } from "../../model/result.ts";
import { timedOut } from "../../net/deadline.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { NoRoom } from "../../net/reply-memory.ts";
import { atLeast } from "../base/replies.ts";
import { listItems } from "../kube-list.ts";
import type { Surroundings } from "../types.ts";
import type { Config } from "./fields.ts";

export const MAX_ENDPOINTS = 1000;
export const ENDPOINT_CONCURRENCY = 16;

interface EndpointSlice {
  addressType: string;
  ports?: { port?: number }[] | null;
  endpoints?:
    | {
        addresses: string[];
        conditions?: { ready?: boolean; terminating?: boolean };
        targetRef?: { uid?: string };
      }[]
    | null;
}

const AGGREGATIONS: Record<Config["aggregationType"], (values: number[]) => number> = {
  average: (values) => sum(values) / values.length,
  sum,
  max: (values) => Math.max(...values),
  min: (values) => Math.min(...values),
};

export function serviceOf(url: URL): { name: string; namespace: string } | undefined {
  const [, name, namespace] = /^([a-z][a-z\d-]*)\.([a-z\d-]+)(\.|$)/.exec(url.hostname) ?? [];
  return name && namespace ? { name, namespace } : undefined;
}

/** A slice lists the pods' ports, and the address has the Service's. Empty means the scheme's own. */
function portOf({ ports }: EndpointSlice, url: URL): string {
  const listed = (ports ?? []).map(({ port }) => String(port ?? ""));
  if (listed.includes(url.port)) return url.port;
  return listed.length === 1 ? (listed[0] ?? "") : "";
}

export interface Endpoints {
  /** The trigger's address, once for each ready endpoint. */
  urls: URL[];
  /** Those that are left out, though they are not on their way out. */
  unready: number;
}

export async function endpointsOf(
  url: URL,
  kube: Surroundings["kube"],
  signal: AbortSignal,
): Promise<Endpoints> {
  const { name = "", namespace = "" } = serviceOf(url) ?? {};
  const listing = {
    groupVersionPath: "/apis/discovery.k8s.io/v1",
    resource: "endpointslices",
    namespace,
    query: { labelSelector: `kubernetes.io/service-name=${name}` },
    component: "endpoint-slices",
  };
  // A pod of a dual-stack Service is in two slices, and must count once.
  const urls = new Map<string, URL>();
  const unready = new Set<string>();
  for await (const slice of listItems<EndpointSlice>(kube, listing, signal)) {
    for (const {
      addresses: [address],
      conditions,
      targetRef,
    } of slice.endpoints ?? []) {
      if (!address) continue;
      const identity = targetRef?.uid ?? address;
      if (conditions?.ready === false) {
        if (!conditions.terminating) unready.add(identity);
        continue;
      }
      if (urls.has(identity) && slice.addressType !== "IPv4") continue;
      const hostname = isIPv6(address) ? `[${address}]` : address;
      urls.set(identity, Object.assign(new URL(url), { hostname, port: portOf(slice, url) }));
    }
    if (urls.size > MAX_ENDPOINTS) {
      badReply(`the Service ${namespace}/${name} has over ${MAX_ENDPOINTS} endpoints`);
    }
  }
  if (urls.size === 0)
    throw new SourceError("empty", `the Service ${namespace}/${name} has no ready endpoint`);
  // Pods on the host's network can share an address.
  const distinct = new Map([...urls.values()].map((each) => [each.host, each]));
  return { urls: [...distinct.values()], unready: unready.size };
}

/** Endpoints that fail, or have not answered when `patience` aborts, are left out unless all do. */
export async function aggregate(
  { urls, unready }: Endpoints,
  read: (url: URL) => Promise<number>,
  type: Config["aggregationType"],
  patience: AbortSignal,
): Promise<Sample> {
  const limit = pLimit(ENDPOINT_CONCURRENCY);
  const values: number[] = [];
  const failures: SourceError[] = [];
  const ask = async (url: URL): Promise<void> => {
    // Leaving out endpoints that were never asked would pass off a fraction as the whole.
    if (patience.aborted) throw timedOut(`the set of ${urls.length} endpoints`);
    await read(url).then(
      (value) => values.push(value),
      (error: SourceError) => {
        // So would leaving out one that did answer.
        if (error instanceof NoRoom) throw error;
        failures.push(error);
      },
    );
  };
  await Promise.all(urls.map((url) => limit(ask, url)));

  const [failure] = failures;
  const summary = `${failures.length} of ${urls.length} endpoints failed`;
  if (failure && values.length === 0)
    throw new SourceError(failure.kind, `${summary}: ${failure.message}`, failure.status);
  const value = AGGREGATIONS[type](values);
  if (!Number.isFinite(value)) badReply("the endpoints' values are too large to add");
  if (failure) return atLeast(value, `${summary} (${failure.message}); mend those pods`);
  // A pod is often unready because it has the most work. The others' average and minimum stand without it.
  if (unready === 0 || type === "average" || type === "min") return { values: [value] };
  const lowerBound = `the ${type} leaves out ${unready} of ${unready + urls.length} pods that are not ready; mend those that stay so`;
  return { values: [value], lowerBound };
}
