import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../kube/backoff.ts";
import { ApiError } from "../kube/errors.ts";
import type { KubeApi } from "../kube/types.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { callerOf, type Caller } from "./caller.ts";
import { Refusal } from "./status.ts";

/** For both attempts together, since the caller may be one of the HPA controller's few workers. */
const REVIEW_TIMEOUT_MS = 5000;

export interface ResourceAccess {
  verb: string;
  group: string;
  version: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

export type Access = ResourceAccess | { verb: string; path: string };

interface TokenStatus {
  authenticated?: boolean;
  user?: { username?: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
}

/** The questions about callers that only kube-apiserver can answer. */
export interface Reviews {
  access(caller: Caller, access: Access): Promise<boolean>;
  /** Null for a token that is not accepted. */
  token(token: string): Promise<Caller | null>;
}

export function createReviews(kube: Pick<KubeApi, "request">, log: Logger, metrics: Metrics): Reviews {
  let warnAt = 0;

  async function ask<Status>(group: string, kind: string, spec: object): Promise<Status> {
    const path = `/apis/${group}/v1/${kind.toLowerCase()}s`;
    const body = { apiVersion: `${group}/v1`, kind, spec };
    const deadline = performance.now() + REVIEW_TIMEOUT_MS;
    const post = (timeoutMs: number): Promise<{ status: Status }> =>
      kube.request("POST", path, { body, timeoutMs });
    const retry = async (error: unknown): Promise<{ status: Status }> => {
      const refusal = error instanceof ApiError ? error : undefined;
      const waitMs = (refusal?.retryAfterMs ?? 0) + backoffMs(1, 200, 200);
      const leftMs = Math.floor(deadline - performance.now() - waitMs);
      if (leftMs < 500 || (refusal && refusal.code < 500 && refusal.code !== 429)) throw error;
      await sleep(waitMs);
      return post(leftMs);
    };
    try {
      return (await post(REVIEW_TIMEOUT_MS).catch(retry)).status;
    } catch (error) {
      if (performance.now() >= warnAt) {
        warnAt = performance.now() + 10_000;
        log.warn({ kind, cause: messageOf(error) }, "could not review a caller");
      }
      // The caller may be anyone, so the cause stays in the log.
      throw new Refusal(500, `upbeat got no ${kind} from kube-apiserver; its log gives the cause`);
    }
  }

  return {
    async access({ name, uid, groups, extra: pairs }, access) {
      const extra = Object.create(null) as Record<string, string[]>;
      for (const [key, value] of pairs) (extra[key] ??= []).push(value);
      const attributes = "path" in access ? "nonResourceAttributes" : "resourceAttributes";
      const spec = { user: name, uid, groups, extra, [attributes]: access };
      let result = "failed";
      try {
        const { allowed } = await ask<{ allowed: boolean }>(
          "authorization.k8s.io",
          "SubjectAccessReview",
          spec,
        );
        result = allowed ? "allowed" : "denied";
        return allowed;
      } finally {
        metrics.accessReviews.inc({ result });
      }
    },

    async token(token) {
      const { authenticated, user } = await ask<TokenStatus>("authentication.k8s.io", "TokenReview", {
        token,
      });
      if (!authenticated || !user?.username) return null;
      const extra = Object.entries(user.extra ?? {}).flatMap(([key, values]) =>
        values.map((value) => [key, value] as const),
      );
      return callerOf(user.username, user.uid ?? "", user.groups ?? [], extra);
    },
  };
}
