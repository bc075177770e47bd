import type { KubeApi } from "../kube/types.ts";
import type { Credentials } from "../model/credentials.ts";
import type { Description, ExternalMetric, ExternalMetricType } from "../model/plan.ts";
import type { Problem } from "../model/problem.ts";
import type { Sample } from "../model/result.ts";
import type { Sighting } from "../model/scrape.ts";
import type { Network } from "../net/network.ts";

export type { Credentials };

/** What each kind of metadata value is read into. */
export interface Values {
  string: string;
  /** An http or https address. */
  url: string;
  boolean: boolean;
  number: number;
  integer: number;
  /** An HPA's target: at least 0.001 once rounded. An optional one of 0 counts as absent. */
  target: number;
  /** In milliseconds. */
  duration: number;
  list: readonly string[];
  map: Readonly<Record<string, string>>;
}

export interface Field {
  readonly kind: keyof Values;
  /** One line, for the reference. */
  readonly description: string;
  readonly required?: boolean;
  /** Written as in a manifest. */
  readonly default?: string;
  /** The only values allowed for a `string`. */
  readonly oneOf?: readonly string[];
  /** Other spellings of the key. */
  readonly aliases?: readonly string[];
}

/** A trigger's metadata keys. Declare them `as const satisfies Fields`. */
export type Fields = Readonly<Record<string, Field>>;

export interface ParseContext {
  namespace: string;
  objectName: string;
  metricType: string | undefined;
  /** Under `scalingModifiers` some triggers need no target of their own. */
  underFormula: boolean;
  /** Whether the trigger has an `authenticationRef`, which may supply what the metadata lacks. */
  hasAuthentication: boolean;
  /** Whether the workload may be left with no replica, so that a trigger must be able to wake it. */
  reachesZero?: boolean;
}

/** `config` is absent exactly when a problem is an error. */
export interface Parsed<Config> {
  config?: Config;
  problems: readonly Problem[];
}

export interface ReadContext {
  /** The sample before, from whichever replica got it. Undefined after a failure. */
  previous: Sample | undefined;
  /** Whether a 0 could lower a count, so that an empty result is worth a further request. */
  thorough: boolean;
}

/** A trigger bound to its credentials. It holds no resource of its own, so it needs no closing. */
export interface Source {
  /** Equal keys promise equal samples, so triggers share the query. Credentials enter it only as a digest. */
  readonly key: string;
  /** Concurrency and retries are rationed per origin. */
  readonly origin: string;
  readonly timeoutMs: number;
  /** One attempt, with no retry. The signal aborts at the deadline. Rejects with a `SourceError`. */
  read(signal: AbortSignal, metrics: readonly ExternalMetric[], context?: ReadContext): Promise<Sample>;
  /** Present if the source gets its data in scrapes. Undefined if it cannot tell when. */
  probe?(signal: AbortSignal): Promise<Sighting | undefined>;
  /** Present for a `remote` description. */
  describe?(signal: AbortSignal): Promise<readonly ExternalMetric[]>;
  /** Calls back at each pushed activation, and reconnects by itself, until the signal aborts. */
  subscribe?(onActive: () => void, signal: AbortSignal): void;
  /** Keeps a shared connection open between reads. The signal aborts when the trigger stops using this source. */
  retain?(signal: AbortSignal): void;
}

/** What the process lends to every trigger. */
export interface Surroundings {
  network: Network;
  kube: Pick<KubeApi, "request">;
  emptyResult: "hold" | "zero" | "error";
  /** Applied in `readings/`. A scaler only marks its sample. */
  partialResult: "hold" | "use" | "error";
}

export interface Scaler<Config = unknown> {
  readonly type: string;
  /** The `scaler` label of KEDA's metrics, such as `prometheusScaler`. */
  readonly kedaName: string;
  readonly fields: Fields;
  /** The authentication parameters that it reads, in every spelling. */
  readonly parameters?: readonly string[];
  /** Pure. */
  parse(metadata: Readonly<Record<string, string>>, context: ParseContext): Parsed<Config>;
  /** Pure. */
  describe(config: Config): Description;
  /** For a type whose metadata can stand in for the trigger's `metricType`. Pure. */
  metricType?(config: Config): ExternalMetricType | undefined;
  /** The variables of the target's container that the trigger needs. */
  variables?(config: Config): readonly string[];
  /** Whether an edited trigger should have data if it had some before the edit. Pure; true if absent. */
  selectsAlike?(before: Config, after: Config): boolean;
  /** Absent for a `resource` description. Does no I/O; throws a `SourceError` if the credentials will not do. */
  connect?(config: Config, credentials: Credentials, surroundings: Surroundings): Source;
}
