import { setTimeout as sleep } from "node:timers/promises";
import type { Installation } from "../../explain/answers.ts";
import { hasCode } from "../../kube/errors.ts";
import { CUSTOM_METRICS_API_SERVICES, EXTERNAL_METRICS_API_SERVICE } from "../../kube/resources.ts";
import type { KubeApi } from "../../kube/types.ts";
import { counted, plain } from "../../model/text.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { withCluster, type ClusterFlags } from "../cluster-flags.ts";
import { ask, outageOf } from "../explain/api.ts";
import { section, type Row } from "../explain/layout.ts";
import { readApiServices } from "../status/outside.ts";
import { exitCodeOf, paint, paragraphs, printJson } from "../terminal.ts";
import { compareAll, type Compared } from "./comparison.ts";

export interface CompareFlags extends ClusterFlags {
  /** In percent. */
  tolerance: number;
}

export interface Comparison {
  agrees: boolean;
  /** `namespace/name` of the Service that was compared with, by API. */
  providers: Record<"custom" | "external", string | undefined>;
  metrics: Compared[];
}

async function compare(kube: Pick<KubeApi, "request" | "find">, flags: CompareFlags): Promise<Comparison> {
  const { service, rules } = await ask<Installation>(kube, "installations", undefined, "upbeat");
  if (!rules) throw new Error("upbeat has no rules; give it the adapter's, as the chart's adapter values do");
  const apiServices = await readApiServices(kube, [
    ...CUSTOM_METRICS_API_SERVICES,
    EXTERNAL_METRICS_API_SERVICE,
  ]);
  const others = apiServices.filter((one) => one.service !== undefined && one.service !== service);
  const [custom, external] = ["custom", "external"].map((api) =>
    others.find(({ name }) => name.includes(`.${api}.`)),
  );
  if (!custom && !external)
    throw new Error(
      "no other provider serves custom or external metrics, or you may not read the APIServices; compare before the switch",
    );
  const metrics = await compareAll({
    kube,
    namespace: flags.allNamespaces ? undefined : flags.namespace,
    tolerance: flags.tolerance / 100,
    versions: { custom: custom?.name.split(".")[0], external: external?.name.split(".")[0] },
    pause: sleep,
  });
  const agrees = metrics.every(({ verdict }) => verdict !== "differs");
  return { agrees, providers: { custom: custom?.service, external: external?.service }, metrics };
}

export function formatComparison({ agrees, providers, metrics }: Comparison): string {
  const rows = (wanted: Compared["verdict"]): Row[] =>
    metrics
      .filter(({ verdict }) => verdict === wanted)
      .map(({ namespace, hpa, metric, detail }) => [`${namespace}/${hpa}`, `${metric}: ${detail}`]);
  const [same, failing, differing] = [rows("same"), rows("bothFail"), rows("differs")];
  const whom = [...new Set(Object.values(providers))].filter(Boolean).join(" and ");
  const tally = `${same.length} alike, ${differing.length} different, ${failing.length} without a value from either`;
  return paragraphs(
    paint(
      agrees ? "green" : "red",
      plain(`Compared ${counted(metrics.length, "metric")} with ${whom}: ${tally}.`),
    ),
    section("Different", differing),
    section("Without a value from either", failing),
  );
}

/** The exit code is 0 if upbeat answers as the provider does, 1 if it does not, and 2 if they could not be compared. */
export function runCompare(flags: CompareFlags): Promise<number> {
  const work = async (): Promise<boolean> => {
    const comparison = await withCluster(flags, (kube) => compare(kube, flags));
    if (flags.output === "json") printJson(comparison);
    else console.log(formatComparison(comparison));
    return comparison.agrees;
  };
  return exitCodeOf("compare", work, (error) => {
    const remedy = hasCode(error, 403) ? "; this takes the rights of a cluster administrator" : "";
    return (outageOf(error) ?? messageOf(error)) + remedy;
  });
}
