import { SCALED_JOB } from "../../src/model/scaled-job.ts";
import type { Cluster } from "./cluster.ts";
import { deployment, jobSpec, scaledObject, type Manifest } from "./manifests.ts";
import { Namespace, type StoredScaledObject } from "./namespace.ts";
import type { Script, ScriptedSource, SeenRequest } from "../servers/scripted-source.ts";

export interface AppOptions {
  replicas?: number;
  /** The answer to its default trigger. */
  load?: Script;
  spec?: object;
  metadata?: object;
}

/**
 * A namespace whose apps read a scripted source. Unless `spec` says otherwise, an app polls each second,
 * runs 1 to 20 replicas, and has one trigger that wants a replica for each 10 of load.
 */
export class ScriptedNamespace extends Namespace {
  protected readonly source: ScriptedSource;

  constructor(cluster: Cluster, source: ScriptedSource, name: string) {
    super(cluster, name);
    this.source = source;
  }

  /** Any name will do, so an app can have more triggers: `trigger("errors")` and `load("errors", 3)`. */
  query(name: string): string {
    return `load{namespace="${this.name}",app="${name}"}`;
  }

  load(name: string, script: Script): void {
    this.source.answer(this.query(name), script);
  }

  queries(name: string): readonly SeenRequest[] {
    return this.source.requestsFor(this.query(name));
  }

  trigger(name: string, metadata: object = {}, fields: object = {}): object {
    const defaults = { serverAddress: this.source.url, query: this.query(name), threshold: "10" };
    return { type: "prometheus", metadata: { ...defaults, ...metadata }, ...fields };
  }

  /** Only the manifest. */
  scaledObject(name: string, spec: object = {}, metadata: object = {}): Manifest {
    const defaults = { pollingInterval: 1, minReplicaCount: 1, maxReplicaCount: 20 };
    return scaledObject(name, { ...defaults, triggers: [this.trigger(name)], ...spec }, metadata);
  }

  /** It polls each second, and wants a Job for each 10 of load. */
  scaledJob(
    name: string,
    load: Script,
    spec: object = {},
    metadata: object = {},
  ): Promise<StoredScaledObject> {
    this.load(name, load);
    const defaults = { jobTargetRef: jobSpec("work:1"), pollingInterval: 1, triggers: [this.trigger(name)] };
    return this.create({ ...SCALED_JOB, metadata: { name, ...metadata }, spec: { ...defaults, ...spec } });
  }

  async app(
    name: string,
    { replicas = 1, load, spec, metadata }: AppOptions = {},
  ): Promise<StoredScaledObject> {
    if (load !== undefined) this.load(name, load);
    await this.create(deployment(name, replicas));
    return this.create(this.scaledObject(name, spec, metadata));
  }
}
