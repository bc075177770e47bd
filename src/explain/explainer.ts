import type { LabelSelector } from "../model/hpa.ts";
import type { Explanation, Installation } from "./answers.ts";
import { narrowed } from "./namespace.ts";
import type { PlainHpaExplanation } from "./plain-hpas/answers.ts";
import type { ExplainerParts } from "./parts.ts";

export interface Explainer {
  explanation(
    namespace: string,
    name: string,
    sinceWallMs?: number,
  ): Promise<Explanation | PlainHpaExplanation | undefined>;
  installation(namespace?: string): Promise<Installation>;
  /** As pieces of JSON text, which start with the fields of `envelope`. */
  overview(envelope: object, namespace: string | undefined, selector: LabelSelector): AsyncIterable<string>;
}

/** The code behind the answers is loaded at the first question. */
export function createExplainer(given: Omit<ExplainerParts, "kept">): Explainer {
  const parts = { ...given, kept: {} };
  let survey: Promise<Installation> | undefined;
  return {
    explanation: async (namespace, name, sinceWallMs) =>
      (await (await import("./explanation.ts")).explain(parts, namespace, name, sinceWallMs)) ??
      (await (await import("./scaled-job.ts")).explainScaledJob(parts, namespace, name)) ??
      (await import("./plain-hpas/explanation.ts")).explainPlainHpa(parts, namespace, name),
    async *overview(...question) {
      yield* (await import("./overview.ts")).overviewText(parts, ...question);
    },
    // A survey visits every object, so callers who come while one is under way share it.
    async installation(namespace) {
      const whole = await (survey ??= import("./installation.ts")
        .then(({ surveyInstallation }) => surveyInstallation(parts))
        .finally(() => (survey = undefined)));
      return namespace === undefined ? whole : narrowed(whole, namespace);
    },
  };
}
