import type { MetricDefinition } from "./catalogue.ts";
import { systemClock } from "./clock.ts";

/** Label values, in the definition's order, and the sample. */
export type Series = readonly [labels: readonly string[], value: number];

export type Family = readonly [definition: MetricDefinition, series: Iterable<Series>];

const CHUNK_LENGTH = 32 * 1024;

/**
 * The text format, in chunks with a turn of the event loop between them. A registry would hold every
 * series in memory and render them in one go, which at 10,000 objects stalls the HPA's reads.
 */
export async function* renderFamilies(families: Iterable<Family>): AsyncIterable<string> {
  let chunk = "";
  for (const [{ name, help, type, labels }, series] of families) {
    chunk += `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
    for (const [values, value] of series) {
      const pairs = labels.map((label, index) => `${label}="${escapeLabel(values[index] ?? "")}"`);
      chunk += `${name}{${pairs.join(",")}} ${value}\n`;
      if (chunk.length < CHUNK_LENGTH) continue;
      yield chunk;
      chunk = "";
      await systemClock.turn();
    }
  }
  yield chunk;
}

function escapeLabel(value: string): string {
  return value.replace(/[\\"\n]/g, (character) => (character === "\n" ? "\\n" : `\\${character}`));
}
