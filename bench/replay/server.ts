import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { LOOPBACK } from "../../dev/machine/ports.ts";

export interface HistoryServer {
  address: string;
  /** By `performance.now()`. */
  answeredAt: number;
  close(): void;
}

/** Answers range queries as Prometheus would, from a function of the query and the time. */
export async function serveHistory(
  loadAt: (query: string, second: number) => number,
): Promise<HistoryServer> {
  const server = createServer((request, response) => {
    const { searchParams } = new URL(request.url ?? "", `http://${LOOPBACK}`);
    const [start = 0, end = 0, step = 1] = ["start", "end", "step"].map((key) =>
      Number(searchParams.get(key)),
    );
    const times = Array.from({ length: (end - start) / step + 1 }, (_, index) => start + index * step);
    const query = searchParams.get("query") ?? "";
    const result = [{ values: times.map((time) => [time, `${loadAt(query, time)}`]) }];
    response.end(JSON.stringify({ status: "success", data: { resultType: "matrix", result } }));
    history.answeredAt = performance.now();
  }).listen(0, LOOPBACK);
  await once(server, "listening");
  const address = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const history = { address, answeredAt: 0, close: (): void => void server.close() };
  return history;
}
