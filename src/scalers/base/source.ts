import type { Sample } from "../../model/result.ts";
import { digest } from "../../net/digest.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import type { Source } from "../types.ts";

/** A server with the credentials for it, such as an `HttpService`. */
export interface Server {
  readonly key: string;
  readonly origin: string;
}

export interface Reader<S, Question> {
  read(server: S, question: Question, signal: AbortSignal): Promise<Sample>;
}

/**
 * A source whose code is loaded at its first query. `question` is plain data, and all that the reader gets
 * besides the server, so equal keys do promise equal samples.
 */
export function lazySource<S extends Server, Question>(
  type: string,
  server: S,
  question: NoInfer<Question>,
  load: () => Promise<Reader<S, Question>>,
  timeout?: number,
): Source {
  const timeoutMs = timeout || DEFAULT_TIMEOUT_MS;
  return {
    key: digest(type, server.key, question, timeoutMs),
    origin: server.origin,
    timeoutMs,
    read: async (signal) => (await load()).read(server, question, signal),
  };
}

/** Several servers that give the same answer. */
export function anyOf<S extends Server>(nodes: readonly S[]): Server & { nodes: readonly S[] } {
  return { key: digest(nodes.map(({ key }) => key)), origin: nodes[0]?.origin ?? "", nodes };
}
