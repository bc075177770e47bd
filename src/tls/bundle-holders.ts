import { certificatesIn } from "../kube/pem.ts";
import {
  API_SERVICES,
  CUSTOM_METRICS_API_SERVICES,
  EXPLAIN_API_SERVICE,
  EXTERNAL_METRICS_API_SERVICE,
} from "../kube/resources.ts";
import type { KubeObject, Resource } from "../model/object.ts";

export const MAX_OTHER_AUTHORITIES = 4;

const webhooks = (resource: string): Resource => ({
  group: "admissionregistration.k8s.io",
  version: "v1",
  resource,
});

export interface Holder {
  kind: string;
  resource: Resource;
  name: string;
}

/** The objects by which kube-apiserver calls us. */
export const HOLDERS: readonly Holder[] = [
  { kind: "APIService", resource: API_SERVICES, name: EXTERNAL_METRICS_API_SERVICE },
  { kind: "APIService", resource: API_SERVICES, name: EXPLAIN_API_SERVICE },
  {
    kind: "ValidatingWebhookConfiguration",
    resource: webhooks("validatingwebhookconfigurations"),
    name: "upbeat",
  },
  {
    kind: "MutatingWebhookConfiguration",
    resource: webhooks("mutatingwebhookconfigurations"),
    name: "upbeat",
  },
];

/** upbeat has the right to these only where it serves rules. */
export const CUSTOM_HOLDERS = CUSTOM_METRICS_API_SERVICES.map((name): Holder => ({
  kind: "APIService",
  resource: API_SERVICES,
  name,
}));

export interface ServiceName {
  namespace: string;
  name: string;
}

interface ClientConfig {
  service?: ServiceName | null;
  caBundle?: string;
  insecureSkipTLSVerify?: boolean;
}

export interface RawHolder extends KubeObject {
  spec?: ClientConfig;
  webhooks?: { clientConfig: ClientConfig }[];
}

/** One place in a holder that says how to trust our Service. */
export interface Slot {
  pointer: string;
  bundle: string;
  insecure: boolean;
}

export function slotsOf(raw: RawHolder, ours: ServiceName): Slot[] {
  const configs: [string, ClientConfig][] = raw.spec
    ? [["/spec", raw.spec]]
    : (raw.webhooks ?? []).map(({ clientConfig }, index) => [
        `/webhooks/${index}/clientConfig`,
        clientConfig,
      ]);
  return configs
    .filter(([, { service }]) => service?.namespace === ours.namespace && service.name === ours.name)
    .map(([pointer, config]) => ({
      pointer,
      bundle: Buffer.from(config.caBundle ?? "", "base64").toString(),
      insecure: config.insecureSkipTLSVerify === true,
    }));
}

export function authoritiesIn(bundle: string): string[] {
  return [...new Set(certificatesIn(bundle).map((certificate) => certificate.toString()))];
}

export function trusts(slot: Slot, wanted: readonly string[]): boolean {
  const present = authoritiesIn(slot.bundle);
  return !slot.insecure && wanted.every((authority) => present.includes(authority));
}

/**
 * The JSON patch that makes a slot right. Other CAs stay until `prune`: during a rotation,
 * another replica may still serve under the old one, or already under the new.
 */
export function repairsOf(slot: Slot, wanted: readonly string[], prune: boolean): object[] {
  const others = authoritiesIn(slot.bundle).filter((authority) => !wanted.includes(authority));
  if (trusts(slot, wanted) && !(prune && others.length > 0)) return [];
  const bundle = [...wanted, ...others.slice(0, prune ? 0 : MAX_OTHER_AUTHORITIES)].join("");
  return [
    { op: "add", path: `${slot.pointer}/caBundle`, value: btoa(bundle) },
    ...(slot.insecure ? [{ op: "remove", path: `${slot.pointer}/insecureSkipTLSVerify` }] : []),
  ];
}
