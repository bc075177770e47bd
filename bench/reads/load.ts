import type { Pool } from "undici";
import { cpuSeconds } from "../../dev/machine/proc.ts";
import { median, quantile } from "../statistics.ts";

export interface Target {
  pool: Pool;
  pid: number;
}

export interface ReadFigures {
  readsPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  /** The server's own CPU, which a busy load generator does not distort. */
  cpuPerReadUs: number;
  failedReads: number;
}

// What the aggregator sends for the HPA controller.
const HEADERS = [
  ["accept", "application/vnd.kubernetes.protobuf, */*"],
  ["x-remote-user", "system:serviceaccount:kube-system:horizontal-pod-autoscaler"],
  ["x-remote-group", "system:serviceaccounts"],
  ["x-remote-group", "system:serviceaccounts:kube-system"],
  ["x-remote-group", "system:authenticated"],
].flat();

export async function read({ pool }: Target, path: string): Promise<{ status: number; body: string }> {
  const reply = await pool.request({ method: "GET", path, headers: HEADERS });
  return { status: reply.statusCode, body: await reply.body.text() };
}

/** Each connection sends its next read as soon as it has the last answer. */
export async function load(
  target: Target,
  paths: readonly string[],
  connections: number,
  seconds: number,
): Promise<ReadFigures> {
  const times: number[] = [];
  let [sent, failedReads] = [0, 0];
  const [start, cpuBefore] = [performance.now(), cpuSeconds([target.pid])];
  const keepReading = async (): Promise<void> => {
    for (let now = start; now < start + seconds * 1000; now = performance.now()) {
      const { status } = await read(target, paths[sent++ % paths.length] as string);
      times.push(performance.now() - now);
      if (status !== 200) failedReads++;
    }
  };
  await Promise.all(Array.from({ length: connections }, keepReading));
  return {
    readsPerSecond: times.length / ((performance.now() - start) / 1000),
    p50Ms: median(times),
    p99Ms: quantile(times, 0.99),
    cpuPerReadUs: ((cpuSeconds([target.pid]) - cpuBefore) * 1e6) / times.length,
    failedReads,
  };
}
