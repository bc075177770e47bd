import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Cluster } from "../cluster/cluster.ts";
import { freePort, listen, LOOPBACK } from "../machine/ports.ts";
import { asFlags, type Program } from "../machine/program.ts";

export interface Prometheus {
  url: string;
  program: Program;
  /** What the scraped application exposes, by series: `gauges.set('queue_depth{queue="orders"}', 40)`. */
  gauges: Map<string, number>;
  /** A PUT or POST of a number to `${applicationUrl}/SERIES` changes an existing gauge too. */
  applicationUrl: string;
  /** The value of a query's first series. */
  query(promql: string): Promise<number | undefined>;
}

/** A real Prometheus that scrapes a small application, and any other loopback ports given, each second. */
export async function startPrometheus(
  cluster: Cluster,
  otherPorts: number[] = [],
  otherJobs: object[] = [],
): Promise<Prometheus> {
  const gauges = new Map<string, number>();
  const application = createServer((request, response) => {
    if (request.method === "GET") {
      response.writeHead(200, { "content-type": "text/plain; version=0.0.4" });
      return void response.end([...gauges].map(([series, value]) => `${series} ${value}\n`).join(""));
    }
    const series = request.url?.slice(1) ?? "";
    text(request).then(
      (body) => {
        const valid = gauges.has(series) && Number.isFinite(Number(body));
        if (valid) gauges.set(series, Number(body));
        response.writeHead(valid ? 204 : 400).end();
      },
      () => response.destroy(),
    );
  });
  const applicationPort = await listen(application);
  cluster.onStop(() => application.close().closeAllConnections());

  const address = `${LOOPBACK}:${await freePort()}`;
  const targets = [applicationPort, ...otherPorts].map((port) => `${LOOPBACK}:${port}`);
  const flags = asFlags({
    "config.file": cluster.write("prometheus.yml", {
      global: { scrape_interval: "1s" },
      scrape_configs: [{ job_name: "local", static_configs: [{ targets }] }, ...otherJobs],
    }),
    "storage.tsdb.path": cluster.file("prometheus"),
    "web.listen-address": address,
  });
  const program = cluster.launch("prometheus", join(cluster.tools, "prometheus"), flags);
  const url = `http://${address}`;
  const query = async (promql: string): Promise<number | undefined> => {
    const reply = await fetch(`${url}/api/v1/query?query=${encodeURIComponent(promql)}`);
    const { data } = (await reply.json()) as { data: { result: { value: [number, string] }[] } };
    return data.result[0] && Number(data.result[0].value[1]);
  };
  await program.until("scraping", async () => (await query("max(up)")) === 1);
  return { url, program, gauges, applicationUrl: `http://${LOOPBACK}:${applicationPort}`, query };
}
