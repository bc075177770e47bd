import type { HistoryFlags } from "../replay/flags.ts";

/** What each choice may cost, as a multiple of the present replica-hours. `cheaper` keeps the shortage instead. */
export const CHOICES = { "same-cost": 1.01, cheaper: undefined, safer: 1.2 } as const;

export interface TuneFlags extends HistoryFlags {
  /** As a multiple. */
  spend?: number;
  choice?: keyof typeof CHOICES;
  write?: boolean;
  timezone: string;
  schedule: boolean;
  /** The minor version. */
  kubernetes?: number;
}
