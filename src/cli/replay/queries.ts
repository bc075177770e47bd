import { labelOf, type Plan, type TriggerPlan } from "../../model/plan.ts";
import { quoted } from "../../model/text.ts";
import { isValidHeader } from "../../scalers/http-fields.ts";
import type { PrometheusQuery } from "../../scalers/prometheus.ts";
import type { Server } from "../check/query.ts";
import type { HistoryFlags } from "./flags.ts";
import { windowLeftToStep } from "./implicit-window.ts";
import type { Subject } from "./subject.ts";

/** Whoever wrote a manifest chose its address, so the caller's credentials go only to one that the caller names. */
export function serverOf({
  prometheus,
  header = [],
  token,
}: Pick<HistoryFlags, "prometheus" | "header" | "token">): Server | undefined {
  const lines = token ? [...header, `Authorization: Bearer ${token.trim()}`] : header;
  if (prometheus === undefined) {
    if (lines.length > 0)
      throw new Error("a token or header is sent only to an address given with --prometheus; add it");
    return undefined;
  }
  if (!/^https?:\/\//.test(prometheus) || !URL.canParse(prometheus))
    throw new Error("--prometheus must be an address such as http://localhost:9090");
  const headers = lines.map((line): [string, string] => {
    const [, name = "", value = ""] = /^([^:=]+)[:=]\s*(.*)$/s.exec(line) ?? [];
    if (isValidHeader(name, value)) return [name, value];
    throw new Error("a header or token is not one that HTTP allows; write --header 'Name: value'");
  });
  return { serverAddress: prometheus, customHeaders: Object.fromEntries(headers), unsafeSsl: false };
}

/** The trigger that a flag names by its position, name or type. */
export function triggerNamed({ triggers }: Plan, key: string, flag: string): TriggerPlan | undefined {
  const found = triggers.filter(({ index, name, type }) => [`${index}`, name, type].includes(key));
  if (found.length > 1) throw new Error(`${flag} ${key}: several triggers match; give its position, from 0`);
  return found[0];
}

function standInsOf(subjects: readonly Subject[], given: readonly string[]): Map<TriggerPlan, string> {
  const pairs = given.flatMap((text) => {
    const [, key = "", query = ""] = /^([\w-]+)=(.+)$/s.exec(text) ?? [];
    const triggers = subjects.flatMap(({ plan }) => triggerNamed(plan, key, "--query") ?? []);
    if (triggers.length === 0)
      throw new Error(
        `--query ${quoted(text)} names no trigger; start with its name, type or position, as in '0=sum(orders)'`,
      );
    return triggers.map((trigger) => [trigger, query] as const);
  });
  return new Map(pairs);
}

/** Live, `increase(orders_total)` counts 5 minutes of orders. In a range query it would count one step's, 15 s. */
function refuseImplicitWindow(trigger: TriggerPlan, query: string, liveWindow = "5m"): void {
  const part = windowLeftToStep(query);
  if (part === undefined) return;
  throw new Error(
    `${labelOf(trigger)}: VictoriaMetrics takes the window of ${quoted(part)} from the query's step, so its history would differ from its live values; write the window out, as in rate(orders_total[${liveWindow}]), in the manifest or with --query`,
  );
}

/** For each subject, the query that gives the history of each trigger that has one, by the trigger's index. */
export function queriesOf(subjects: readonly Subject[], flags: HistoryFlags): Map<number, PrometheusQuery>[] {
  const server = serverOf(flags);
  const standIns = standInsOf(subjects, flags.query ?? []);
  return subjects.map(({ plan: { triggers } }) => {
    const queries = new Map<number, PrometheusQuery>();
    for (const trigger of triggers) {
      const own = trigger.type === "prometheus" ? (trigger.config as PrometheusQuery) : undefined;
      const query = standIns.get(trigger) ?? own?.query;
      if (query === undefined) continue;
      const serverAddress = (server ?? own)?.serverAddress;
      if (!serverAddress) throw new Error(`the stand-in for ${labelOf(trigger)} needs --prometheus`);
      refuseImplicitWindow(trigger, query, own?.queryParameters?.step);
      queries.set(trigger.index, {
        serverAddress,
        query,
        namespace: own?.namespace,
        queryParameters: own?.queryParameters,
        unsafeSsl: (server ?? own)?.unsafeSsl,
        customHeaders: { ...own?.customHeaders, ...server?.customHeaders },
      });
    }
    return queries;
  });
}
