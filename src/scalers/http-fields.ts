import { validateHeaderName, validateHeaderValue } from "node:http";
import type { Problem } from "../model/problem.ts";
import { flag, nearest, problemAt, type ConfigOf, type Fields } from "./fields.ts";
import type { ParseContext } from "./types.ts";

export const DEFAULT_TIMEOUT_MS = 10_000;

const AUTH_MODES = ["bearer", "basic", "tls", "custom", "oauth", "apiKey"];
const EXCLUSIVE_MODES = ["bearer", "basic", "oauth"];

/** The keys of every trigger that speaks HTTP. */
export const HTTP_FIELDS = {
  authModes: {
    kind: "list",
    aliases: ["authMode"],
    description: `Any of ${AUTH_MODES.join(", ")}, with at most one of ${EXCLUSIVE_MODES.join(", ")}.`,
  },
  unsafeSsl: flag("Accept any server certificate."),
  timeout: {
    kind: "duration",
    description: `The deadline of a whole query; ${DEFAULT_TIMEOUT_MS / 1000}s if absent or 0.`,
  },
} as const satisfies Fields;

/** Each may also be an authentication parameter. */
export const API_KEY_FIELDS = {
  apiKey: { kind: "string", description: "The key for the apiKey mode; better kept in a Secret." },
  method: {
    kind: "string",
    oneOf: ["header", "query"],
    description: "How the key is sent; header if absent.",
  },
  keyParamName: { kind: "string", description: "The key's name; X-API-KEY or api_key if absent." },
} as const satisfies Fields;

export type HttpConfig = Partial<ConfigOf<typeof HTTP_FIELDS & typeof API_KEY_FIELDS>>;

/** Continues "authModes …". The modes may come from a Secret, so they are not repeated. */
export function modesProblem(modes: readonly string[]): string | undefined {
  const unknown = modes.find((mode) => !AUTH_MODES.includes(mode));
  if (unknown !== undefined) {
    const guess = nearest(unknown, AUTH_MODES);
    return `may hold only ${AUTH_MODES.join(", ")}${guess ? `; did you mean ${guess}?` : ""}`;
  }
  if (EXCLUSIVE_MODES.filter((mode) => modes.includes(mode)).length < 2) return undefined;
  return `may hold only one of ${EXCLUSIVE_MODES.join(", ")}, since each sets the Authorization header`;
}

/** As in KEDA, a trigger that sends no API key accepts the mode all the same. */
export function authProblems(
  { authModes = [], apiKey }: HttpConfig,
  context: ParseContext,
  { sendsApiKey = false } = {},
): Problem[] {
  const problem = modesProblem(authModes);
  if (problem) return [problemAt("error", "authModes", problem)];
  const needy = authModes.find((mode) => mode !== "apiKey" || (sendsApiKey && !apiKey));
  if (needy && !context.hasAuthentication) {
    const message = `has ${needy}, which needs credentials; add an authenticationRef or remove the mode`;
    return [problemAt("error", "authModes", message)];
  }
  if (sendsApiKey || !authModes.includes("apiKey")) return [];
  return [
    problemAt(
      "ignored-setting",
      "authModes",
      "has apiKey, which this trigger does not send; use the custom mode",
    ),
  ];
}

/** Node writes a header's characters as single bytes, so UTF-8 is spelt out. */
export function headerBytes(value: string): string {
  return Buffer.from(value).toString("latin1");
}

export function isValidHeader(name: string, value: string): boolean {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, headerBytes(value));
    return true;
  } catch {
    return false;
  }
}
