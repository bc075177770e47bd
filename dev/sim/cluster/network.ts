import type { HttpRequest, Reply } from "../../../src/net/exchange.ts";
import { Network, type Route } from "../../../src/net/network.ts";

export type Answer = (query: string, signal: AbortSignal, origin: string) => Promise<Reply>;

/** A network on which every origin is a Prometheus that a function plays. It opens no socket. */
export class ScriptedNetwork extends Network {
  readonly #answer: Answer;

  constructor(answer: Answer) {
    super({ allowedSources: [], caDirectories: [], proxyVariables: {}, lookup: () => Promise.resolve([]) });
    this.#answer = answer;
  }

  override request({ origin }: Route, { path, body }: HttpRequest, signal: AbortSignal): Promise<Reply> {
    const form = new URLSearchParams(typeof body === "string" ? body : path.slice(path.indexOf("?")));
    return this.#answer(form.get("query") ?? "", signal, origin);
  }
}

/** Prometheus's reply with one series, or with none. */
export function vectorReply(value: number | undefined, warnings?: string[]): Reply {
  const result = value === undefined ? [] : [{ metric: {}, value: [0, `${value}`] }];
  const body = JSON.stringify({ status: "success", data: { resultType: "vector", result }, warnings });
  return { status: 200, headers: {}, body };
}

export const refusal = (status: number): Reply => ({ status, headers: {}, body: "" });
