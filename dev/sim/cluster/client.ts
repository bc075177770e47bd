import { ApiError, hasCode } from "../../../src/kube/errors.ts";
import type { KubeApi, Method, RequestOptions } from "../../../src/kube/types.ts";
import type { Clock } from "../../../src/model/time.ts";
import { sleep } from "../../../src/telemetry/clock.ts";
import { copy, parsePath, type Place } from "./protocol.ts";

export interface Call {
  method: Method;
  path: string;
  sentAt: number;
  /** The client's name. */
  by: string;
}

/** What happens to one call. */
export interface Trouble {
  /** The time until it lands, and from then until the reply. */
  inMs?: number;
  outMs?: number;
  /** It is refused with this code, and does not land. */
  code?: number;
  retryAfterMs?: number;
  /** It lands, but the connection breaks before the reply. */
  lost?: boolean;
  /** It does not land if the client has given up meanwhile. */
  cancellable?: boolean;
}

const FAULTS = {
  conflict: { code: 409 },
  refused: { code: 503 },
  forbidden: { code: 403 },
  lost: { lost: true },
  late: { lost: true, inMs: 2000 },
  held: { lost: true, inMs: 15_000, cancellable: true },
} satisfies Record<string, Trouble>;

export type Fault = keyof typeof FAULTS | Trouble;

export interface Server {
  readonly clock: Clock;
  readonly calls: Call[];
  readonly version: string;
  faultOf(call: Call): Fault | undefined;
  answer(call: Call, body: unknown): unknown;
  watch(place: Place, send: (change: { type: string; object: object }) => void): () => void;
  heldMs(resource: string): number;
}

export interface ClientOptions {
  name: string;
  /** Replies arrive by this clock, so a frozen process gets them late. */
  clock: Clock;
  /** Once it aborts, calls that are on their way do not land. */
  alive?: AbortSignal;
  /** Asked for each event of a watch: its delay, or "drop" to break the watch. */
  watchFault?: (resource: string) => number | "drop";
}

const LATENCY_MS = 2;
const TIMEOUT_MS = 10_000;

/** One process's connection to the API server in memory. */
export function connect(server: Server, options: ClientOptions): KubeApi {
  const request = <T>(method: Method, path: string, given: RequestOptions = {}): Promise<T> =>
    send(
      server,
      options,
      { method, path, sentAt: server.clock.now(), by: options.name },
      given,
    ) as Promise<T>;
  return {
    clock: options.clock,
    request,
    find: <T>(path: string) =>
      request<T>("GET", path).catch((error: Error) =>
        hasCode(error, 404) ? undefined : Promise.reject(error),
      ),
    lines: (path, signal) => watch(server, options, parsePath(path), signal),
  };
}

function send(
  server: Server,
  { clock, alive }: ClientOptions,
  call: Call,
  options: RequestOptions,
): Promise<unknown> {
  const { signal, timeoutMs = TIMEOUT_MS } = options;
  const body = options.body === undefined ? undefined : copy(options.body);
  server.calls.push(call);
  const fault = server.faultOf(call) ?? {};
  const trouble: Trouble = typeof fault === "string" ? FAULTS[fault] : fault;
  const { inMs = LATENCY_MS, outMs = LATENCY_MS, code, retryAfterMs, lost, cancellable } = trouble;
  return new Promise((resolve, reject) => {
    const isLate = inMs + outMs > timeoutMs;
    if (isLate) clock.after(timeoutMs, () => reject(new Error("kube-apiserver gave no complete answer")));
    server.clock.after(inMs, () => {
      try {
        if (alive?.aborted) throw new Error("the process has ended");
        if (cancellable && (signal?.aborted || inMs > timeoutMs)) throw new Error("the call was given up");
        if (code) throw new ApiError(code, typeof fault === "string" ? fault : "refused", retryAfterMs);
        const reply = copy(server.answer(call, body));
        if (lost) throw new Error("other side closed");
        clock.after(outMs, () => resolve(reply));
      } catch (error) {
        clock.after(outMs, () => reject(error instanceof Error ? error : new Error(String(error))));
      }
    });
  });
}

async function* watch(
  server: Server,
  options: ClientOptions,
  place: Place,
  signal: AbortSignal,
): AsyncIterable<string> {
  const { clock, watchFault } = options;
  const queue: { type: string; object: object; dueAt: number | "drop" }[] = [];
  let wake: (() => void) | undefined;
  const push = ({ type, object }: { type: string; object: object }): void => {
    const delay = watchFault?.(place.resource) ?? 0;
    queue.push({ type, object, dueAt: delay === "drop" ? delay : server.clock.now() + delay });
    if (wake) void clock.turn().then(wake);
    wake = undefined;
  };
  const unwatch = server.watch(place, push);
  const ending = server.clock.after(Number(place.query.get("timeoutSeconds") ?? 3600) * 1000, () =>
    push({ type: "BOOKMARK", object: { metadata: { resourceVersion: server.version } } }),
  );
  const onAbort = (): void => wake?.();
  signal.addEventListener("abort", onAbort);
  try {
    while (!signal.aborted) {
      const [next] = queue;
      if (!next) {
        await new Promise<void>((resolve) => (wake = resolve));
        continue;
      }
      const { dueAt, ...event } = next;
      if (dueAt === "drop") throw new Error("other side closed");
      const waitMs = Math.max(dueAt - server.clock.now(), server.heldMs(place.resource));
      if (waitMs > 0) await sleep(clock, waitMs);
      else {
        queue.shift();
        yield JSON.stringify(event);
        if (event.type === "BOOKMARK") return;
      }
    }
  } finally {
    unwatch();
    server.clock.cancel(ending);
    signal.removeEventListener("abort", onAbort);
  }
}
