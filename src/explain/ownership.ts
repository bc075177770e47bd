import { API_SERVICES, CRDS, EXTERNAL_METRICS_API_SERVICE, pathOf } from "../kube/resources.ts";
import type { ApiService, KubeApi } from "../kube/types.ts";
import { managersOf } from "../model/managed-fields.ts";
import type { KubeObject } from "../model/object.ts";

export const HELM_POLICY = "helm.sh/resource-policy";
export const ARGO_OPTIONS = "argocd.argoproj.io/sync-options";
export const FLUX_PRUNE = "kustomize.toolkit.fluxcd.io/prune";

/** What KEDA's installation owns and upbeat cannot do without. */
const SHARED = [
  ...["scaledobjects", "scaledjobs", "triggerauthentications", "clustertriggerauthentications"].map(
    (plural) => ({
      kind: "crd",
      resource: CRDS,
      name: `${plural}.keda.sh`,
    }),
  ),
  { kind: "apiservice", resource: API_SERVICES, name: EXTERNAL_METRICS_API_SERVICE },
];

/** Who could delete one of those objects, and what on it says not to. */
export interface Ownership {
  /** As kubectl names it, such as `crd/scaledobjects.keda.sh`. */
  object: string;
  /** The name of the Service behind an APIService. */
  service: string | undefined;
  release: { namespace: string; name: string } | undefined;
  /** Who wrote Helm's `keep` on the live object, if it is there. */
  helmKeep: "helm" | "other" | undefined;
  argoKeep: boolean;
  fluxKeep: boolean;
}

/** Leaves out those that are absent or labelled as upbeat's own. */
export async function readOwnership(kube: Pick<KubeApi, "find">): Promise<Ownership[]> {
  const found = await Promise.all(
    SHARED.map(async ({ kind, resource, name }) => {
      const raw = await kube.find<ApiService>(pathOf(resource, undefined, name));
      return raw && isForeign(raw) ? [ownershipOf(`${kind}/${name}`, raw)] : [];
    }),
  );
  return found.flat();
}

// Applying upbeat's manifest over KEDA's object changes the first label and leaves the second.
function isForeign({ metadata: { labels = {} } }: KubeObject): boolean {
  return (
    labels["app.kubernetes.io/name"] !== "upbeat" || /keda/.test(labels["app.kubernetes.io/part-of"] ?? "")
  );
}

function ownershipOf(object: string, { metadata, spec }: ApiService): Ownership {
  const { annotations = {}, labels = {} } = metadata;
  const name = annotations["meta.helm.sh/release-name"];
  const namespace = annotations["meta.helm.sh/release-namespace"];
  const byHelm = managersOf(metadata, "metadata", "annotations", HELM_POLICY).some(({ manager }) =>
    /helm/i.test(manager),
  );
  const argo = annotations[ARGO_OPTIONS]?.split(",").map((option) => option.trim()) ?? [];
  return {
    object,
    service: spec?.service?.name,
    release: name && namespace ? { namespace, name } : undefined,
    helmKeep: annotations[HELM_POLICY] === "keep" ? (byHelm ? "helm" : "other") : undefined,
    argoKeep: argo.includes("Prune=false") && argo.includes("Delete=false"),
    fluxKeep: (annotations[FLUX_PRUNE] ?? labels[FLUX_PRUNE]) === "disabled",
  };
}
