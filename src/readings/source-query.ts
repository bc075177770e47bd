import type { Query, RunContext } from "../collector/query.ts";
import type { ExternalMetric } from "../model/plan.ts";
import { failureOf, type Sample } from "../model/result.ts";
import type { Sighting } from "../model/scrape.ts";
import { SourceError, type Source, type Surroundings } from "../scalers/index.ts";
import type { SourceLink } from "./source-link.ts";

type PartialRule = Surroundings["partialResult"];

/** A source as the collector runs it. Triggers with equal credentials share the first one's, and it may outlive that trigger. */
export class SourceQuery implements Query<Sample> {
  readonly key: string;
  readonly revision: string;
  readonly origin: string;
  readonly timeoutMs: number;
  readonly #source: Source;
  readonly #metrics: readonly ExternalMetric[];
  readonly #partialRule: PartialRule;
  #link: SourceLink | undefined;

  constructor(
    source: Source,
    key: string,
    metrics: readonly ExternalMetric[],
    link: SourceLink | undefined,
    partialRule: PartialRule,
  ) {
    // Replicas whose flags differ, as during a rollout, must not take each other's results.
    this.key = `${partialRule} ${source.describe ? JSON.stringify([key, metrics.map(({ name }) => name)]) : key}`;
    this.#partialRule = partialRule;
    this.revision = source.key;
    this.origin = source.origin;
    this.timeoutMs = source.timeoutMs;
    this.#source = source;
    this.#metrics = metrics;
    this.#link = link;
  }

  get probe(): ((signal: AbortSignal) => Promise<Sighting | undefined>) | undefined {
    return this.#source.probe?.bind(this.#source);
  }

  async run(signal: AbortSignal, context: RunContext<Sample>): Promise<Sample> {
    const read = (source: Source): Promise<Sample> => source.read(signal, this.#metrics, context);
    const refused = context.firstError && failureOf(context.firstError).kind === "unauthorized";
    return underRule(await (refused ? this.#readAfresh(read) : read(this.#source)), this.#partialRule);
  }

  changesInMs({ changesInMs }: Sample): number | undefined {
    return changesInMs;
  }

  isEmpty({ caveat }: Sample): boolean {
    return caveat === "empty";
  }

  async #readAfresh(read: (source: Source) => Promise<Sample>): Promise<Sample> {
    const link = this.#link;
    const fresh = await link?.reconnect();
    if (!link || !fresh || fresh.key === this.#source.key) return read(this.#source);
    // New credentials are one trigger's. It moves to a query of its own, and those that stay must not live on them.
    this.#link = undefined;
    return read(fresh).finally(() => link.refresh());
  }
}

/** Applies `--partial-result`, for every scaler. */
function underRule(sample: Sample, rule: PartialRule): Sample {
  if (sample.caveat !== "partial") return sample;
  const { lowerBound = "the result may be incomplete; check the source and the query", ...whole } = sample;
  if (rule === "error") throw new SourceError("partial", `--partial-result=error refuses it: ${lowerBound}`);
  return rule === "use" ? whole : { ...whole, lowerBound };
}
