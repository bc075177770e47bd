import type { Condition, KubeObject } from "../model/object.ts";
import type { Clock } from "../model/time.ts";

/** The `accept` of a list of each object's metadata alone. */
export const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

export interface RequestOptions {
  body?: unknown;
  /** Default: a JSON merge patch for PATCH, otherwise JSON. */
  contentType?: string;
  accept?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
}

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** kube-apiserver. A refusal rejects with an `ApiError`; nothing is retried here. */
export interface KubeApi {
  /** The replica's clock, by which watches, retries and the Lease are timed. */
  readonly clock: Clock;
  request<T>(method: Method, path: string, options?: RequestOptions): Promise<T>;
  /** A GET for which 404 is an answer. */
  find<T>(path: string): Promise<T | undefined>;
  /** The lines of a streamed reply. It fails after `silenceMs` without a byte. */
  lines(path: string, signal: AbortSignal, silenceMs: number, accept?: string): AsyncIterable<string>;
}

export interface Page<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

export interface ApiService extends KubeObject {
  spec: { service?: { namespace: string; name: string } | null };
  status?: { conditions?: Condition[] };
}

/** Or a ConfigMap. */
export interface Secret extends KubeObject {
  data?: Record<string, string>;
}
