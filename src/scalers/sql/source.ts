import type { Recipe } from "../../net/connections.ts";
import type { Dialer } from "../../net/dialer.ts";
import { digest } from "../../net/digest.ts";
import type { Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS, HTTP_FIELDS } from "../http-fields.ts";
import type { Settings } from "../settings.ts";
import type { Source, Surroundings } from "../types.ts";
import { SessionPool, type Session } from "./pool.ts";
import { sampleIn } from "./table.ts";

export const LOGIN_TIMEOUT_MS = 10_000;

export const QUERY_FIELDS = {
  query: {
    kind: "string",
    required: true,
    description: "SQL that gives one row with one number. It runs read-only.",
  },
  timeout: HTTP_FIELDS.timeout,
} as const satisfies Fields;

export interface Database extends Pick<Recipe<unknown>, "identity" | "peer" | "tls" | "allowedSources"> {
  origin: string;
  openSession(dialer: Dialer): Promise<Session>;
}

export function sqlSource(
  database: Database,
  { query, timeout }: { query: string; timeout: number | undefined },
  settings: Settings,
  { network }: Surroundings,
): Source {
  const connection = network.connections.to<SessionPool>({
    ...database,
    open: (dialer) => SessionPool.open(database.peer, () => database.openSession(dialer)),
    close: (pool) => pool.close(),
  });
  const timeoutMs = timeout || DEFAULT_TIMEOUT_MS;
  return {
    key: digest(connection.key, query, timeoutMs),
    origin: database.origin,
    timeoutMs,
    async read(signal) {
      try {
        return sampleIn(await connection.use(signal, (pool) => pool.query(query, signal)));
      } catch (error) {
        throw settings.blame(error, "password");
      }
    },
    retain: (signal) => connection.retain(signal),
  };
}
