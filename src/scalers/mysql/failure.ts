import type { FailureKind } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { connectionFailure } from "../../net/exchange.ts";
import { excerpt } from "../../net/excerpt.ts";

const LOGIN = ["unauthorized", "check the user and password"] as const;
const CROWDED = ["throttled", "it has too many connections"] as const;
const NO_FILES = ["rejected", "upbeat sends no local file"] as const;

/** By the server's number for the error, or the library's code. */
const MEANINGS = new Map<unknown, readonly [FailureKind, string]>([
  [1045, LOGIN],
  [1698, LOGIN],
  [1044, ["rejected", "the user may not use this database"]],
  [1049, ["rejected", "the database does not exist"]],
  [1130, ["rejected", "the user may not connect from upbeat's address"]],
  [1040, CROWDED],
  [1203, CROWDED],
  [1226, CROWDED],
  [1053, ["connection", "it is stopping"]],
  [1792, ["rejected", "the query writes or locks rows, but upbeat runs it read-only; only select"]],
  [1969, ["timeout", "the query took too long"]],
  [3024, ["timeout", "the query took too long"]],
  [3159, ["rejected", "it requires TLS; use a connectionString with tls=true"]],
  [3948, NO_FILES],
  ["PROTOCOL_UNREQUESTED_LOCAL_INFILE", NO_FILES],
  ["HANDSHAKE_NO_SSL_SUPPORT", ["connection", "it does not offer TLS; turn it on there, or change tls"]],
  ["MYSQL_CLEAR_PASSWORD_NOT_ENABLED", ["rejected", "the user needs allowCleartextPasswords=true"]],
]);

/** Of the server's text, only that about the query's own words is repeated. The rest can quote data. */
export function mysqlFailure(error: unknown, peer: string, password: string): SourceError {
  if (error instanceof SourceError) return error;
  const { errno, code, sqlState, message } = error as Error & {
    errno?: number;
    code?: string;
    sqlState?: string;
  };
  const plugin = /unknown plugin (\w{1,40})\./.exec(message)?.[1];
  if (plugin && code === "AUTH_SWITCH_PLUGIN_ERROR") {
    const advice = "give the user mysql_native_password or caching_sha2_password";
    return new SourceError(
      "rejected",
      `${peer} asks for the login plugin ${plugin}, which upbeat lacks; ${advice}`,
    );
  }
  const known = MEANINGS.get(errno) ?? MEANINGS.get(code);
  if (!known && sqlState === undefined) return connectionFailure(error, peer);
  const said = sqlState?.startsWith("42")
    ? excerpt(message, [password])
    : "MySQL's manual explains the number";
  const [kind, advice] = known ?? ["rejected", said];
  return new SourceError(kind, `${peer} answered with an error (${errno ?? code}); ${advice}`);
}
