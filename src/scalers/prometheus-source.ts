import type { Sample } from "../model/result.ts";
import { digest } from "../net/digest.ts";
import { SourceError } from "../net/errors.ts";
import { witnessed, type EmptyRule, type Verdict } from "./empty.ts";
import type { HttpEndpoint } from "./http.ts";
import { parsePrometheusReply, type InstantResult } from "./prometheus-reply.ts";
import type { ReadContext, Source } from "./types.ts";

const PARTIAL =
  "the server marks the result as partial or gives a warning; run the query to see it, and mend the store or the query";
/** Work divided by no consumers is the most urgent work there is, but says nothing of how many are needed. */
const INFINITE: Sample = {
  values: [0],
  active: true,
  lowerBound: "the result is +Inf, as from a division by 0; put the divisor in clamp_min(…, 1)",
};

/** A source for any endpoint that answers as Prometheus does. */
export abstract class InstantQuery implements Source {
  readonly key: string;
  readonly #endpoint: HttpEndpoint;
  readonly #rule: EmptyRule;

  constructor(endpoint: HttpEndpoint, rule: EmptyRule) {
    this.key = digest(endpoint.key, rule);
    this.#endpoint = endpoint;
    this.#rule = rule;
  }

  get origin(): string {
    return this.#endpoint.origin;
  }

  get timeoutMs(): number {
    return this.#endpoint.timeoutMs;
  }

  async read(signal: AbortSignal, _metrics?: unknown, context?: ReadContext): Promise<Sample> {
    const startedAt = performance.now();
    const answer = parsePrometheusReply((await this.#endpoint.send(signal)).body);
    const askWitnesses = (patience: AbortSignal): Promise<Verdict> =>
      this.judgeEmpty(patience, context?.previous);
    const sample =
      plainSample(answer, this.#rule) ??
      (await witnessed({ standIn: 0, signal, timeoutMs: this.timeoutMs, startedAt, askWitnesses }, context));
    return answer.partial && !sample.lowerBound
      ? { ...sample, caveat: "partial", lowerBound: PARTIAL }
      : sample;
  }

  protected abstract judgeEmpty(signal: AbortSignal, previous: Sample | undefined): Promise<Verdict>;
}

/** Undefined if it takes witnesses to say what the answer means. */
function plainSample({ value }: InstantResult, rule: EmptyRule): Sample | undefined {
  if (value !== undefined && Number.isFinite(value)) return { values: [value] };
  if (rule === "error") {
    const what = value === undefined ? "empty" : "NaN or infinite";
    const remedy = "correct the query, or set ignoreNullValues to true to count it as 0";
    throw new SourceError("empty", `the result is ${what}; ${remedy}`);
  }
  if (value === Infinity) return INFINITE;
  return rule === "zero" ? { values: [0], caveat: "empty" } : undefined;
}
