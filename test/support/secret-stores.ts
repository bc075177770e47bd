import { onTestFinished } from "vitest";
import { CredentialResolver } from "../../src/credentials/resolver.ts";
import type { KubeApi } from "../../src/kube/types.ts";
import type { Network } from "../../src/net/network.ts";
import { untilAborted } from "../../src/kube/backoff.ts";
import { systemClock } from "../../src/telemetry/clock.ts";
import { createLogger } from "../../src/telemetry/logger.ts";

export const fromSecret = (key: string) => ({ valueFrom: { secretKeyRef: { name: "login", key } } });

export interface Place {
  network: Network;
  cluster?: boolean;
  allowedStores?: string[];
  /** The data of the Secret `login`. */
  login?: Record<string, string>;
  /** That of any ServiceAccount. */
  token?: string;
}

/** A resolver with one authentication object, on a clock that `wait` moves on. */
export async function resolverOf(
  spec: object,
  { network, cluster, allowedStores = [], login = {}, token }: Place,
) {
  const kind = cluster ? "ClusterTriggerAuthentication" : "TriggerAuthentication";
  const object = {
    metadata: { name: "auth", namespace: cluster ? undefined : "shop", resourceVersion: "1" },
    spec,
  };
  const data = Object.fromEntries(Object.entries(login).map(([key, value]) => [key, btoa(value)]));
  let aheadMs = 0;
  const kube = {
    clock: Object.assign(() => systemClock(), systemClock, { now: () => systemClock.now() + aheadMs }),
    request: async (method: string, path: string) =>
      method === "POST"
        ? { spec: {}, status: { token } }
        : {
            metadata: { resourceVersion: "1" },
            items: path.includes(`/${kind.toLowerCase()}s`) ? [object] : [],
          },
    find: async () => ({ metadata: { uid: "1" }, data }),
    async *lines(_path: string, signal: AbortSignal) {
      await untilAborted(signal);
      yield* [];
    },
  } as unknown as KubeApi;
  const resolver = new CredentialResolver({
    kube,
    network,
    allowedStores,
    log: createLogger("silent"),
    own: { namespace: "upbeat", name: "upbeat", held: async () => [] },
    clusterSecretNamespace: "upbeat",
    filePathRoot: undefined,
    podTemplateOf: async () => ({}),
  });
  const stop = new AbortController();
  void resolver.run(stop.signal);
  onTestFinished(() => stop.abort());
  const target = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
  const request = {
    namespace: "shop",
    target,
    reference: { kind, name: "auth" },
    envSourceContainerName: undefined,
    variables: [],
  } as const;
  return {
    resolve: (doubted = false) => resolver.resolve(request, doubted),
    /** The parameters, or the failure as `kind: message`. */
    outcome: (doubted = false) =>
      resolver.resolve(request, doubted).then(
        ({ parameters }) => parameters,
        (error: Error & { kind: string }) => `${error.kind}: ${error.message}`,
      ),
    wait: (ms: number) => void (aheadMs += ms),
  };
}
