import { quoted } from "../../model/text.ts";

const MOST_LISTED = 20;

export interface Names {
  /** The triggers that have a value in a formula. */
  usable: readonly string[];
  /** The type of each named cpu or memory trigger. Only the HPA reads those. */
  resources: ReadonlyMap<string, string>;
}

/** What a formula's text refers to. */
export interface Mentions {
  /** By name, or as in `$env["name"]`, which need not be a trigger. */
  triggers: Set<string>;
  /** Whether it uses `$env` in a way that could reach any trigger. */
  anyTrigger: boolean;
  zones: Set<string>;
}

/** Why a name has no value, and the remedy. */
export function explainName(name: string, { usable, resources }: Names): string {
  const type = resources.get(name);
  if (type)
    return `it is a ${type} trigger, which the HPA reads by itself beside the formula; take it out of the formula`;
  const hyphenated = usable.find((trigger) => trigger.startsWith(`${name}-`));
  if (hyphenated) return `a hyphen subtracts, so rename the trigger or write $env[${quoted(hyphenated)}]`;
  if (usable.length === 0) return "give the trigger a name (cpu and memory triggers cannot be used)";
  const listed = usable.slice(0, MOST_LISTED).map(quoted).join(", ");
  return `the triggers that a formula can use are ${listed}${usable.length > MOST_LISTED ? " and more" : ""}`;
}
