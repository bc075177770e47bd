import assert from "node:assert/strict";
import { eventually } from "../../dev/machine/wait.ts";
import { ScrapingPrometheus, type Exporter } from "../../dev/servers/scraping-prometheus.ts";
import { median } from "../statistics.ts";
import type { ScrapeSettings } from "./figures.ts";

export interface Queue {
  readonly query: string;
  /** What its exporter gives at the next scrape. */
  depth: number;
  /** When each depth was first scraped. */
  readonly scrapedAt: Map<number, number>;
}

/** A real Prometheus that scrapes the depths of queues from several exporters. */
export class Queues {
  readonly prometheus: ScrapingPrometheus;
  readonly #exporters: { exporter: Exporter; queues: Map<string, Queue> }[];
  readonly #visibleMs: number[] = [];
  #added = 0;

  private constructor(prometheus: ScrapingPrometheus, exporters: number) {
    this.prometheus = prometheus;
    this.#exporters = Array.from({ length: exporters }, (_, index) => {
      const exporter = prometheus.exporter({ job: `exporter-${index}` }, "");
      const queues = new Map<string, Queue>();
      exporter.onScrape = (): void => this.#expose(exporter, queues, index);
      return { exporter, queues };
    });
  }

  static async start({ scrape, exporters }: ScrapeSettings): Promise<Queues> {
    return new Queues(await ScrapingPrometheus.start({ intervalSeconds: scrape }), exporters);
  }

  add(name: string, depth: number): Queue {
    const queue = { query: `sum(depth{queue="${name}"})`, depth, scrapedAt: new Map<number, number>() };
    this.#exporters[this.#added++ % this.#exporters.length]?.queues.set(name, queue);
    return queue;
  }

  /** Waits until each exporter has had two scrapes. Gives the median time from a scrape until a query saw it. */
  async settled(): Promise<number> {
    const check = (): void =>
      assert.ok(this.#visibleMs.length >= this.#exporters.length, "scrapes are missing");
    await eventually(check, { seconds: 600 });
    return median(this.#visibleMs);
  }

  #expose(exporter: Exporter, queues: Map<string, Queue>, index: number): void {
    const [now, scrapes] = [performance.now(), exporter.scrapes.length];
    const lines = [`scrapes{exporter="${index}"} ${scrapes}`];
    for (const [name, { depth, scrapedAt }] of queues) {
      if (!scrapedAt.has(depth)) scrapedAt.set(depth, now);
      lines.push(`depth{queue="${name}"} ${depth}`);
    }
    exporter.text = lines.join("\n");
    if (scrapes !== 2) return;
    const isVisible = async (): Promise<void> =>
      assert.ok(await this.prometheus.count(`scrapes{exporter="${index}"} >= 2`));
    void eventually(isVisible, { everyMs: 1 }).then(() => this.#visibleMs.push(performance.now() - now));
  }
}
