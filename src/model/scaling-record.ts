// Apart from the schema, whose library `serve` must not load.
export type { RecordedChange, ScalingRecordSpec } from "./schemas/scaling-record.ts";

export const SCALING_RECORD = { apiVersion: "upbeat.sh/v1alpha1", kind: "ScalingRecord" } as const;
export const RECORD_FORMAT = 1;
/** The last of `spec.changes`, such as `{"time":"2030-01-01T03:12:00.000Z","from":4,"to":2}`, for a list of metadata. */
export const LAST_CHANGE_ANNOTATION = "upbeat.sh/last-change";
