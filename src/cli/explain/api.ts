import { EXPLAIN } from "../../api/groups.ts";
import { ApiError } from "../../kube/errors.ts";
import { EXPLAIN_API_SERVICE, pathOf } from "../../kube/resources.ts";
import type { KubeApi } from "../../kube/types.ts";

export const ANSWER_TIMEOUT_MS = 30_000;

/** Asks upbeat through kube-apiserver, under the caller's own rights. */
export function ask<T>(
  kube: Pick<KubeApi, "request">,
  resource: "explanations" | "installations" | "surveys" | "overviews",
  namespace: string | undefined,
  name: string,
  query?: Record<string, string>,
): Promise<T> {
  const path = pathOf({ group: EXPLAIN.group, version: EXPLAIN.version, resource }, namespace, name);
  const search = query ? `?${new URLSearchParams(query).toString()}` : "";
  return kube.request<T>("GET", path + search, { timeoutMs: ANSWER_TIMEOUT_MS });
}

/** Why upbeat gave no answer, if the fault is upbeat's and not the caller's or the cluster's. */
export function outageOf(error: unknown): string | undefined {
  if (!(error instanceof ApiError)) return undefined;
  if (error.code >= 500) return `upbeat does not answer (${error.message})`;
  // upbeat's own 404 names what it lacks.
  return error.code === 404 && !error.message.startsWith("upbeat ")
    ? `upbeat is not installed: the cluster does not serve the APIService ${EXPLAIN_API_SERVICE}`
    : undefined;
}
