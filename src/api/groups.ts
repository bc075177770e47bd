export interface ServedResource {
  name: string;
  singular: string;
  kind: string;
  namespaced: boolean;
  /** Below the group's version, with OpenAPI's `{parameters}`. */
  path: string;
  schema: { description: string; properties?: Record<string, object> };
}

export interface ServedGroup {
  group: string;
  version: string;
  resources: readonly ServedResource[];
}

const text = { type: "string" };

export const EXTERNAL_METRICS: ServedGroup = {
  group: "external.metrics.k8s.io",
  version: "v1beta1",
  // Metrics come and go, but discovery that fails or is empty troubles every client, so one entry stands for all.
  resources: [
    {
      name: "externalmetrics",
      singular: "",
      kind: "ExternalMetricValueList",
      namespaced: true,
      path: "namespaces/{namespace}/externalmetrics",
      schema: {
        description:
          "The values of one external metric. To read one, put its name in the place of externalmetrics.",
        properties: {
          apiVersion: text,
          kind: text,
          metadata: { type: "object" },
          items: {
            type: "array",
            items: {
              type: "object",
              required: ["metricName", "timestamp", "value"],
              properties: {
                metricName: text,
                metricLabels: { type: "object", additionalProperties: text },
                timestamp: { ...text, format: "date-time", description: "When the source was asked." },
                value: { ...text, description: "A quantity." },
                window: { type: "integer", format: "int64", description: "In seconds." },
              },
            },
          },
        },
      },
    },
  ],
};

/** Served only with rules. */
export const CUSTOM_METRICS = ["v1beta1", "v1beta2"].map((version): ServedGroup => ({
  group: "custom.metrics.k8s.io",
  version,
  resources: [
    {
      name: "custommetrics",
      singular: "",
      kind: "MetricValueList",
      namespaced: true,
      path: "namespaces/{namespace}/{resource}/{name}/{metric}",
      schema: { description: "The values of one metric, for one object or, with the name *, for several." },
    },
  ],
}));

export const EXPLAIN: ServedGroup = {
  group: "explain.upbeat.sh",
  version: "v1alpha1",
  resources: [
    {
      name: "explanations",
      singular: "explanation",
      kind: "Explanation",
      namespaced: true,
      path: "namespaces/{namespace}/explanations/{name}",
      schema: {
        description: "What one replica of upbeat knows of the ScaledObject, ScaledJob or HPA of that name.",
      },
    },
    {
      name: "overviews",
      singular: "overview",
      kind: "Overview",
      namespaced: true,
      path: "namespaces/{namespace}/overviews/{name}",
      schema: { description: "One row for each object, as upbeat top shows it. The only name is upbeat." },
    },
    {
      name: "surveys",
      singular: "survey",
      kind: "Survey",
      namespaced: true,
      path: "namespaces/{namespace}/surveys/{name}",
      schema: {
        description:
          "The part of the installation's state that concerns one namespace. The only name is upbeat.",
      },
    },
    {
      name: "installations",
      singular: "installation",
      kind: "Installation",
      namespaced: false,
      path: "installations/{name}",
      schema: { description: "The state of upbeat as one replica sees it. The only name is upbeat." },
    },
  ],
};

export const GROUPS = [EXTERNAL_METRICS, EXPLAIN];
