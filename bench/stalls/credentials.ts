import { rootCertificates } from "node:tls";
import { MAX_CREDENTIALS_LENGTH } from "../../src/credentials/gate.ts";
import type { Container } from "../../src/credentials/environment.ts";
import { CredentialResolver } from "../../src/credentials/resolver.ts";
import type { KubeApi } from "../../src/kube/types.ts";
import { Trust } from "../../src/net/trust.ts";
import { MAX_TRIGGERS } from "../../src/spec/triggers.ts";
import { MAX_PARAMETERS } from "../../src/model/secret-stores.ts";
import { Network } from "../../src/net/network.ts";
import { createLogger } from "../../src/telemetry/logger.ts";
import { fill, times, type Case } from "./case.ts";
import { sourceOf } from "./replies.ts";

const ROOM = MAX_CREDENTIALS_LENGTH - 100;

/** All the triggers of one object look up their credentials at once, each for itself, and connect. */
function resolving(env: Container["env"], variable: string, secretKeys = 0): Case {
  return () => {
    const secretTargetRef = times(secretKeys, (at) => ({ parameter: `p${at}`, name: "large", key: "value" }));
    const items = [
      { metadata: { name: "auth", namespace: "shop", resourceVersion: "1" }, spec: { secretTargetRef } },
    ];
    const secret = { data: { value: btoa("a".repeat(ROOM)) } };
    const kube = {
      request: () => Promise.resolve({ metadata: { resourceVersion: "1" }, items }),
      find: () => Promise.resolve(secret),
      lines: () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => undefined) }) }),
    } as unknown as KubeApi;
    const resolver = new CredentialResolver({
      kube,
      network: new Network({ allowedSources: [], caDirectories: [] }),
      allowedStores: [],
      log: createLogger("silent"),
      own: { namespace: "upbeat", name: "upbeat", held: () => Promise.resolve([]) },
      clusterSecretNamespace: "upbeat",
      filePathRoot: undefined,
      podTemplateOf: () => Promise.resolve({ spec: { containers: [{ name: "app", env }] } }),
    });
    void resolver.run(new AbortController().signal);
    const connect = async (): Promise<unknown> => {
      const credentials = await resolver.resolve({
        namespace: "shop",
        target: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
        reference: { kind: "TriggerAuthentication", name: "auth" },
        envSourceContainerName: undefined,
        variables: [variable],
      });
      return sourceOf("external", { scalerAddress: "scaler.test:80", keyFromEnv: variable }, credentials);
    };
    return async () => {
      const [first] = await Promise.allSettled(times(MAX_TRIGGERS, connect));
      return first?.status === "rejected" ? (first.reason as Error).message : "connected";
    };
  };
}

const doubling = times(40, (at) => ({ name: `V${at}`, value: at ? `$(V${at - 1})$(V${at - 1})` : "x" }));
const bundle = (): string => fill(`${rootCertificates.join("\n")}\n`, ROOM);

export const CREDENTIALS: Record<string, Case> = {
  "variables: doubling": resolving(doubling, "V39"),
  "variables: 40,000 in a container": resolving(
    times(40_000, (at) => ({ name: `V${at}`, value: "$(V0)" })),
    "V1",
  ),
  "variables: one long Secret": resolving(
    [{ name: "V", valueFrom: { secretKeyRef: { name: "large", key: "value" } } }],
    "V",
  ),
  "parameters: many long Secrets": resolving([], "V", MAX_PARAMETERS),
  "parameters: one CA bundle for all triggers": () => {
    const credentials = { parameters: { ca: bundle() }, environment: {} };
    const metadata = { serverAddress: "https://prometheus.test", query: "up", threshold: "1" };
    return async () => {
      times(MAX_TRIGGERS, () => sourceOf("prometheus", metadata, credentials));
      await new Trust([]).context(credentials.parameters);
      return "connected";
    };
  },
};
