import { createHash } from "node:crypto";
import type { Violation } from "./history.ts";
import { play } from "./play.ts";
import { shrink, type Failure } from "./shrink.ts";
import { drawStory } from "./story/draw.ts";

export { play };

export interface SearchOptions {
  seed: number;
  hours: number;
  /** Only violations of this rule, and of this workload, count. */
  rule?: string | undefined;
  app?: string | undefined;
  /** Told of each violation. If it gives true, the search goes on. */
  passOver?: (seed: number, violation: Violation) => boolean;
}

export interface Findings {
  hours: number;
  changes: number;
  faults: number;
  /** Of every write. */
  digest: string;
  failure?: Failure;
}

/** Plays one story of an hour for each seed from the first, up to the first violation. */
export async function search({ seed, hours, rule, app, passOver }: SearchOptions): Promise<Findings> {
  const hash = createHash("sha256");
  const findings: Findings = { hours: 0, changes: 0, faults: 0, digest: "" };
  while (findings.hours < hours && !findings.failure) {
    const story = drawStory(seed + findings.hours++);
    const { history, violations, digest } = await play(story);
    hash.update(digest);
    findings.changes += history.apps.reduce((sum, { changes }) => sum + changes.length, 0);
    findings.faults += history.troubles.length;
    const violation = violations.find(
      (one) =>
        (rule ?? one.rule) === one.rule && (app ?? one.app) === one.app && !passOver?.(story.seed, one),
    );
    if (violation) findings.failure = { story, violation };
  }
  return { ...findings, digest: hash.digest("hex").slice(0, 16) };
}

export { shrink };
