import type { Cluster } from "../../dev/cluster/cluster.ts";
import type { App } from "../../dev/cluster/fleet.ts";
import type { ScriptedSource, SeenRequest } from "../../dev/servers/scripted-source.ts";
import type { Settings } from "./settings.ts";

/** What a fleet's triggers read from. */
export interface FleetSource {
  /** The loopback ports on which a subject's connections are counted. */
  ports: readonly number[];
  /** One that wants a replica for each 10 of the app's load. */
  trigger(app: App): object;
  setLoad(app: App, load: number): Promise<void> | void;
  /** How many requests it has had so far. Only the change over the steady state is used. */
  requests(): Promise<number> | number;
  /** For a source that records each query, which gives the age of the values. */
  queries?(app: App): readonly SeenRequest[];
}

export interface SourceKind {
  /** Runs before the benchmark leaves the network. */
  install?(): Promise<unknown>;
  /** What it starts, it ends with `cluster.onStop`. */
  start(world: { cluster: Cluster; scripted: ScriptedSource; settings: Settings }): Promise<FleetSource>;
}
