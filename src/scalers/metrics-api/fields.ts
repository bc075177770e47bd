import { activation, flag, type ConfigOf, type Fields } from "../fields.ts";
import { API_KEY_FIELDS, HTTP_FIELDS } from "../http-fields.ts";

export const FIELDS = {
  url: { kind: "url", required: true, description: "The address to GET. Only a 200 counts." },
  valueLocation: {
    kind: "string",
    required: true,
    description: "Where the number is: a GJSON path, a dotted YAML path or a Prometheus selector.",
  },
  format: {
    kind: "string",
    oneOf: ["json", "yaml", "prometheus"],
    default: "json",
    description: "The reply's format.",
  },
  targetValue: { kind: "target", description: "The HPA's target; optional under a formula." },
  activationTargetValue: activation("The trigger is active above this value."),
  aggregateFromKubeServiceEndpoints: flag(
    "Ask every ready endpoint of the Service that url names as SERVICE.NAMESPACE.",
  ),
  aggregationType: {
    kind: "string",
    oneOf: ["average", "sum", "max", "min"],
    default: "average",
    description: "How the endpoints' values are combined.",
  },
  ...HTTP_FIELDS,
  ...API_KEY_FIELDS,
} as const satisfies Fields;

export type Config = ConfigOf<typeof FIELDS>;
