export interface Series {
  name: string;
  labels: Record<string, string>;
  value: number;
}

/** The samples of a page in Prometheus's text format. Label values keep their escapes. */
export function parseExposition(text: string): Series[] {
  return [...text.matchAll(/^([a-zA-Z_:][\w:]*)(?:\{(.*)\})? (\S+)$/gm)].map(
    ([, name = "", pairs, value]) => ({
      name,
      labels: Object.fromEntries(
        [...(pairs ?? "").matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key = "", label = ""]) => [
          key,
          label,
        ]),
      ),
      value: Number(value?.replace("Inf", "Infinity")),
    }),
  );
}

/** The sum of the series with this name and these labels, or undefined if there is none. */
export function sumOf(all: Series[], name: string, labels: Record<string, string> = {}): number | undefined {
  const wanted = Object.entries(labels);
  const found = all.filter(
    (one) => one.name === name && wanted.every(([key, text]) => one.labels[key] === text),
  );
  return found.length > 0 ? found.reduce((sum, { value }) => sum + value, 0) : undefined;
}
