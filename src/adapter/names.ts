import { isDeepStrictEqual } from "node:util";
import type { Collector } from "../collector/collector.ts";
import type { Subscription } from "../collector/query.ts";
import type { Result } from "../model/result.ts";
import { bindingOf, lookUp, rulesFor, type Catalogue, type Lookup } from "./lookup.ts";
import { RULE_QUERY_TIMEOUT_MS } from "./prometheus.ts";
import type { Subject } from "./question.ts";
import type { Binding } from "./rules/query.ts";
import type { RuleSet } from "./rules/rule-set.ts";

/** A name that is not found is looked for again after 5 s, then a second later each time, up to a minute. */
export const MISS_RETRY_MS = { first: 5000, step: 1000, most: 60_000 };

export type NameState =
  | { phase: "pending" }
  | { phase: "found"; binding: Binding; rivals: readonly string[] }
  | { phase: "lost" | "failed"; cause: string };

export interface NamesOptions {
  collector: Pick<Collector, "subscribe">;
  catalogue: Catalogue;
  origin: string;
  relistMs: number;
  rules(): RuleSet;
}

export interface NameListener {
  onName(): void;
}

/** One name that HPAs use, looked up again at each relist. */
export class Name {
  state: NameState = { phase: "pending" };
  readonly listeners = new Set<NameListener>();
  readonly #subject: Subject;
  readonly #namespace: string;
  readonly #options: NamesOptions;
  #subscription: Subscription<Lookup> | undefined;

  constructor(subject: Subject, namespace: string, options: NamesOptions) {
    this.#subject = subject;
    this.#namespace = namespace;
    this.#options = options;
  }

  /** Looks it up under the present rules. Its state stands until there is an answer. */
  open(): void {
    const { collector, catalogue, origin, relistMs } = this.#options;
    const subject = this.#subject;
    const rules = this.#options.rules();
    let [misses, last]: [number, Lookup | undefined] = [0, undefined];
    const run = async (signal: AbortSignal): Promise<Lookup> => {
      const lookup = await lookUp(subject, rules, catalogue, signal);
      // A sparse series keeps its name, however long it is idle.
      return !lookup.found && last?.found ? last : lookup;
    };
    const onResult = (result: Result<Lookup>): void => {
      const isNews = !result.ok || !last?.found || !isDeepStrictEqual(result.value, last);
      if (result.ok) last = result.value;
      const { first, step, most } = MISS_RETRY_MS;
      misses = result.ok && result.value.found ? 0 : misses + 1;
      const retryMs = Math.min(first + step * (misses - 1), most, relistMs);
      this.#subscription?.setInterval(misses === 0 ? relistMs : retryMs);
      if (isNews) this.#become(result, rules);
    };
    this.close();
    this.#subscription = collector.subscribe(
      { key: `rule name ${rules.id} ${keyOf(subject)}`, origin, timeoutMs: RULE_QUERY_TIMEOUT_MS, run },
      { intervalMs: relistMs, followsReads: false, namespace: this.#namespace, onResult },
    );
  }

  close(): void {
    this.#subscription?.close();
  }

  #become(result: Result<Lookup>, rules: RuleSet): void {
    if (!result.ok) {
      if (this.state.phase !== "found") this.state = { phase: "failed", cause: result.error.message };
    } else this.state = stateOf(result.value, this.#subject, rules);
    for (const listener of this.listeners) listener.onName();
  }
}

export function stateOf(lookup: Lookup, subject: Subject, rules: RuleSet): NameState {
  if (!lookup.found) return { phase: "lost", cause: lookup.lost };
  const binding = bindingOf(lookup.found, rulesFor(rules, subject));
  return binding ? { phase: "found", binding, rivals: lookup.found.rivals } : { phase: "pending" };
}

function keyOf({ kind, metric }: Subject): string {
  return `${kind?.id ?? ""}/${metric}`;
}

/** The names that HPAs use. Each is looked up once for all of them. */
export class Names {
  readonly #options: NamesOptions;
  readonly #names = new Map<string, Name>();

  constructor(options: NamesOptions) {
    this.#options = options;
  }

  known(subject: Subject): NameState | undefined {
    return this.#names.get(keyOf(subject))?.state;
  }

  /** The name's queries take their turn among those of the first namespace that uses it. */
  follow(subject: Subject, namespace: string, listener: NameListener): Name {
    let name = this.#names.get(keyOf(subject));
    if (!name) {
      name = new Name({ kind: subject.kind, metric: subject.metric }, namespace, this.#options);
      this.#names.set(keyOf(subject), name);
      name.open();
    }
    name.listeners.add(listener);
    return name;
  }

  unfollow(subject: Subject, listener: NameListener): void {
    const name = this.#names.get(keyOf(subject));
    if (!name?.listeners.delete(listener) || name.listeners.size > 0) return;
    name.close();
    this.#names.delete(keyOf(subject));
  }

  rulesChanged(): void {
    for (const name of this.#names.values()) name.open();
  }
}
