import { timedOut } from "../../net/deadline.ts";
import { badReply, SourceError, unusable } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { turn } from "../../net/turns.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import type { ConfigOf } from "../fields.ts";
import { countIn } from "../messaging/metric.ts";
import { adviceByStatus, HttpService } from "../../identity/http-service.ts";
import { elementsAt, nameOf, parseXml, textAt, type Element } from "../messaging/xml.ts";
import { Settings } from "../settings.ts";
import type { Credentials } from "../types.ts";
import { busEndpoint, connectionSettings, hostUrl, usesIdentity, type AZURE_FIELDS } from "./access.ts";
import { sharedAccess } from "./shared-access.ts";

/** As many as a namespace can hold. */
export const MAX_ENTITIES = 10_000;
const PAGE_SIZE = 100;

const ADVICE = adviceByStatus({ 401: "check the credentials, which need the Manage right" });

/** The management API of a namespace. */
export function serviceBusApi(
  config: ConfigOf<typeof AZURE_FIELDS> & { namespace: string | undefined },
  credentials: Credentials,
  network: Network,
): HttpService {
  const options = { allowedSources: credentials.allowedSources };
  if (usesIdentity(credentials)) {
    const url = hostUrl("bus", config.namespace ?? unusable("a podIdentity needs namespace; add it"), config);
    const route = network.route(url, options);
    // No host is safe by its name: Azure Relay shares the domain, and hands requests on to a namespace's owner.
    checkRecipient("Azure", route, { name: "Service Bus" });
    const authorizer = azureBearer(credentials, "https://servicebus.azure.net//.default");
    return new HttpService(network, route, authorizer, ADVICE);
  }
  const settings = connectionSettings(
    new Settings(config, credentials).required(["parameters", "environment"], "connection"),
  );
  const url = busEndpoint(settings);
  const authorizer = sharedAccess(url.origin, settings);
  return new HttpService(network, network.route(url, options), authorizer, ADVICE);
}

async function get(api: HttpService, path: string, query: string, signal: AbortSignal): Promise<Element> {
  const request = { method: "GET", path: `${path}?api-version=2021-05${query}`, headers: {} } as const;
  const root = await parseXml((await api.send(request, signal)).body);
  if (nameOf(root) === "entry" || nameOf(root) === "feed") return root;
  badReply("the reply is not Service Bus's; check the address");
}

function activeCount(entry: Element): number {
  const [description] = ["QueueDescription", "SubscriptionDescription"].flatMap((kind) =>
    elementsAt(entry, "content", kind),
  );
  if (!description) throw new SourceError("rejected", "the name is no queue's or subscription's; correct it");
  return countIn(textAt(description, "CountDetails", "ActiveMessageCount"), "ActiveMessageCount");
}

export async function countOf(api: HttpService, path: string, signal: AbortSignal): Promise<number> {
  const root = await get(api, path, "", signal);
  // For a name that it does not know, Service Bus answers 200 with an empty feed.
  if (nameOf(root) === "entry") return activeCount(root);
  throw new SourceError(
    "rejected",
    "the queue or subscription does not exist; create it, or correct the name",
  );
}

/** The counts of those entities in a collection whose names match. */
export async function countsIn(
  api: HttpService,
  path: string,
  matches: (name: string) => boolean,
  signal: AbortSignal,
): Promise<number[]> {
  const counts: number[] = [];
  for (let seen = 0; seen <= MAX_ENTITIES;) {
    const entries = elementsAt(await get(api, path, `&$top=${PAGE_SIZE}&$skip=${seen}`, signal), "entry");
    if (entries.length === 0) return counts;
    if (entries.length > PAGE_SIZE) break;
    seen += entries.length;
    for (const entry of entries) {
      // One name can take milliseconds to match.
      await turn(api.origin);
      if (signal.aborted) throw timedOut(api.origin);
      if (matches(textAt(entry, "title") ?? "")) counts.push(activeCount(entry));
    }
  }
  badReply("Service Bus lists more entities than were asked for, or than it can hold");
}
