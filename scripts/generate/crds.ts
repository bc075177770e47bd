import { z } from "zod";
import {
  CLUSTER_TRIGGER_AUTHENTICATIONS,
  SCALE_PROXIES,
  SCALED_JOBS,
  SCALED_OBJECTS,
  SCALING_RECORDS,
  SCALING_SCHEDULES,
  TRIGGER_AUTHENTICATIONS,
} from "../../src/kube/resources.ts";
import type { Resource } from "../../src/model/object.ts";
import { scaleProxySpec, scaleProxyStatus } from "../../src/model/schemas/scale-proxy.ts";
import { scaledJobSpec, scaledJobStatus } from "../../src/model/schemas/scaled-job.ts";
import { scaledObjectSpec, scaledObjectStatus } from "../../src/model/schemas/scaled-object.ts";
import { scalingRecordSpec } from "../../src/model/schemas/scaling-record.ts";
import { scalingScheduleSpec, scalingScheduleStatus } from "../../src/model/schemas/scaling-schedule.ts";
import {
  triggerAuthenticationSpec,
  triggerAuthenticationStatus,
} from "../../src/model/schemas/trigger-authentication.ts";

interface Column {
  name: string;
  jsonPath: string;
  type: string;
  priority?: number;
}

interface Definition {
  resource: Resource;
  kind: string;
  description: string;
  scope: "Namespaced" | "Cluster";
  shortNames?: string[];
  spec: z.ZodType;
  status?: z.ZodType;
  subresources?: object;
  columns: Column[];
}

export interface Crd {
  metadata: { name: string; annotations: Record<string, string> };
  [field: string]: unknown;
}

/** Deleting a CRD deletes its objects and their HPAs, so Helm, Argo CD and Flux are each told not to. */
const NEVER_DELETE = {
  "helm.sh/resource-policy": "keep",
  "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
};

const column = (name: string, jsonPath: string, type = "string"): Column => ({ name, jsonPath, type });
const wide = (name: string, jsonPath: string): Column => ({ ...column(name, jsonPath), priority: 1 });
const condition = (type: string, field: string): string =>
  `.status.conditions[?(@.type=="${type}")].${field}`;
const age = column("Age", ".metadata.creationTimestamp", "date");

const authentication = {
  spec: triggerAuthenticationSpec,
  status: triggerAuthenticationStatus,
  subresources: { status: {} },
  columns: [
    column("PodIdentity", ".spec.podIdentity.provider"),
    column("Secret", ".spec.secretTargetRef[*].name"),
    column("Env", ".spec.env[*].name"),
    column("VaultAddress", ".spec.hashiCorpVault.address"),
    age,
  ],
};

/** The columns of a kind that has bounds and triggers. */
const scaling = (...conditions: string[]): Column[] => [
  column("Min", ".spec.minReplicaCount", "integer"),
  column("Max", ".spec.maxReplicaCount", "integer"),
  ...conditions.map((type) => column(type, condition(type, "status"))),
  column("Triggers", ".status.triggersTypes"),
  column("Authentications", ".status.authenticationsTypes"),
  age,
  wide("Reason", condition("Ready", "reason")),
];

