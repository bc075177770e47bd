import type { Description } from "../model/plan.ts";
import type { Problem } from "../model/problem.ts";
import { parseQuantity } from "../model/quantity.ts";
import { quoted } from "../model/text.ts";
import { parsed, parseFields, problemAt, type Fields } from "./fields.ts";
import type { ParseContext, Parsed, Scaler } from "./types.ts";

const fields = {
  value: {
    kind: "string",
    required: true,
    description: "A whole percentage of the request for Utilization, or a quantity for AverageValue.",
  },
  containerName: { kind: "string", description: "Measure this container rather than the whole pod." },
  type: { kind: "string", description: "The old spelling of the trigger's metricType." },
} as const satisfies Fields;

type ResourceConfig = Extract<Description, { kind: "resource" }>;

const MAX_UTILIZATION = 2 ** 31 - 1;

function readTarget(metricType: string | undefined, value: string): ResourceConfig["target"] | Problem {
  if (metricType === "Utilization") {
    const percent = /^\+?\d+$/.test(value) ? Number(value) : NaN;
    if (percent >= 1 && percent <= MAX_UTILIZATION) return { type: metricType, averageUtilization: percent };
    const message = `must be a whole percentage above 0 such as "60", not ${quoted(value)}`;
    return problemAt("error", "value", message);
  }
  if (metricType === "AverageValue") {
    if ((parseQuantity(value) ?? 0) > 0) return { type: metricType, averageValue: value };
    const message = `must be a quantity above 0 such as 500m or 1Gi, not ${quoted(value)}`;
    return problemAt("error", "value", message);
  }
  const fault = metricType === undefined ? "is required" : `cannot be ${quoted(metricType)}`;
  const message = `${fault} for cpu and memory; set it to Utilization or AverageValue`;
  return { severity: "error", path: ["metricType"], message };
}

function resourceScaler(resource: ResourceConfig["resource"]): Scaler<ResourceConfig> {
  return {
    type: resource,
    kedaName: "cpuMemoryScaler",
    fields,
    parse(metadata: Readonly<Record<string, string>>, { metricType }: ParseContext): Parsed<ResourceConfig> {
      const given = parseFields(fields, metadata);
      const problems = [...given.problems];
      if (!given.config) return { problems };
      const { value, containerName: container, type: oldType } = given.config;
      if (oldType !== undefined) {
        const message = metricType
          ? "is ignored beside the trigger's metricType, and KEDA refuses it since 2.18; remove it"
          : "works here, but KEDA refuses it since 2.18; move it up beside the trigger's type as metricType";
        problems.push(problemAt("outdated-field", "type", message));
      }
      const target = readTarget(metricType ?? oldType, value);
      if ("severity" in target) return { problems: [...problems, target] };
      return parsed({ kind: "resource", resource, container, target }, problems);
    },
    describe: (config) => config,
  };
}

export const cpu = resourceScaler("cpu");
export const memory = resourceScaler("memory");
