import type { Problem } from "../../model/problem.ts";
import type { Dialer } from "../../net/dialer.ts";
import { SourceError } from "../../net/errors.ts";
import { spell } from "../../net/host-port.ts";
import { activation, parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { tokenOf, type Authorizer } from "../../identity/authorizer.ts";
import { fromEnv, Settings, TLS_PARAMETERS, variablesOf } from "../settings.ts";
import type { Session } from "../sql/pool.ts";
import { QUERY_FIELDS, sqlSource } from "../sql/source.ts";
import type { ParseContext, Scaler } from "../types.ts";
import { keywordsOf, loginOf, SSL_MODES, type Keywords, type Login } from "./connection-string.ts";
import { secured, withAzureIdentity } from "./security.ts";
import { described, targetProblems } from "../base/metric.ts";

const FIELDS = {
  ...QUERY_FIELDS,
  targetQueryValue: { kind: "target", description: "The value per replica; optional under a formula." },
  activationTargetQueryValue: activation(),
  connectionFromEnv: fromEnv("connection"),
  host: {
    kind: "string",
    description: "The server. Without a `connection`, this and the next four are needed.",
  },
  port: { kind: "string", description: "Its port." },
  userName: { kind: "string", description: "The user." },
  dbName: { kind: "string", description: "The database." },
  sslmode: { kind: "string", oneOf: SSL_MODES, description: "As for libpq." },
  passwordFromEnv: fromEnv("password"),
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

/** The trigger's keys, with libpq's words for them. */
const SEPARATE_KEYS = { host: "host", port: "port", userName: "user", dbName: "dbname", sslmode: "sslmode" };

function separateKeywords(settings: Settings): Keywords {
  const keywords = new Map([["password", settings.get(["parameters", "environment"], "password") ?? ""]]);
  for (const [key, keyword] of Object.entries(SEPARATE_KEYS)) {
    const value = settings.get(["parameters", "metadata"], key);
    if (!value) throw settings.lacking(`${key} or a connection`, "connection", key);
    keywords.set(keyword, value);
  }
  return keywords;
}

function serverProblems(config: Config, context: ParseContext): Problem[] {
  if (context.hasAuthentication || config.connectionFromEnv) return [];
  const absent = Object.keys(SEPARATE_KEYS).filter((key) => !(key in config));
  const required = "is required, or else a connection from a Secret; add it to the metadata";
  if (absent.length > 0) return absent.map((key) => problemAt("error", key, required));
  try {
    loginOf(separateKeywords(new Settings(config, { parameters: {}, environment: {} })));
    return [];
  } catch (error) {
    return [problemAt("error", "host", `and port will not do: ${(error as Error).message}`)];
  }
}

/** A token is a password only for logging in, so each new session takes the current one. */
async function openSession(dialer: Dialer, login: Login, identity: Authorizer | undefined): Promise<Session> {
  const { openOnAnyHost } = await import("./hosts.ts");
  if (!identity) return openOnAnyHost(dialer, login);
  return openOnAnyHost(dialer, { ...login, password: await tokenOf(identity) }).catch((error: unknown) => {
    if (error instanceof SourceError && error.kind === "unauthorized") identity.refused();
    throw error;
  });
}

export const postgresql: Scaler<Config> = {
  type: "postgresql",
  kedaName: "postgreSQLScaler",
  fields: FIELDS,
  parameters: ["connection", "password", ...Object.keys(SEPARATE_KEYS), ...TLS_PARAMETERS],

  parse: parserOf(FIELDS, (config, context) => [
    ...targetProblems("targetQueryValue", config.targetQueryValue, context),
    ...serverProblems(config, context),
  ]),

  describe: (config) => described("postgresql", config.targetQueryValue, config.activationTargetQueryValue),

  variables: variablesOf,

  connect(config, credentials, surroundings) {
    const settings = new Settings(config, credentials);
    const onAzure = credentials.podIdentity?.provider === "azure-workload";
    const text = !onAzure && settings.get(["parameters", "environment"], "connection");
    const written = secured(
      loginOf(text ? keywordsOf(text) : separateKeywords(settings)),
      settings,
      credentials,
    );
    const { login, tls, identity } = onAzure
      ? withAzureIdentity(written, credentials, surroundings.network)
      : written;
    const peer = login.addresses.map(spell).join();
    const database = {
      identity: ["postgresql", login, identity?.key],
      peer,
      origin: `postgresql://${peer}`,
      tls,
      allowedSources: credentials.allowedSources,
      openSession: (dialer: Dialer) => openSession(dialer, login, identity),
    };
    return sqlSource(database, config, settings, surroundings);
  },
};
