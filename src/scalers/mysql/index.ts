import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { hostPort, spell } from "../../net/host-port.ts";
import { activation, errorIf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { fromEnv, Settings, TLS_PARAMETERS, type Place } from "../settings.ts";
import { QUERY_FIELDS, sqlSource } from "../sql/source.ts";
import type { ParseContext } from "../types.ts";
import { MYSQL_PORT, parseDsn, type Login } from "./dsn.ts";
import { isReading } from "./statement.ts";
import { unusable } from "../../net/errors.ts";
import { defineTrigger, namedMetric } from "../base/define.ts";

const FIELDS = {
  ...QUERY_FIELDS,
  queryValue: { kind: "target", required: true, description: "The value per replica." },
  activationQueryValue: activation(),
  connectionStringFromEnv: fromEnv("connectionString"),
  host: { kind: "string", description: "The server, if there is no `connectionString`." },
  port: { kind: "string", description: `Its port; ${MYSQL_PORT} if absent.` },
  dbName: { kind: "string", description: "The database." },
  username: { kind: "string", description: "The user." },
  usernameFromEnv: fromEnv("username"),
  passwordFromEnv: fromEnv("password"),
} as const satisfies Fields;

type Config = Partial<ConfigOf<typeof FIELDS>>;

const SECRET: readonly Place[] = ["parameters", "environment"];
const OPEN: readonly Place[] = ["metadata", "parameters", "environment"];
const BAD_ADDRESS = "must be a name or an IP address, with a number as port";

function serverProblems(config: Config, context: ParseContext): Problem[] {
  const { host, port = MYSQL_PORT, connectionStringFromEnv } = config;
  if (context.hasAuthentication || connectionStringFromEnv) return [];
  if (!host)
    return [problemAt("error", "host", "is required, or else a connectionString from a Secret; add one")];
  return hostPort(host, port) ? [] : [problemAt("error", "host", BAD_ADDRESS)];
}

function problemsOf(config: Config, context: ParseContext): Problem[] {
  const advice =
    "must be one statement that starts with SELECT, WITH, TABLE, VALUES, SHOW or CALL; rewrite it";
  return [...serverProblems(config, context), ...errorIf(!isReading(config.query ?? ""), "query", advice)];
}

function loginOf(settings: Settings): { login: Login; label: string } {
  const dsn = settings.get(SECRET, "connectionString");
  if (dsn) return parseDsn(dsn);
  const host = settings.get(OPEN, "host");
  if (!host) throw settings.lacking("a connectionString or a host", "connectionString", "host");
  const address = hostPort(host, settings.get(OPEN, "port") ?? MYSQL_PORT);
  if (!address) unusable(`host ${BAD_ADDRESS}`);
  const [user = "", database = ""] = ["username", "dbName"].map((key) => settings.get(OPEN, key));
  return {
    login: { address, user, password: settings.get(SECRET, "password") ?? "", database },
    label: database,
  };
}

export const mysql = defineTrigger({
  type: "mysql",
  kedaName: "mySQLScaler",
  settings: FIELDS,
  parameters: ["connectionString", "host", "port", "username", "password", "dbName", ...TLS_PARAMETERS],

  problems: ({ config, context }) => problemsOf(config, context),
  // The database is in the metric's name, which is therefore not known while credentials could name it.
  namedLater: ({ config, context }) =>
    context.hasAuthentication || config.connectionStringFromEnv !== undefined,
  metrics: ({ dbName = "", queryValue }) => [[`mysql-${dbName}`, queryValue]],
  activation: (config) => config.activationQueryValue,

  connect(config, credentials, surroundings) {
    const settings = new Settings(config, credentials);
    const { login, label } = loginOf(settings);
    const [peer, timeoutMs] = [spell(login.address), config.timeout || DEFAULT_TIMEOUT_MS];
    const source = sqlSource(
      {
        identity: ["mysql", login, timeoutMs],
        peer,
        origin: `mysql://${peer}`,
        tls: login.tls && settings.tls(!login.tls.verify),
        allowedSources: credentials.allowedSources,
        openSession: async (dialer) => (await import("./session.ts")).openSession(dialer, login, timeoutMs),
      },
      config,
      settings,
      surroundings,
    );
    if (!config.isRemote) return source;
    const metric = namedMetric(`mysql-${label}`, config.queryValue);
    return { ...source, key: digest(source.key, metric), describe: () => Promise.resolve([metric]) };
  },
});
