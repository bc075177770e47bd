import type { Violation } from "./history.ts";
import { play } from "./play.ts";
import type { App, Spec, Story } from "./story/story.ts";

const OPTIONS = ["cron", "fallback", "up", "down", "idle", "cached", "activation", "noEarlySteps"] as const;
/** Fewer happenings shift the replicas' timing, so the violation may come a little later. */
const SLIP_MS = 120_000;

export interface Failure {
  story: Story;
  violation: Violation;
}

/**
 * Leaves out all that the violation does not need. A general shrinker would spend thousands of plays on numbers that
 * do not matter; this one knows what a story is made of, and needs a few dozen.
 */
export async function shrink(failure: Failure): Promise<Failure> {
  let { story, violation } = failure;
  const { app, rule } = violation;
  const attempt = async (change: Partial<Story>): Promise<boolean> => {
    const smaller = { ...story, ...change };
    const { violations } = await play(smaller, { untilMs: violation.at + SLIP_MS });
    const same = violations.find((one) => one.rule === rule && one.app === app);
    if (same) [story, violation] = [smaller, same];
    return same !== undefined;
  };
  const only = (names: (string | undefined)[]): Partial<Story> => ({
    apps: story.apps.filter(({ name }) => names.includes(name)),
    jobs: story.jobs.filter(({ name }) => names.includes(name)),
    happenings: story.happenings.filter(
      (one) => one.at * 1000 <= violation.at && (!("app" in one) || names.includes(one.app)),
    ),
  });
  const others = (name: string): string[] =>
    [...story.apps, ...story.jobs].flatMap((one) => (one.name === name ? [] : one.name));

  if (!(await attempt(only([app])))) for (const name of others(app ?? "")) await attempt(only(others(name)));
  for (let size = story.happenings.length; size > 0; size = size === 1 ? 0 : Math.ceil(size / 2))
    for (let from = 0; from < story.happenings.length;)
      if (!(await attempt({ happenings: story.happenings.toSpliced(from, size) }))) from += size;
  if (story.replicas > 2) await attempt({ replicas: 2 });
  if (story.polled) await attempt({ polled: false });
  for (const [index, first] of story.apps.entries()) {
    const edit = (change: Partial<App>, spec: Partial<Spec> = {}): Promise<boolean> => {
      const current = story.apps[index] as App;
      return attempt({
        apps: story.apps.with(index, { ...current, ...change, spec: { ...current.spec, ...spec } }),
      });
    };
    for (const option of OPTIONS)
      if (first.spec[option] !== undefined) await edit({}, { [option]: undefined });
    if (first.kind !== "Deployment") await edit({ kind: "Deployment" });
    if (first.spec.shape !== "one") await edit({}, { shape: "one" });
  }
  for (const one of story.happenings)
    await attempt({ happenings: story.happenings.filter((other) => other !== one) });
  // A story that ends sooner plays sooner, as a test.
  const ends = story.happenings.map((one) => one.at + ("seconds" in one ? one.seconds : 0));
  const cronEnds = story.apps.map(({ spec }) => 60 * (spec.cron?.end ?? 0));
  await attempt({ calmAt: Math.ceil(Math.max(60, ...ends, ...cronEnds)) });
  return { story, violation };
}
