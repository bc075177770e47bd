import { checkObjects, checkRemains } from "./checks/cluster.ts";
import { checkDescents } from "./checks/descents.ts";
import { checkJobs } from "./checks/jobs.ts";
import { checkOutcome, checkPromptness, checkSteadiness } from "./checks/promises.ts";
import { checkFallbacks, checkReads } from "./checks/reads.ts";
import { checkReasons } from "./checks/reasons.ts";
import { checkRises } from "./checks/rises.ts";
import { checkTwin } from "./checks/twin.ts";
import type { History, Violation } from "./history.ts";
import { CALM_SECONDS, EPILOGUE_SECONDS, type Story } from "./story/story.ts";
import { timeOf } from "./story/words.ts";
import { lendGlobals } from "./time/globals.ts";
import { Kernel } from "./time/kernel.ts";
import { World } from "./world/world.ts";

const CHECKS = [
  checkDescents,
  checkRises,
  checkTwin,
  checkPromptness,
  checkSteadiness,
  checkReads,
  checkFallbacks,
  checkReasons,
  checkOutcome,
];
/** Some checks look this far past the time that they judge. */
const HINDSIGHT_MS = 70_000;

export interface Played {
  history: History;
  /** In order of time. */
  violations: Violation[];
  digest: string;
}

export interface PlayOptions {
  /** Judges only up to this time, and so stops soon after it. */
  untilMs?: number;
  trace?: ((line: string) => void) | undefined;
}

/** Plays a story against the real replicas, and judges it. The same story gives the same result. */
export async function play(story: Story, { untilMs = Infinity, trace }: PlayOptions = {}): Promise<Played> {
  const kernel = new Kernel(`${story.seed}`);
  const violations: Violation[] = [];
  kernel.onError = (error) => {
    const message = `${kernel.current.name} failed: ${error instanceof Error ? error.stack : String(error)}`;
    violations.push({ at: kernel.now, rule: "error", message });
  };
  process.on("unhandledRejection", kernel.onError);
  const giveBack = lendGlobals(kernel);
  try {
    const world = new World(kernel, story, trace && ((line) => trace(`${timeOf(kernel.now)}  ${line}`)));
    const calmEnd = (story.calmAt + CALM_SECONDS) * 1000;
    await kernel.runUntil(Math.min(calmEnd, untilMs + HINDSIGHT_MS));
    const { history } = world.stage;
    for (const past of history.apps)
      for (const check of CHECKS)
        for (const one of check(history, past)) violations.push({ ...one, app: past.name });
    for (const past of history.jobs)
      for (const one of checkJobs(history, past)) violations.push({ ...one, app: past.name });
    if (untilMs >= calmEnd) {
      violations.push(...checkObjects(world));
      world.deleteAll();
      await kernel.runUntil(calmEnd + EPILOGUE_SECONDS * 1000);
      violations.push(...checkRemains(world));
    }
    const judged = violations.filter(({ at }) => at <= untilMs).sort((a, b) => a.at - b.at);
    return { history, violations: judged, digest: world.digest };
  } finally {
    giveBack();
    process.off("unhandledRejection", kernel.onError);
  }
}