const DEFINITIONS: Definition[] = [
  {
    resource: SCALED_OBJECTS,
    kind: "ScaledObject",
    description: "Scales one workload on the values of its triggers.",
    scope: "Namespaced",
    shortNames: ["so"],
    spec: scaledObjectSpec,
    status: scaledObjectStatus,
    subresources: { status: {} },
    columns: [
      column("ScaleTargetKind", ".status.scaleTargetKind"),
      column("ScaleTargetName", ".spec.scaleTargetRef.name"),
      ...scaling("Ready", "Active", "Fallback", "Paused"),
    ],
  },
  {
    resource: SCALED_JOBS,
    kind: "ScaledJob",
    description: "Creates Jobs on the values of its triggers.",
    scope: "Namespaced",
    shortNames: ["sj"],
    spec: scaledJobSpec,
    status: scaledJobStatus,
    subresources: { status: {} },
    columns: scaling("Ready", "Active", "Paused"),
  },
  {
    ...authentication,
    resource: TRIGGER_AUTHENTICATIONS,
    kind: "TriggerAuthentication",
    description: "Credentials for the triggers of one namespace.",
    scope: "Namespaced",
    shortNames: ["ta", "triggerauth"],
  },
  {
    ...authentication,
    resource: CLUSTER_TRIGGER_AUTHENTICATIONS,
    kind: "ClusterTriggerAuthentication",
    description: "Credentials for the triggers of every namespace.",
    scope: "Cluster",
    shortNames: ["cta", "clustertriggerauth"],
  },
  {
    resource: SCALING_SCHEDULES,
    kind: "ScalingSchedule",
    description: "Changes the bounds of the ScaledObjects that it selects, at set times.",
    scope: "Namespaced",
    spec: scalingScheduleSpec,
    status: scalingScheduleStatus,
    subresources: { status: {} },
    columns: [
      column("Ready", condition("Ready", "status")),
      column("Selected", ".status.selected", "integer"),
      column("Open", ".status.open"),
      column("Next edge", ".status.nextEdge"),
      age,
    ],
  },
  {
    resource: SCALING_RECORDS,
    kind: "ScalingRecord",
    description:
      "The changes of count of the ScaledObject of this name, which upbeat explain shows. upbeat makes and owns it.",
    scope: "Namespaced",
    spec: scalingRecordSpec,
    columns: [age],
  },
  {
    resource: SCALE_PROXIES,
    kind: "ScaleProxy",
    description: "Stands in for a target that the HPA controller cannot reach. upbeat makes and owns it.",
    scope: "Namespaced",
    spec: scaleProxySpec,
    status: scaleProxyStatus,
    subresources: {
      scale: {
        specReplicasPath: ".spec.replicas",
        statusReplicasPath: ".status.replicas",
        labelSelectorPath: ".status.selector",
      },
    },
    columns: [
      column("Kind", ".spec.targetRef.kind"),
      column("Target", ".spec.targetRef.name"),
      column("Desired", ".spec.replicas", "integer"),
      column("Current", ".status.replicas", "integer"),
      age,
    ],
  },
];

/** Kubernetes takes a subset of OpenAPI, which it calls structural. */
function structural(schema: z.ZodType): object {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema["x-kubernetes-int-or-string"])
        jsonSchema.anyOf = [{ type: "integer" }, { type: "string" }];
      if (jsonSchema["x-kubernetes-preserve-unknown-fields"]) delete jsonSchema.additionalProperties;
      if (jsonSchema.type !== "integer") return;
      jsonSchema.format = "int32";
      delete jsonSchema.maximum;
      if (jsonSchema.minimum === -(2 ** 31)) delete jsonSchema.minimum;
    },
  });
}

function crd({ resource, kind, description, scope, shortNames, ...version }: Definition): Crd {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${resource.resource}.${resource.group}`, annotations: NEVER_DELETE },
    spec: {
      group: resource.group,
      scope,
      names: {
        kind,
        listKind: `${kind}List`,
        plural: resource.resource,
        singular: kind.toLowerCase(),
        shortNames,
      },
      versions: [
        {
          name: resource.version,
          served: true,
          storage: true,
          subresources: version.subresources,
          additionalPrinterColumns: version.columns,
          schema: {
            openAPIV3Schema: {
              type: "object",
              description,
              required: ["spec"],
              properties: {
                apiVersion: { type: "string" },
                kind: { type: "string" },
                metadata: { type: "object" },
                spec: structural(version.spec),
                ...(version.status && { status: structural(version.status) }),
              },
            },
          },
        },
      ],
    },
  };
}

export function customResourceDefinitions(): Crd[] {
  return DEFINITIONS.map(crd);
}
