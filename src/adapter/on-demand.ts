import pLimit from "p-limit";
import { listOf } from "../kube/list.ts";
import { onlyMetadata } from "../kube/only-metadata.ts";
import { pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { Clock } from "../model/time.ts";
import { messageOf } from "../telemetry/logger.ts";
import { answerFrom, failed, noObjects, obstacleTo, type Answer } from "./answer.ts";
import { PARTIAL } from "./kept-metric.ts";
import { lookUp, type Catalogue } from "./lookup.ts";
import { stateOf, type Names } from "./names.ts";
import type { Pods } from "./pods.ts";
import { EVERY_OBJECT, type Question } from "./question.ts";
import { askRound } from "./round.ts";
import type { RuleSet } from "./rules/rule-set.ts";
import { spellTerms } from "./selector.ts";

export const CONCURRENT_ON_DEMAND = 16;
export const MAX_WAITING_ON_DEMAND = 500;

export interface OnDemandOptions {
  kube: KubeApi;
  clock: Clock;
  catalogue: Catalogue;
  names: Pick<Names, "known">;
  pods: Pick<Pods, "select" | "isSynced">;
  rules(): RuleSet;
}

/** Does what a person or a tool waits for, a few at a time, so that it takes no slot from an HPA's queries. */
export class OnDemand {
  readonly #options: OnDemandOptions;
  readonly #limit = pLimit(CONCURRENT_ON_DEMAND);

  constructor(options: OnDemandOptions) {
    this.#options = options;
  }

  /** Rejects if too many wait, or after `timeoutMs`. */
  run<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { clock } = this.#options;
    if (this.#limit.pendingCount >= MAX_WAITING_ON_DEMAND)
      return Promise.reject(new Error(`over ${MAX_WAITING_ON_DEMAND} reads that no HPA names are waiting`));
    const controller = new AbortController();
    return new Promise((resolve, reject) => {
      const timer = clock.after(timeoutMs, () => {
        reject(new Error(`Prometheus gave no answer within ${timeoutMs / 1000} s`));
        controller.abort();
      });
      void this.#limit(() => work(controller.signal))
        .then(resolve, reject)
        .finally(() => clock.cancel(timer));
    });
  }

  /** Answers a question that no HPA asks with a query of its own. Nothing is kept. */
  answer(question: Question, timeoutMs: number): Promise<Answer> {
    return this.run(timeoutMs, (signal) => this.#answer(question, signal)).catch((error) =>
      failed(messageOf(error)),
    );
  }

  async #answer(question: Question, signal: AbortSignal): Promise<Answer> {
    const { catalogue, clock } = this.#options;
    const rules = this.#options.rules();
    const known = this.#options.names.known(question);
    const name =
      known?.phase === "found"
        ? known
        : stateOf(await lookUp(question, rules, catalogue, signal), question, rules);
    const obstacle = obstacleTo(question, name);
    if (obstacle || name.phase !== "found") return obstacle ?? failed("the rules have changed; read again");
    const names = await this.#namesOf(question, signal);
    if (question.kind && names.length === 0) return noObjects(question);
    const askedAt = clock.now();
    const askers = [{ key: "", names }];
    const [reply] = await askRound(catalogue.prometheus, name.binding, question, askers, signal);
    // The reader may be an autoscaler that upbeat knows nothing of.
    if (!reply || reply.partial) return failed(PARTIAL);
    return answerFrom(question, names, reply, clock.now() - askedAt);
  }

  async #namesOf({ namespace, kind, name, selector }: Question, signal: AbortSignal): Promise<string[]> {
    const { kube, pods } = this.#options;
    if (!kind || name !== EVERY_OBJECT) return name ? [name] : [];
    if (kind.id === "pods" && pods.isSynced) return pods.select(namespace, selector);
    const path = pathOf(kind, kind.namespaced ? namespace : undefined);
    const query = { labelSelector: spellTerms(selector) };
    return listOf(onlyMetadata(kube), path, ({ metadata }) => metadata.name, query, signal);
  }
}
