import type { Cluster } from "../../dev/cluster/cluster.ts";
import type { Replica } from "../../dev/cluster/replica.ts";
import { UPBEAT_USER } from "../../dev/cluster/upbeat.ts";
import { eventually, sleep } from "../../dev/machine/wait.ts";
import type { Figures } from "./figures.ts";

const DELAY_METRIC = "upbeat_event_loop_delay_max_seconds";
const SCRAPES = 10;

/** The longest delay since the last scrape. It includes the time that the last scrape took to render. */
export async function longestDelayMs(replica: Replica): Promise<number> {
  const seconds = await replica.metric(DELAY_METRIC);
  if (seconds === undefined) throw new Error(`upbeat does not export ${DELAY_METRIC}`);
  return seconds * 1000;
}

export async function measureStalls(cluster: Cluster, replica: Replica): Promise<Figures> {
  await longestDelayMs(replica);
  const scrapes = [];
  for (let done = 0; done < SCRAPES; done++) {
    await sleep(200);
    scrapes.push(await longestDelayMs(replica));
  }
  return { scrapeStallMs: Math.max(...scrapes), relistStallMs: await duringRelist(cluster, replica) };
}

/** The replica is kept away until kube-apiserver has lost its history and has finished starting. */
async function duringRelist(cluster: Cluster, replica: Replica): Promise<number> {
  const { proxy } = replica.link;
  proxy.set("reset");
  await cluster.stopApiServer();
  await cluster.compact();
  await cluster.startApiServer();
  await sleep(10_000);

  const audit = cluster.followAudit();
  await longestDelayMs(replica);
  proxy.set("pass");
  const waiting = new Set(["scaledobjects", "horizontalpodautoscalers", "deployments"]);
  let lastPageAt = 0;
  await eventually(
    async () => {
      for await (const { user, verb, resource = "", status } of audit.next()) {
        if (user !== UPBEAT_USER || verb !== "list" || status !== 200) continue;
        waiting.delete(resource);
        lastPageAt = Date.now();
      }
      if (waiting.size > 0) throw new Error(`upbeat did not list ${[...waiting].join(", ")} again`);
      if (Date.now() - lastPageAt < 5000) throw new Error("upbeat is still listing");
    },
    { seconds: 300, everyMs: 1000 },
  );
  return longestDelayMs(replica);
}
