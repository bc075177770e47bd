import type { Fields } from "../fields.ts";

/** The keys that select and shape authentication to a hosted Prometheus. */
export const CLOUD_FIELDS = {
  awsRegion: { kind: "string", description: "AWS: the region to sign for; the address's if absent." },
  identityOwner: { kind: "string", description: "AWS: operator signs with upbeat's own identity." },
  awsAccessKeyID: { kind: "string", description: "AWS: an access key's ID." },
  awsAccessKeyIDFromEnv: {
    kind: "string",
    description: "AWS: the target's variable that holds the key's ID.",
  },
  awsSecretAccessKeyFromEnv: {
    kind: "string",
    description: "AWS: the target's variable that holds the secret key.",
  },
  credentialsFromEnv: {
    kind: "string",
    description: "Google: the target's variable that holds a service account's JSON key.",
  },
  credentialsFromEnvFile: {
    kind: "string",
    description: "Google: the target's variable that holds the path of such a key in upbeat's pod.",
  },
  cloud: {
    kind: "string",
    description: "Azure: AzurePublicCloud (if absent), AzureUSGovernmentCloud, AzureChinaCloud or Private.",
  },
  azureManagedPrometheusResourceURL: {
    kind: "string",
    description: "Azure: the token's scope in a Private cloud.",
  },
} as const satisfies Fields;
