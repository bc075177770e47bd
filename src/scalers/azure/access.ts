import { azureCloud } from "../../identity/azure-clouds.ts";
import type { Fields } from "../fields.ts";
import { fromEnv } from "../settings.ts";
import type { Credentials } from "../types.ts";
import { unusable } from "../../net/errors.ts";

const CLOUDS = "AzurePublicCloud, AzureUSGovernmentCloud, AzureChinaCloud, AzureGermanCloud";

export const AZURE_FIELDS = {
  connectionFromEnv: fromEnv("connection"),
  cloud: {
    kind: "string",
    default: "AzurePublicCloud",
    description: `With an identity: ${CLOUDS} or Private.`,
  },
  endpointSuffix: { kind: "string", description: "The domain of the service's hosts in a Private cloud." },
} as const satisfies Fields;

type Place = { cloud: string; endpointSuffix: string | undefined };

/** Whether upbeat's workload identity is used, and no connection string. */
export function usesIdentity({ podIdentity }: Credentials): boolean {
  if (!podIdentity || podIdentity.provider === "azure-workload") return podIdentity !== undefined;
  return unusable(`the podIdentity provider ${podIdentity.provider} does not suit Azure; use azure-workload`);
}

/** The address of an account or a namespace in a cloud. */
export function hostUrl(
  service: "bus" | "queue" | "blob",
  name: string,
  { cloud, endpointSuffix }: Place,
): URL {
  const known = azureCloud(cloud);
  const usual = known && (service === "bus" ? known.bus : `${service}.${known.storage}`);
  const suffix = cloud.toLowerCase() === "private" ? endpointSuffix : usual;
  if (!suffix) unusable(`cloud must be ${CLOUDS}, or Private with an endpointSuffix`);
  const address = `https://${name}.${suffix}`;
  if (/^[\w.-]+$/.test(name) && URL.canParse(address)) return new URL(address);
  return unusable("the account's or namespace's name and the endpointSuffix make no host name; correct them");
}

/** The settings of a connection string, by their names in lower case. */
export function connectionSettings(text: string): Map<string, string> {
  const pairs = text.split(";").filter((pair) => pair.trim());
  return new Map(
    pairs.map((pair) => {
      const at = pair.indexOf("=");
      if (at < 1) unusable("the connection string is not Name=value pairs between semicolons; copy it again");
      return [pair.slice(0, at).trim().toLowerCase(), pair.slice(at + 1).trim()];
    }),
  );
}

/** The endpoint of Service Bus or Event Hubs: https for TLS, and http for the emulator. */
export function busEndpoint(settings: ReadonlyMap<string, string>): URL {
  const scheme = settings.get("usedevelopmentemulator")?.toLowerCase() === "true" ? "http" : "https";
  return endpointUrl((settings.get("endpoint") ?? "").replace(/^\w+(?=:\/\/)/, scheme));
}

export function endpointUrl(address: string): URL {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return new URL(address);
  return unusable("the connection string's endpoint is not an address; copy it again");
}
