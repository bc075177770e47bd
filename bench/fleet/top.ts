import type { Upbeat } from "../../dev/cluster/upbeat.ts";
import type { Overview } from "../../src/explain/answers.ts";
import type { Figures } from "./figures.ts";
import { longestDelayMs } from "./stalls.ts";

const RUNS = 5;

/** The slowest of a few runs of the whole command, from its start to its exit, and what they cost the replicas' reads. */
export async function measureTop(upbeat: Upbeat, objects: number): Promise<Figures> {
  const longestDelay = async (): Promise<number> =>
    Math.max(...(await Promise.all(upbeat.replicas.map(longestDelayMs))));
  const { rows } = JSON.parse((await upbeat.cli(["top", "-A", "-o", "json"])).stdout) as Overview;
  if (rows.length !== objects) throw new Error(`upbeat top gave ${rows.length} rows for ${objects} objects`);

  await longestDelay();
  const seconds = [];
  for (let done = 0; done < RUNS; done++) {
    const start = performance.now();
    const { code, stderr } = await upbeat.cli(["top", "-A"]);
    if (code !== 0 && code !== 1) throw new Error(`upbeat top failed: ${stderr}`);
    seconds.push((performance.now() - start) / 1000);
  }
  return { topS: Math.max(...seconds), topStallMs: await longestDelay() };
}
