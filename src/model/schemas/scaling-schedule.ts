// The source of the ScalingSchedule CRD and its types. The rules that need a sentence are in spec/scaling-schedule.ts.
import { z } from "zod";
import type { Condition } from "../object.ts";

export const PHASES = ["RampingUp", "Open", "RampingDown"] as const;

const selector = z
  .object({
    matchLabels: z.record(z.string(), z.string()).describe("Labels that must all be there."),
    matchExpressions: z
      .array(
        z.object({
          key: z.string().describe("A label."),
          operator: z.string().describe("In, NotIn, Exists or DoesNotExist."),
          values: z.array(z.string()).optional().describe("For In and NotIn."),
        }),
      )
      .describe("Conditions that must all hold."),
  })
  .partial();

const window = z
  .object({
    name: z.string().describe("What the status, Events and upbeat explain call this window."),
    from: z.string().describe("When a dated window opens, with its zone, such as 2030-11-29T08:00:00+01:00."),
    until: z.string().describe("When a dated window ends."),
    start: z.string().describe("When a recurring window opens: five cron fields."),
    end: z.string().describe("When a recurring window ends: five cron fields."),
    timezone: z.string().describe("The IANA time zone of start and end, such as Europe/Paris."),
    minReplicas: z.int32().min(0).describe("Raises the minimum, and keeps the workload awake."),
    maxReplicas: z.int32().min(1).describe("Replaces the maximum."),
    rampUp: z.string().describe("How long before the opening the bounds begin to move, such as 30m."),
    rampDown: z.string().describe("How long after the end they take to move back."),
  })
  .partial();

export const scalingScheduleSpec = z
  .object({
    selector: selector.describe("The ScaledObjects of this namespace, by their labels. {} selects all."),
    windows: z.array(window).min(1).describe("The times at which other bounds hold."),
  })
  .describe("Which ScaledObjects get which bounds, and when.");

const time = (description: string): z.ZodString => z.string().meta({ description, format: "date-time" });

export const scalingScheduleStatus = z
  .object({
    conditions: z
      .array(
        z.object({
          type: z.string().describe("Ready."),
          status: (z.string() as z.ZodType<Condition["status"]>).describe("True or False."),
          reason: z.string().optional().describe("The cause, as one word."),
          message: z.string().optional().describe("The cause, as a sentence."),
        }),
      )
      .describe("Whether the schedule is valid."),
    observedGeneration: z.int32().describe("The generation that this status speaks of."),
    selected: z.int32().describe("How many ScaledObjects it selects."),
    open: z.string().describe("The open windows, joined by commas."),
    windows: z
      .array(
        z.object({
          name: z.string().describe("The window."),
          phase: z.enum(PHASES).describe("Where it stands."),
          until: time("When this phase ends."),
        }),
      )
      .describe("The windows that are open or on a ramp."),
    nextEdge: time("When a window next opens or ends, or a ramp begins or ends."),
  })
  .partial()
  .describe("What the schedule does now, and next.");

export type ScalingScheduleSpec = z.infer<typeof scalingScheduleSpec>;
export type ScalingScheduleStatus = z.infer<typeof scalingScheduleStatus>;
