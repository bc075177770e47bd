import type { Authorizer } from "../../identity/authorizer.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { digest } from "../../net/digest.ts";
import { MissingSetting } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { bareHost } from "../../net/rules.ts";
import { AZURE_FIELDS, busEndpoint, connectionSettings, hostUrl, usesIdentity } from "../azure/access.ts";
import { sharedAccess } from "../azure/shared-access.ts";
import { storageOf } from "../azure/storage.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { activation, errorIf, type ConfigOf } from "../fields.ts";
import { OR_AUTHENTICATION } from "../settings.ts";
import type { Credentials } from "../types.ts";
import type { Hubs } from "./hubs.ts";

const secret = ["parameters", "environment"] as const;
const from = ["metadata", "environment"] as const;

const SETTINGS = {
  connection: { kind: "string", from: secret, description: "The hub's connection string." },
  storageConnection: {
    kind: "string",
    from: secret,
    description: "That of the account with the checkpoints.",
  },
  eventHubName: {
    kind: "string",
    from,
    description: "The hub, unless the connection string has an EntityPath.",
  },
  eventHubNamespace: { kind: "string", from, description: "With an identity: the Event Hubs namespace." },
  storageAccountName: { kind: "string", description: "With an identity: the account with the checkpoints." },
  consumerGroup: { kind: "string", default: "$Default", description: "The consumer group." },
  blobContainer: {
    kind: "string",
    description: "The container of the checkpoints; that of Azure Functions if absent.",
  },
  checkpointStrategy: {
    kind: "string",
    oneOf: ["azureFunction", "blobMetadata", "goSdk", "dapr"],
    description: "Which library writes them. Today's Azure SDKs are blobMetadata.",
  },
  unprocessedEventThreshold: {
    kind: "target",
    default: "64",
    description: "Unprocessed events per replica.",
  },
  activationUnprocessedEventThreshold: activation(),
  stalePartitionInfoThreshold: {
    kind: "integer",
    default: "10000",
    description: "A checkpoint this far past a partition's end is of an earlier hub.",
  },
  cloud: AZURE_FIELDS.cloud,
  endpointSuffix: AZURE_FIELDS.endpointSuffix,
  storageEndpointSuffix: { kind: "string", description: "The domain of Storage in a Private cloud." },
} as const satisfies Table;

type Config = ConfigOf<typeof SETTINGS>;

function needs(what: string): never {
  throw new MissingSetting(`the trigger needs ${what}; add it`);
}

const originOf = ({ protocol, host }: URL): string => `${protocol.replace("http", "amqp")}//${host}`;

/** The address is https for TLS, and http for the emulator. */
function hubOf(
  config: Config,
  credentials: Credentials,
  network: Network,
): { url: URL; hub: string; authorizer: Authorizer } {
  if (usesIdentity(credentials)) {
    const url = hostUrl(
      "bus",
      config.eventHubNamespace ?? needs("eventHubNamespace beside a podIdentity"),
      config,
    );
    // As for Service Bus, no host is safe by its name: Azure Relay shares the domain.
    checkRecipient("Azure", network.route(new URL(`https://${url.hostname}:5671`)), { name: "Event Hubs" });
    const authorizer = azureBearer(credentials, "https://eventhubs.azure.net//.default");
    return { url, hub: config.eventHubName ?? needs("eventHubName"), authorizer };
  }
  const settings = connectionSettings(
    config.connection ?? needs("the parameter connection, or connectionFromEnv"),
  );
  const url = busEndpoint(settings);
  const hub =
    settings.get("entitypath") ??
    config.eventHubName ??
    needs("eventHubName, or an EntityPath in the connection string");
  return { url, hub, authorizer: sharedAccess(originOf(url), settings) };
}

export const azureEventHub = defineTrigger({
  type: "azure-eventhub",
  kedaName: "azureEventHubScaler",
  settings: SETTINGS,
  problems: ({ config: { checkpointStrategy = "azureFunction", blobContainer }, later }) => [
    ...errorIf(!later("connection"), "connectionFromEnv", OR_AUTHENTICATION),
    ...errorIf(!later("storageConnection"), "storageConnectionFromEnv", OR_AUTHENTICATION),
    ...errorIf(
      !blobContainer && checkpointStrategy !== "azureFunction",
      "blobContainer",
      "is required with this checkpointStrategy; add it",
    ),
  ],
  metrics: ({ consumerGroup, unprocessedEventThreshold }) => [
    [`azure-eventhub-${consumerGroup}`, unprocessedEventThreshold],
  ],
  activation: (config) => config.activationUnprocessedEventThreshold,

  connect(config, credentials, { network }) {
    const { cloud, storageAccountName, storageEndpointSuffix } = config;
    const { url, hub, authorizer } = hubOf(config, credentials, network);
    const account =
      storageAccountName && credentials.podIdentity
        ? hostUrl("blob", storageAccountName, {
            cloud,
            endpointSuffix: storageEndpointSuffix && `blob.${storageEndpointSuffix}`,
          })
        : (config.storageConnection ?? needs("the parameter storageConnection, or storageConnectionFromEnv"));
    const storage = storageOf("blob", account, credentials, network);
    const secure = url.protocol === "https:";
    const address = { host: bareHost(url.hostname), port: Number(url.port) || (secure ? 5671 : 5672) };
    const origin = originOf(url);
    const connection = network.connections.to<Hubs>({
      identity: ["event-hubs", address, authorizer.key],
      peer: url.host,
      tls: secure ? {} : undefined,
      allowedSources: credentials.allowedSources,
      open: async (dialer) => (await import("./hubs.ts")).openHubs(dialer, address, origin, authorizer),
    });
    const question = {
      namespace: url.host,
      hub,
      group: config.consumerGroup,
      container: config.blobContainer,
      strategy: config.checkpointStrategy,
      target: config.unprocessedEventThreshold,
      activeAbove: config.activationUnprocessedEventThreshold,
      mostAhead: config.stalePartitionInfoThreshold,
    };
    const servers = { key: digest(connection.key, storage.key), origin, connection, storage };
    return {
      ...lazySource("azure-eventhub", servers, question, () => import("./read.ts")),
      retain: (signal) => connection.retain(signal),
    };
  },
});
