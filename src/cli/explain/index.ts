import type { Explanation } from "../../explain/answers.ts";
import type { PlainHpaExplanation } from "../../explain/plain-hpas/answers.ts";
import { hasCode } from "../../kube/errors.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { withCluster, type ClusterFlags } from "../cluster-flags.ts";
import { parseTime } from "../replay/times.ts";
import { exitCodeOf, printJson } from "../terminal.ts";
import { ask, outageOf } from "./api.ts";
import { formatPlainHpa } from "./plain-hpa.ts";
import { formatExplanation } from "./report.ts";

/** The exit code is 0 if all is well, 1 if the object needs mending, and 2 if there is no explanation. */
export function runExplain(name: string, flags: ClusterFlags & { since?: string }): Promise<number> {
  const work = async (): Promise<boolean> => {
    if (!/^([A-Za-z][A-Za-z0-9.-]*\/)?[a-z0-9][a-z0-9.-]*$/.test(name))
      throw new Error(
        `"${name}" is no ScaledObject's name; write NAME, deploy/NAME or hpa/NAME, and -n NAMESPACE`,
      );
    const query =
      flags.since === undefined
        ? undefined
        : { since: new Date(parseTime(flags.since, Date.now())).toISOString() };
    const explanation = await withCluster(flags, (kube, namespace) =>
      ask<Explanation | PlainHpaExplanation>(kube, "explanations", namespace, name.replace("/", ":"), query),
    );
    if (flags.output === "json") printJson(explanation);
    else
      console.log("objectKind" in explanation ? formatPlainHpa(explanation) : formatExplanation(explanation));
    return !explanation.troubled;
  };
  return exitCodeOf("explain", work, withRemedy);
}

function withRemedy(error: unknown): string {
  const outage = outageOf(error);
  if (outage) return `${outage}; upbeat status says more`;
  if (hasCode(error, 403)) return `${error.message}; the role view in that namespace allows it`;
  if (hasCode(error, 404)) return `${error.message}; kubectl get scaledobjects,hpa -A lists them`;
  return messageOf(error);
}
