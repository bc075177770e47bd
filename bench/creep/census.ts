import { readFile, rm } from "node:fs/promises";
import { parseExposition } from "../../dev/cluster/exposition.ts";
import { socketsOf } from "../../dev/machine/proc.ts";
import type { Environment } from "../../dev/machine/program.ts";
import type { Replica } from "../../dev/cluster/replica.ts";
import { eventually } from "../../dev/machine/wait.ts";

/** What is counted, and the most that each may end at. Pools and the optimizer account for the slack. */
export const MEASURES = {
  heapMiB: { label: "Heap after garbage collection (MiB)", limit: (start: number) => start * 1.1 },
  sockets: { label: "Sockets", limit: (start: number) => start + 10 },
  timers: { label: "Timers", limit: (start: number) => start + 20 },
  series: { label: "Metric series", limit: (start: number) => start + 5 },
};

export type Measure = keyof typeof MEASURES;

export interface Census {
  counts: Record<Measure, number>;
  /** Each metric series by name and labels, to tell which ones are new. */
  series: Set<string>;
}

export function probeEnvironment(file: string): Environment {
  const probe = new URL("probe.mjs", import.meta.url).href;
  return { NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --import=${probe}`, CREEP_PROBE_FILE: file };
}

export async function takeCensus(replica: Replica, file: string): Promise<Census> {
  const sockets = socketsOf(replica.program.pid).length;
  const series = new Set(
    parseExposition(await replica.scrape()).map(({ name, labels }) => name + JSON.stringify(labels)),
  );
  await rm(file, { force: true });
  replica.signal("SIGUSR2");
  const probed = await eventually(
    async () => JSON.parse(await readFile(file, "utf8")) as Record<"heapMiB" | "timers", number>,
  );
  return { counts: { ...probed, sockets, series: series.size }, series };
}
