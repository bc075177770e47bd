import type { Cluster } from "../../dev/cluster/cluster.ts";
import { parseExposition, sumOf } from "../../dev/cluster/exposition.ts";
import { Upbeat, UPBEAT_USER } from "../../dev/cluster/upbeat.ts";
import type { Figures } from "./figures.ts";
import type { Settings } from "./settings.ts";
import { measureStalls } from "./stalls.ts";
import { measureTop } from "./top.ts";

/** How many values were served so far, and how many of those were over 5 s old. */
export interface Served {
  all: number;
  old: number;
}

/** A running autoscaler under measurement. */
export interface Subject {
  /** Its name in the audit log. */
  user: string;
  /** Added to each trigger. */
  triggerFields: object;
  /** How many HPA rounds it needs to reach its steady state. */
  warmUpRounds: number;
  pids(): number[];
  /** Restarts whatever reconciles, and waits until it is ready. */
  restart(): Promise<void>;
  served?(): Promise<Served>;
  stalls?(): Promise<Figures>;
  top?(): Promise<Figures>;
}

export async function startUpbeat(
  cluster: Cluster,
  bin: string,
  settings: Pick<Settings, "objects" | "replicas" | "stalls">,
): Promise<Subject> {
  const upbeat = await Upbeat.install(cluster, {
    bin,
    replicas: settings.replicas,
    apiProxy: settings.stalls,
  });
  await upbeat.start();
  await upbeat.leader();
  return {
    user: UPBEAT_USER,
    triggerFields: {},
    warmUpRounds: 3,
    pids: () => upbeat.replicas.map(({ program }) => program.pid),
    async restart(): Promise<void> {
      await upbeat.restart();
      await upbeat.leader();
    },
    async served(): Promise<Served> {
      const scrapes = await Promise.all(upbeat.replicas.map((replica) => replica.scrape()));
      const samples = scrapes.flatMap((text) => parseExposition(text));
      const within = (le: string): number => sumOf(samples, "upbeat_value_age_seconds_bucket", { le }) ?? NaN;
      return { all: within("+Inf"), old: within("+Inf") - within("5") };
    },
    stalls: async () => measureStalls(cluster, await upbeat.leader()),
    top: () => measureTop(upbeat, settings.objects),
  };
}
