// The source of the ScalingRecord CRD and its types.
import { z } from "zod";

const recordedChange = z.object({
  time: z.string().describe("When the count changed, or first did so."),
  until: z.string().optional().describe("When it last did so, for an entry that stands for several changes."),
  steps: z.int32().min(2).optional().describe("How many changes such an entry stands for."),
  from: z.int32().min(0).describe("The count before."),
  to: z.int32().min(0).describe("The count after."),
  reason: z.string().describe("The reason of the change's Event, which tells who made it."),
  why: z.string().describe("The values behind the change, or behind the last of several."),
  ramp: z.string().optional().describe("The schedule and the window whose ramp this is."),
});

export const scalingRecordSpec = z
  .object({
    formatVersion: z.int32().min(1).describe("upbeat leaves a record of a later format alone."),
    changes: z
      .array(recordedChange)
      .describe("Oldest first: those of the last day, and at least the last 100."),
  })
  .describe("The changes of one workload's count.");

export type RecordedChange = z.infer<typeof recordedChange>;
export type ScalingRecordSpec = z.infer<typeof scalingRecordSpec>;
