import type { Resource } from "../model/object.ts";

const resource = (group: string, version: string, name: string): Resource => ({
  group,
  version,
  resource: name,
});

export const SCALED_OBJECTS = resource("keda.sh", "v1alpha1", "scaledobjects");
export const SCALED_JOBS = resource("keda.sh", "v1alpha1", "scaledjobs");
export const TRIGGER_AUTHENTICATIONS = resource("keda.sh", "v1alpha1", "triggerauthentications");
export const CLUSTER_TRIGGER_AUTHENTICATIONS = resource(
  "keda.sh",
  "v1alpha1",
  "clustertriggerauthentications",
);
export const SCALE_PROXIES = resource("upbeat.sh", "v1alpha1", "scaleproxies");
export const SCALING_RECORDS = resource("upbeat.sh", "v1alpha1", "scalingrecords");
export const SCALING_SCHEDULES = resource("upbeat.sh", "v1alpha1", "scalingschedules");
export const HPAS = resource("autoscaling", "v2", "horizontalpodautoscalers");
export const DEPLOYMENTS = resource("apps", "v1", "deployments");
export const STATEFUL_SETS = resource("apps", "v1", "statefulsets");
export const JOBS = resource("batch", "v1", "jobs");
export const PODS = resource("", "v1", "pods");
export const LEASES = resource("coordination.k8s.io", "v1", "leases");
export const EVENTS = resource("events.k8s.io", "v1", "events");
export const API_SERVICES = resource("apiregistration.k8s.io", "v1", "apiservices");
export const CRDS = resource("apiextensions.k8s.io", "v1", "customresourcedefinitions");
export const SECRETS = resource("", "v1", "secrets");
export const CONFIG_MAPS = resource("", "v1", "configmaps");
export const SERVICE_ACCOUNTS = resource("", "v1", "serviceaccounts");
export const EXTERNAL_METRICS_API_SERVICE = "v1beta1.external.metrics.k8s.io";
export const CUSTOM_METRICS_API_SERVICES = ["v1beta1.custom.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io"];
export const EXPLAIN_API_SERVICE = "v1alpha1.explain.upbeat.sh";

export function groupVersionPath({ group, version }: Pick<Resource, "group" | "version">): string {
  return group
    ? `/apis/${encodeURIComponent(group)}/${encodeURIComponent(version)}`
    : `/api/${encodeURIComponent(version)}`;
}

/** The path of a collection or, given a name, of one object. Names come from users, so they are escaped. */
export function pathOf(kind: Resource, namespace?: string, name?: string): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  const item = name === undefined ? "" : `/${encodeURIComponent(name)}`;
  return `${groupVersionPath(kind)}${scope}/${kind.resource}${item}`;
}
