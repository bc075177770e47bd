// What the search may change, and how each change is written in the manifest.

import type { ScalingRules } from "../../model/hpa.ts";
import { COMPOSITE_METRIC } from "../../model/plan.ts";
import { isError, type Path } from "../../model/problem.ts";
import type { ScaledObjectSpec } from "../../model/schemas/scaled-object.ts";
import { findScaler } from "../../scalers/index.ts";
import { HPA_CONFIG } from "../../spec/behavior.ts";
import { planScaledObject } from "../../spec/scaled-object.ts";
import { withValue } from "../edit.ts";
import { thresholdsOf, type LoadKey } from "../need.ts";
import type { Scenario } from "../types.ts";
import type { Drawing } from "./schedule.ts";

/** An absent one stays as the manifest has it. Times are in seconds. */
export interface Knobs {
  /** A multiple of the present thresholds. */
  threshold: number;
  downWindow?: number | undefined;
  downPolicies?: ScalingRules["policies"] | undefined;
  upTolerance?: number | undefined;
  downTolerance?: number | undefined;
  minimum?: number | undefined;
  cooldown?: number | undefined;
  schedule?: Drawing | undefined;
}

export const PRESENT: Knobs = { threshold: 1 };

/** A value of `null` removes the field. */
export interface Edit {
  path: Path;
  value: unknown;
}

/** A workload's history, and the spec that its plan was made from. */
export interface Workload {
  scenario: Scenario;
  spec: ScaledObjectSpec;
  /** The IANA zone by whose clocks its load recurs. */
  timezone: string;
}

const UP = [...HPA_CONFIG, "behavior", "scaleUp"];
const DOWN = [...HPA_CONFIG, "behavior", "scaleDown"];

/** Undefined where the manifest leaves open which key holds the threshold. */
function thresholdPath({ scenario, spec }: Workload, key: LoadKey, threshold: number): Path | undefined {
  if (key === COMPOSITE_METRIC) return ["spec", "advanced", "scalingModifiers", "target"];
  const { type = "", description } = scenario.plan.triggers[key] ?? {};
  const at = ["spec", "triggers", key, "metadata"];
  if (description?.kind === "resource")
    return description.target.type === "Utilization" ? [...at, "value"] : undefined;
  const metadata = spec.triggers?.[key]?.metadata ?? {};
  const targets = Object.entries(findScaler(type)?.fields ?? {}).filter(([, { kind }]) => kind === "target");
  const [name] =
    targets.find(([name]) => Number(metadata[name]) === threshold) ??
    (targets.length === 1 ? targets[0] : undefined) ??
    [];
  return name === undefined ? undefined : [...at, name];
}

function thresholdEdits(workload: Workload, factor: number): Edit[] {
  const { plan, series } = workload.scenario;
  return [...thresholdsOf(plan, series)].flatMap(([key, present]) => {
    const path = factor === 1 ? undefined : thresholdPath(workload, key, present);
    // The HPA takes a utilization in whole percents, and other targets in thousandths.
    const parts = key !== COMPOSITE_METRIC && plan.triggers[key]?.description.kind === "resource" ? 1 : 1000;
    const value = Math.max(1, Math.round(Number((present * factor).toPrecision(3)) * parts)) / parts;
    return path && value !== present ? { path, value: `${value}` } : [];
  });
}

/** The ScaledObject's part of the knobs. A schedule is an object of its own. */
export function editsOf(workload: Workload, knobs: Knobs): Edit[] {
  const { spec } = workload;
  const neverIdle = (knobs.minimum ?? 0) > 0 && spec.idleReplicaCount === undefined;
  const unusedCooldown = spec.cooldownPeriod === undefined ? undefined : null;
  const edits: [Path, unknown][] = [
    [["spec", "minReplicaCount"], knobs.minimum],
    [["spec", "cooldownPeriod"], neverIdle ? unusedCooldown : knobs.cooldown],
    [[...UP, "tolerance"], knobs.upTolerance?.toString()],
    [[...DOWN, "stabilizationWindowSeconds"], knobs.downWindow],
    [[...DOWN, "tolerance"], knobs.downTolerance?.toString()],
    [[...DOWN, "policies"], knobs.downPolicies],
  ];
  return [
    ...thresholdEdits(workload, knobs.threshold),
    ...edits.flatMap(([path, value]) => (value === undefined ? [] : { path, value })),
  ];
}

export function applyEdits(manifest: object, edits: readonly Edit[]): unknown {
  return edits.reduce<unknown>(
    (root, { path, value }) => withValue(root, path, value ?? undefined),
    manifest,
  );
}

/** Plans the edited spec as a cluster would, so that what is measured is what is printed. */
export function scenarioWith({ scenario, spec }: Workload, edits: readonly Edit[]): Scenario {
  const edited = applyEdits({ spec }, edits);
  const { name, namespace } = scenario.object;
  const { plan, problems } = planScaledObject({ name, namespace, ...(edited as { spec: ScaledObjectSpec }) });
  if (!plan) throw new Error(`the search made an invalid spec: ${problems.find(isError)?.message}`);
  return { ...scenario, plan, object: { ...scenario.object, plan } };
}
