import { listen } from "../../support/http-source.ts";

export const START = Date.parse("2024-01-01T00:00:00Z") / 1000;

/** Each function gives one series: its value at a second since the start, if it has one. */
export function history(...series: ((second: number) => number | undefined)[]) {
  return listen(({ url }) => {
    const [start, end, step] = ["start", "end", "step"].map((name) => Number(url.searchParams.get(name)));
    const times = Array.from({ length: (end! - start!) / step! + 1 }, (_, index) => start! + index * step!);
    const result = series.map((valueAt) => ({
      values: times.map((time) => [time, valueAt(time - START)?.toString()]).filter(([, value]) => value),
    }));
    return { status: "success", data: { resultType: "matrix", result } };
  });
}
