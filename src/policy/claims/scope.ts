export function coversNamespace(rules: readonly string[], namespace: string): boolean {
  if (rules.includes(`!${namespace}`)) return false;
  return rules.includes(namespace) || rules.every((rule) => rule.startsWith("!"));
}

export interface Neighbours {
  /** `namespace/name` of upbeat's Service, and of the one behind the external-metrics APIService. */
  service: string;
  provider: string | undefined;
  /** `namespace/name` of the Lease, while KEDA's operator holds it. */
  kedaLease: string | undefined;
  watchNamespaces: readonly string[];
}

/** Why upbeat must change nothing, if that is so. */
export function reasonToObserve({
  service,
  provider,
  kedaLease,
  watchNamespaces,
}: Neighbours): string | undefined {
  const apiService = "the APIService v1beta1.external.metrics.k8s.io";
  if (provider === undefined) return `${apiService} does not exist`;
  if (provider !== service) return `${apiService} points at ${provider}`;
  if (kedaLease === undefined || watchNamespaces.length > 0) return undefined;
  return `KEDA's operator holds the Lease ${kedaLease}; stop it, or divide the namespaces with --watch-namespace`;
}
