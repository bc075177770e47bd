import type { FailureKind } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { connectionFailure } from "../../net/exchange.ts";
import { excerpt } from "../../net/excerpt.ts";

/** By SQLSTATE, or by its class. */
const MEANINGS = new Map<string, readonly [FailureKind, string]>([
  ["28P01", ["unauthorized", "check the user and password"]],
  ["28", ["unauthorized", "check the user, sslmode and the server's pg_hba.conf"]],
  ["3D", ["rejected", "the database does not exist"]],
  ["22", ["rejected", "the query met a value that it cannot convert or divide by"]],
  ["25006", ["rejected", "the query writes or locks rows, but upbeat runs it read-only; only select"]],
  ["53300", ["throttled", "it has too many connections"]],
  ["57014", ["rejected", "the query was cancelled, as by statement_timeout"]],
  ["57", ["connection", "it is stopping or starting"]],
  ["08", ["connection", "the connection, or a pooler's, failed"]],
  ["40", ["serverError", "the query met a conflict"]],
]);

export class NoTls extends SourceError {
  constructor(peer: string) {
    super("connection", `${peer} does not offer TLS; turn it on there, or change sslmode`);
  }
}

/** Of the server's text, only that about the query's own words is repeated. The rest can quote data. */
export function postgresFailure(error: unknown, peer: string, password: string): SourceError {
  if (error instanceof SourceError) return error;
  const { severity, code = "", message } = error as Error & { severity?: string; code?: string };
  if (message === "The server does not support SSL connections") return new NoTls(peer);
  if (severity === undefined) return connectionFailure(code ? error : { code: "ECONNRESET" }, peer);
  const state = /^[\dA-Z]{5}$/.test(code) ? code : "no code";
  const said = state.startsWith("42") ? excerpt(message, [password]) : "see the server's log";
  const [kind, advice] = MEANINGS.get(state) ?? MEANINGS.get(state.slice(0, 2)) ?? ["rejected", said];
  return new SourceError(kind, `${peer} answered with an error (${state}); ${advice}`);
}
