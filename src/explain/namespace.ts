import type { Installation } from "./answers.ts";

/** What of a survey concerns one namespace. It names no other, so anyone who may view that one may have it. */
export function narrowed(whole: Installation, namespace: string): Installation {
  const own = (counts: Record<string, number> = {}): Record<string, number> => ({
    [namespace]: counts[namespace] ?? 0,
  });
  return {
    ...whole,
    objects: own(whole.objects),
    scaledJobs: own(whole.scaledJobs),
    plainHpas: own(whole.plainHpas),
    keda: { ...whole.keda, namespaces: undefined },
    ownership: [],
    pauses: whole.pauses.filter((pause) => pause.namespace === namespace),
    findings: whole.findings.filter(
      (finding) => (finding.kind === "installation" && !finding.namespace) || finding.namespace === namespace,
    ),
  };
}
