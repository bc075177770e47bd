import { renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { freePort, listen, LOOPBACK } from "../machine/ports.ts";
import { answersOk, asFlags } from "../machine/program.ts";
import { installTools } from "../machine/tools.ts";
import { StoreServer } from "./store-server.ts";

export interface Exporter {
  /** What it exposes, or undefined to fail each scrape. */
  text: string | undefined;
  /** When each scrape began, by `performance.now()`. */
  readonly scrapes: number[];
  /** Called at each scrape, before `text` is read. */
  onScrape?: () => void;
  /** Takes it out of service discovery. */
  leave(): void;
}

export interface Scraping {
  intervalSeconds: number;
  /** Recording rules, by the name that each records. They are evaluated at the same interval. */
  rules?: Record<string, string>;
}

/** A real Prometheus with exporters that come and go, each a target with its own phase. */
export class ScrapingPrometheus extends StoreServer {
  protected readonly name = "prometheus";
  readonly url: string;
  readonly #tools: string;
  readonly #targets = new Map<string, { exporter: Exporter; labels: object }>();
  readonly #exporters = createServer(({ url = "" }, response) => {
    const exporter = this.#targets.get(url)?.exporter;
    exporter?.scrapes.push(performance.now());
    exporter?.onScrape?.();
    if (exporter?.text === undefined) response.writeHead(503).end();
    else response.writeHead(200, { "content-type": "text/plain; version=0.0.4" }).end(`${exporter.text}\n`);
  });
  #exportersPort = 0;
  #made = 0;

  private constructor(tools: string, port: number) {
    super();
    this.#tools = tools;
    this.url = `http://${LOOPBACK}:${port}`;
  }

  static async start({ intervalSeconds, rules = {} }: Scraping): Promise<ScrapingPrometheus> {
    const server = new ScrapingPrometheus(await installTools(), await freePort());
    server.#exportersPort = await listen(server.#exporters);
    const recorded = Object.entries(rules).map(([record, expr]) => ({ record, expr }));
    server.#write("prometheus.yml", {
      global: { scrape_interval: `${intervalSeconds}s`, evaluation_interval: `${intervalSeconds}s` },
      rule_files: [server.#write("rules.yml", { groups: [{ name: "rules", rules: recorded }] })],
      scrape_configs: [{ job_name: "all", file_sd_configs: [{ files: [server.#publish()] }] }],
    });
    return server.start();
  }

  /** Prometheus takes up to 5 s to notice a new target. */
  exporter(labels: { job: string } & Record<string, string>, text: string): Exporter {
    const path = `/${this.#made++}`;
    const leave = (): void => void (this.#targets.delete(path) && this.#publish());
    const exporter: Exporter = { text, scrapes: [], leave };
    this.#targets.set(path, { exporter, labels: { instance: path, __metrics_path__: path, ...labels } });
    this.#publish();
    return exporter;
  }

  /** How many series a query gives. */
  async count(query: string): Promise<number> {
    const reply = await fetch(`${this.url}/api/v1/query?${new URLSearchParams({ query }).toString()}`);
    return ((await reply.json()) as { data: { result: unknown[] } }).data.result.length;
  }

  /** The calls of its API so far, by its own count. */
  async requests(): Promise<number> {
    const text = await (await fetch(`${this.url}/metrics`)).text();
    const counts = text.matchAll(/^prometheus_http_requests_total\{.*handler="\/api\/.* (\S+)$/gm);
    return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
  }

  /** Starts it again without its data. */
  async wipe(): Promise<void> {
    await this.kill();
    rmSync(join(this.folder, "data"), { recursive: true });
    await this.start();
  }

  override async remove(): Promise<void> {
    this.#exporters.close().closeAllConnections();
    await super.remove();
  }

  protected command(): [string, ...string[]] {
    const flags = {
      "config.file": join(this.folder, "prometheus.yml"),
      "storage.tsdb.path": join(this.folder, "data"),
      "web.listen-address": new URL(this.url).host,
    };
    return [join(this.#tools, "prometheus"), ...asFlags(flags)];
  }

  protected isReady(): Promise<boolean> {
    return answersOk(`${this.url}/-/ready`);
  }

  #publish(): string {
    const targets = [`${LOOPBACK}:${this.#exportersPort}`];
    return this.#write(
      "targets.json",
      Array.from(this.#targets.values(), ({ labels }) => ({ targets, labels })),
    );
  }

  /** Prometheus must never read half a file. */
  #write(name: string, value: unknown): string {
    const path = join(this.folder, name);
    writeFileSync(`${path}.new`, JSON.stringify(value));
    renameSync(`${path}.new`, path);
    return path;
  }
}
