import type { Authorizer } from "../../identity/authorizer.ts";
import type { Dialer } from "../../net/dialer.ts";
import { badReply, failureKind, SourceError } from "../../net/errors.ts";
import type { HostPort } from "../../net/host-port.ts";
import { Sessions } from "../../net/sessions.ts";
import { listAt, numberAt } from "../base/replies.ts";
import { Session, type Answer } from "./session.ts";

/** As many as a dedicated cluster allows. */
export const MAX_HUB_PARTITIONS = 1024;

export interface Partition {
  id: string;
  /** The sequence numbers of its oldest and newest events. */
  first: number;
  last: number;
  isEmpty: boolean;
}

const ADVICE: Partial<Record<number, string>> = {
  401: "; check the credentials",
  404: "; there is no such event hub",
};

/** The event hubs of one namespace. */
export interface Hubs {
  partitionsOf(hub: string, signal: AbortSignal): Promise<Partition[]>;
}

export async function openHubs(
  dialer: Dialer,
  { host, port }: HostPort,
  origin: string,
  authorizer: Authorizer,
): Promise<Hubs> {
  async function open(signal: AbortSignal): Promise<Session> {
    const socket = await dialer.dial(host, port);
    const giveUp = (): void => void socket.destroy();
    signal.addEventListener("abort", giveUp);
    try {
      return await Session.open(socket, host);
    } catch (error) {
      giveUp();
      throw error;
    } finally {
      signal.removeEventListener("abort", giveUp);
    }
  }

  /** The token is put anew at each query, so that none expires on an open connection. */
  async function partitionsOf(hub: string, signal: AbortSignal): Promise<Partition[]> {
    const { authorization = "" } = await authorizer.headers({ method: "GET", path: `/${hub}`, headers: {} });
    const token = authorization.replace(/^Bearer /, "");
    const type = token === authorization ? "servicebus.windows.net:sastoken" : "jwt";
    return sessions.use(signal, async (session) => {
      const name = `${origin}/${hub}/$management`;
      bodyOf(await session.ask("$cbs", { operation: "put-token", type, name }, token));
      const request = { operation: "READ", name: hub, security_token: token };
      const read = async (what: Record<string, string>): Promise<Answer["body"]> =>
        bodyOf(await session.ask("$management", { ...request, ...what }, null));
      const ids = listAt(await read({ type: "com.microsoft:eventhub" }), "partition_ids");
      if (ids.length === 0 || ids.length > MAX_HUB_PARTITIONS)
        badReply(`the hub has no partition, or over ${MAX_HUB_PARTITIONS}`);
      const partitions: Partition[] = [];
      for (const id of ids.map(String)) {
        const state = await read({ type: "com.microsoft:partition", partition: id });
        const [first, last] = [
          numberAt(state, "begin_sequence_number"),
          numberAt(state, "last_enqueued_sequence_number"),
        ];
        partitions.push({ id, first, last, isEmpty: last < 0 || state.is_partition_empty === true });
      }
      return partitions;
    });
  }

  function bodyOf({ status, body }: Answer): Answer["body"] {
    if (status >= 200 && status < 300) return body;
    if (status === 401) authorizer.refused();
    throw new SourceError(failureKind(status), `${origin} answered ${status}${ADVICE[status] ?? ""}`);
  }

  const sessions = new Sessions(await open(dialer.signal), open);
  return { partitionsOf };
}
