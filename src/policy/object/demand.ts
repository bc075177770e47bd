import type { LiveHpa } from "../../model/hpa.ts";
import type { ExternalMetricType, TriggerPlan } from "../../model/plan.ts";
import { parseQuantity } from "../../model/quantity.ts";
import type { TriggerReading } from "../../model/reading.ts";
import type { Running } from "./state.ts";
import { highestProposal, propose, withinBounds, type Proposed } from "../hpa/step.ts";
import { fallbackReplicas, metricsOf } from "../hpa/metrics.ts";
import { describeLowerBounds } from "./assess.ts";
import { countsForHpa } from "./range.ts";

/** What the HPA makes of one metric. */
export interface Ask {
  metric: string;
  /** What a user calls it: the trigger's name, if it has one. */
  name: string;
  /** Undefined for a formula, cpu and memory. */
  trigger: TriggerReading | undefined;
  source: "upbeat" | "pods";
  target: number;
  type: ExternalMetricType;
  value: number | undefined;
  /** Undefined for a metric that gives the HPA nothing to go by. */
  replicas: number | undefined;
  basis:
    { kind: "value"; value: number; proposed: Proposed } | { kind: "fallback" | "missing" | "unreported" };
}

type Asker = Omit<Ask, "value" | "replicas" | "basis">;

type Reported = Pick<LiveHpa, "status">;

export interface Demand {
  proposals: Ask[];
  /** The highest proposal. */
  asked: number | undefined;
  /** The count that the HPA heads for: within its bounds, and no lower than now while a metric is missing. */
  wanted: number;
}

/** The HPA's sums, on upbeat's latest values. Those of cpu and memory are known only from `live`. */
export function demandOf(running: Running, live?: Reported): Demand {
  const { plan, target, decision } = running;
  const proposals = [
    ...externalProposals(running),
    ...plan.triggers.flatMap((trigger) => resourceProposal(trigger, running, live) ?? []),
  ];
  const counts = proposals.flatMap(({ replicas }) => replicas ?? []);
  const asked = counts.length > 0 ? Math.max(...counts) : undefined;
  const held = describeLowerBounds(running.reading) ? [undefined] : [];
  const heading =
    highestProposal([...proposals.map(({ replicas }) => replicas), ...held], target.replicas) ??
    target.replicas;
  const bounded = withinBounds(heading, {
    minReplicas: decision.hpaMinReplicas,
    maxReplicas: plan.maxReplicas,
  });
  return { proposals, asked, wanted: target.replicas === 0 ? 0 : bounded };
}

/** The ask that the HPA follows. Of those that give the same count, the one with the most load decides. */
export function decidingAsk(asks: readonly Ask[]): Ask | undefined {
  const load = ({ basis, replicas = -1 }: Ask): number =>
    basis.kind === "value" ? basis.proposed.exact : replicas;
  return asks.toSorted((a, b) => (b.replicas ?? -1) - (a.replicas ?? -1) || load(b) - load(a))[0];
}

function externalProposals(running: Running): Ask[] {
  const { plan, target, reading } = running;
  return metricsOf(plan, reading).map((metric): Ask => {
    const { name, trigger, type, state } = metric;
    const asker = {
      metric: name,
      name: trigger ? triggerName(trigger, name) : "the formula",
      trigger,
      source: "upbeat",
      target: metric.target,
      type,
    } as const;
    if (state.kind === "value") return askOf(asker, state.value, running);
    const replicas = state.kind === "fallback" ? fallbackReplicas(state.plan, target.replicas) : undefined;
    return { ...asker, value: undefined, replicas, basis: { kind: state.kind } };
  });
}

export function triggerName({ plan, metrics = [] }: TriggerReading, metric?: string): string {
  if (plan.name) return metric && metrics.length > 1 ? `${plan.name} (${metric})` : plan.name;
  // A cron metric's name is its whole schedule, in code.
  return (plan.type !== "cron" && (metric ?? metrics[0]?.name)) || `s${plan.index}-${plan.type}`;
}

// A cluster without the feature drops a tolerance from the HPA, so the stored one counts.
function askOf(asker: Asker, value: number, { plan, target, hpa }: Running): Ask {
  const { behavior } = hpa?.content.spec ?? plan;
  const proposed = propose(value, asker.target, asker.type, countsForHpa(target), behavior);
  return { ...asker, value, replicas: proposed.replicas, basis: { kind: "value", value, proposed } };
}

function resourceProposal(
  { name, description }: TriggerPlan,
  running: Running,
  live: Reported | undefined,
): Ask | undefined {
  if (description.kind !== "resource") return undefined;
  const { resource, container, target } = description;
  const metric = container ? `${resource} of ${container}` : resource;
  const current = live?.status?.currentMetrics
    ?.map((status) => status.resource ?? status.containerResource)
    .find((status) => status?.name === resource && status.container === container)?.current;
  const [value, goal = 0] =
    target.type === "Utilization"
      ? [current?.averageUtilization, target.averageUtilization]
      : [parseQuantity(current?.averageValue ?? ""), parseQuantity(target.averageValue)];
  const asker = {
    metric,
    name: name ?? metric,
    trigger: undefined,
    source: "pods",
    target: goal,
    type: "Value",
  } as const;
  if (value === undefined || !goal)
    return { ...asker, value, replicas: undefined, basis: { kind: "unreported" } };
  return askOf(asker, value, running);
}
