import { DEPLOYMENTS, HPAS, JOBS, pathOf, SCALED_JOBS, SCALED_OBJECTS } from "../../src/kube/resources.ts";
import { OBJECT_NAME_LABEL, type RawHpa } from "../../src/model/hpa.ts";
import type { Condition, KubeObject } from "../../src/model/object.ts";
import { parseQuantity } from "../../src/model/quantity.ts";
import { JOB_OWNER_LABEL } from "../../src/model/scaled-job.ts";
import type { Reply } from "./admin.ts";
import type { Cluster } from "./cluster.ts";
import type { Manifest } from "./manifests.ts";

export const EXTERNAL_METRICS = "/apis/external.metrics.k8s.io/v1beta1";

export interface StoredScaledObject extends KubeObject {
  spec: Record<string, unknown>;
  status?: { conditions?: Condition[]; [field: string]: unknown };
}

export interface MetricReply {
  items?: { metricName: string; value: string; timestamp: string }[];
  message?: string;
}

/** One namespace of the cluster. An app is a Deployment and a ScaledObject of one name. */
export class Namespace {
  readonly name: string;
  protected readonly cluster: Cluster;

  constructor(cluster: Cluster, name: string) {
    this.cluster = cluster;
    this.name = name;
  }

  async open(): Promise<this> {
    await this.cluster.api("POST", "/api/v1/namespaces", { metadata: { name: this.name } });
    return this;
  }

  /** `path("apps/v1", "statefulsets", "db")`, or the collection without a name. */
  path(apiVersion: string, resource: string, name?: string): string {
    const [version = "", group = ""] = apiVersion.split("/").reverse();
    return pathOf({ group, version, resource }, this.name, name);
  }

  deploymentPath(name?: string): string {
    return pathOf(DEPLOYMENTS, this.name, name);
  }

  objectPath(name?: string): string {
    return pathOf(SCALED_OBJECTS, this.name, name);
  }

  scaledJobPath(name?: string): string {
    return pathOf(SCALED_JOBS, this.name, name);
  }

  /** Those of one ScaledJob. */
  jobs<T = KubeObject>(name: string): Promise<T[]> {
    return this.cluster.list(`${pathOf(JOBS, this.name)}?labelSelector=${JOB_OWNER_LABEL}%3D${name}`);
  }

  async jobCondition(name: string, type: string): Promise<Condition | undefined> {
    const { status } = await this.cluster.api<StoredScaledObject>("GET", this.scaledJobPath(name));
    return status?.conditions?.find((condition) => condition.type === type);
  }

  /** Of the HPA that the ScaledObject of this name gets by default. */
  hpaPath(name: string): string {
    return pathOf(HPAS, this.name, `keda-hpa-${name}`);
  }

  metricPath(name: string, metric = "s0-prometheus"): string {
    const selector = encodeURIComponent(`${OBJECT_NAME_LABEL}=${name}`);
    return `${EXTERNAL_METRICS}/namespaces/${this.name}/${metric}?labelSelector=${selector}`;
  }

  /** Posts a manifest. Give `resource` if it is not the kind's regular plural. */
  create<T = KubeObject>(manifest: Manifest, resource = `${manifest.kind.toLowerCase()}s`): Promise<T> {
    return this.cluster.api("POST", this.path(manifest.apiVersion, resource), manifest);
  }

  object(name: string): Promise<StoredScaledObject> {
    return this.cluster.api("GET", this.objectPath(name));
  }

  /** A merge patch of the ScaledObject. */
  patch(name: string, patch: object): Promise<StoredScaledObject> {
    return this.cluster.api("PATCH", this.objectPath(name), patch);
  }

  /** A key without a slash lies under autoscaling.keda.sh/; null removes it. */
  annotate(name: string, key: string, value: string | null): Promise<StoredScaledObject> {
    const full = key.includes("/") ? key : `autoscaling.keda.sh/${key}`;
    return this.patch(name, { metadata: { annotations: { [full]: value } } });
  }

  async deleteObject(name: string): Promise<void> {
    await this.cluster.api("DELETE", this.objectPath(name));
  }

  async condition(name: string, type: string): Promise<Condition | undefined> {
    return (await this.object(name)).status?.conditions?.find((condition) => condition.type === type);
  }

  async findHpa(name: string): Promise<RawHpa | undefined> {
    return this.cluster.find(this.hpaPath(name));
  }

  async replicas(name: string): Promise<number> {
    return (await this.cluster.api<{ spec: { replicas: number } }>("GET", this.deploymentPath(name))).spec
      .replicas;
  }

  /** As `kubectl scale` does. */
  async scale(name: string, replicas: number): Promise<void> {
    await this.cluster.api("PATCH", `${this.deploymentPath(name)}/scale`, { spec: { replicas } });
  }

  /** Reads a metric through kube-apiserver, as the HPA does. */
  read(name: string, metric?: string): Promise<Reply<MetricReply>> {
    return this.cluster.send("GET", this.metricPath(name, metric));
  }

  /** The value that the HPA would see, or undefined if the read fails. */
  async metric(name: string, metric?: string): Promise<number | undefined> {
    const { status, body } = await this.read(name, metric);
    return status === 200
      ? body.items?.reduce((sum, { value }) => sum + (parseQuantity(value) ?? NaN), 0)
      : undefined;
  }
}
