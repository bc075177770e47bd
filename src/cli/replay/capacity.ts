import { figure, quoted } from "../../model/text.ts";
import { thresholdsOf, type Capacities, type LoadKey } from "../../replay/need.ts";
import type { Scenario } from "../../replay/types.ts";
import type { Case } from "./history.ts";
import { triggerNamed } from "./queries.ts";

/** Reads `--capacity`. A bare number is for the only load, or else for the formula. */
export function capacitiesOf({ plan, series }: Scenario, given: readonly string[] = []): Capacities {
  const loads = [...thresholdsOf(plan, series).keys()];
  const entries = given.map((text): [LoadKey, number] => {
    const refuse = (why: string): never => {
      throw new Error(`--capacity ${quoted(text)} ${why}`);
    };
    const [, name, amount] = /^(?:([\w-]+)=)?(.*)$/s.exec(text) ?? [];
    const capacity = Number(amount);
    if (!(capacity > 0 && capacity < Infinity))
      refuse("is no load; give a number above 0, in the threshold's unit");
    if (name === undefined && loads.length > 1 && !plan.modifiers)
      refuse(`could mean several loads; name the trigger, as in --capacity ${loads[0]}=${amount}`);
    const key = name === undefined ? loads[0] : triggerNamed(plan, name, "--capacity")?.index;
    return key !== undefined && loads.includes(key)
      ? [key, capacity]
      : refuse("names no trigger with a history and a threshold of its own; give its name, type or position");
  });
  return new Map(entries);
}

/** The note for a run without `--capacity`. */
export function assumedCapacity({ subject, scenario: { plan, series } }: Case): string[] {
  const thresholds = [...thresholdsOf(plan, series).values()].map((value) => figure(value)).join(" and ");
  const note = `Shortage assumes that a replica carries ${thresholds}, as in ${subject.label}. If it carries more or less, give --capacity.`;
  return thresholds ? [note] : [];
}
