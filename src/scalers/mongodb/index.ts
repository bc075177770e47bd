import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { MissingSetting } from "../../net/errors.ts";
import { spell } from "../../net/host-port.ts";
import { isJsonObject } from "../../net/json.ts";
import { defineTrigger, type Table, type Written } from "../base/define.ts";
import { activation, problemAt, type ConfigOf } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { Settings, TLS_PARAMETERS } from "../settings.ts";
import type { Client } from "./client.ts";
import { deploymentOf } from "./connection-string.ts";

const from = ["parameters", "metadata"] as const;

const SETTINGS = {
  connectionString: {
    kind: "string",
    from: [...from, "environment"],
    description: "A mongodb:// or mongodb+srv:// URL; better kept in a Secret.",
  },
  scheme: {
    kind: "string",
    from,
    oneOf: ["mongodb", "mongodb+srv"],
    default: "mongodb",
    description: "Without a connection string: the scheme.",
  },
  host: { kind: "string", from, description: "The server." },
  port: { kind: "integer", from, description: "Its port; 27017 if absent." },
  username: { kind: "string", from, description: "A user of dbName." },
  password: { kind: "string", from: [...from, "environment"], description: "Better kept in a Secret." },
  dbName: { kind: "string", from, required: true, description: "The database." },
  collection: { kind: "string", required: true, description: "The collection." },
  query: {
    kind: "string",
    required: true,
    description: "A filter in Extended JSON. The value is the number of documents that match.",
  },
  queryValue: { kind: "target", required: true, description: "Documents per replica." },
  activationQueryValue: activation(),
  tls: { kind: "string", from: ["parameters"], oneOf: ["enable", "disable"], description: "Use TLS." },
} as const satisfies Table;

function connectionStringOf(config: Partial<ConfigOf<typeof SETTINGS>>): string | undefined {
  const { connectionString, scheme, host, port = 27017, username, password = "", dbName = "" } = config;
  if (connectionString ?? !host) return connectionString;
  const login = username ? `${encodeURIComponent(username)}:${encodeURIComponent(password)}@` : "";
  // Encoded, a host cannot bring options or a second login into the URL.
  const name = encodeURIComponent(host ?? "").replaceAll("%3A", ":");
  return `${scheme}://${login}${scheme === "mongodb" ? spell({ host: name, port }) : name}/${encodeURIComponent(dbName)}`;
}

function problems({ config, later }: Written<typeof SETTINGS>): Problem[] {
  if (!isJsonObject(config.query ?? ""))
    return [problemAt("error", "query", 'must be a JSON object, such as {"state": "waiting"}')];
  if (later("connectionString")) return [];
  const text = connectionStringOf(config);
  if (!text) return [problemAt("error", "host", "or a connectionString is required; add one")];
  try {
    deploymentOf(text);
    return [];
  } catch (error) {
    const key = config.connectionString ? "connectionString" : "host";
    return [problemAt("error", key, `will not do: ${(error as Error).message}`)];
  }
}

export const mongodb = defineTrigger({
  type: "mongodb",
  kedaName: "mongoDBScaler",
  settings: SETTINGS,
  parameters: TLS_PARAMETERS,
  problems,
  metrics: ({ collection, queryValue }) => [[`mongodb-${collection}`, queryValue]],
  activation: (config) => config.activationQueryValue,

  connect(config, credentials, { network, emptyResult }) {
    const text = connectionStringOf(config);
    if (!text)
      throw new MissingSetting(
        "the trigger needs a connectionString or a host; add one to the TriggerAuthentication",
      );
    const deployment = deploymentOf(text);
    const peer = deployment.seeds.map(spell).join();
    const usesTls = deployment.tls || config.tls === "enable";
    const connection = network.connections.to<Client>({
      identity: ["mongodb", deployment],
      peer,
      tls: usesTls ? new Settings({}, credentials).tls(!deployment.checksCertificate) : undefined,
      allowedSources: credentials.allowedSources,
      open: async (dialer) => (await import("./client.ts")).openClient(dialer, deployment),
    });
    const question = {
      database: config.dbName,
      collection: config.collection,
      filter: config.query,
      whenMissing: emptyResult,
    };
    return {
      key: digest(connection.key, question),
      origin: `mongodb://${peer}`,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      read: (signal) => connection.use(signal, (client) => client.count(question, signal)),
      retain: (signal) => connection.retain(signal),
    };
  },
});
