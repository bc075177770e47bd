// What a secret store's fields must hold, beyond their schema. No message repeats a value.
import { error, type Problem } from "./problem.ts";
import type { TriggerAuthenticationSpec } from "./schemas/trigger-authentication.ts";
import { SECRET_STORES } from "./shared-credentials.ts";

/** In one authentication object. */
export const MAX_PARAMETERS = 100;

const PROVIDERS = {
  awsSecretManager: "aws",
  gcpSecretManager: "gcp",
  azureKeyVault: "azure-workload",
} as const;

type CloudStore = keyof typeof PROVIDERS;

function addressProblems(address: string, ...path: string[]): Problem[] {
  const isUrl = /^https?:\/\/[^/]/i.test(address) && URL.canParse(address);
  return isUrl ? [] : [error(["spec", ...path], "must be an address that starts with https:// or http://")];
}

function vaultProblems(vault: NonNullable<TriggerAuthenticationSpec["hashiCorpVault"]>): Problem[] {
  const lacking =
    vault.authentication === "kubernetes"
      ? (["mount", "role"] as const).filter((field) => !vault[field])
      : [];
  return [
    ...addressProblems(vault.address, "hashiCorpVault", "address"),
    ...lacking.map((field) =>
      error(["spec", "hashiCorpVault", field], "is required to sign in with Kubernetes; add it"),
    ),
  ];
}

function signInProblems(spec: TriggerAuthenticationSpec, name: CloudStore): Problem[] {
  const store = spec[name];
  const provider = store?.podIdentity?.provider ?? "none";
  if (!store || provider === PROVIDERS[name] || (provider === "none" && store.credentials)) return [];
  return provider === "none"
    ? [
        error(
          ["spec", name],
          `has no way to sign in; add credentials, or a podIdentity with the provider ${PROVIDERS[name]} within it`,
        ),
      ]
    : [error(["spec", name, "podIdentity", "provider"], `does not suit this store; use ${PROVIDERS[name]}`)];
}

export function storeProblems(spec: TriggerAuthenticationSpec): Problem[] {
  const { hashiCorpVault, azureKeyVault } = spec;
  return [
    ...(hashiCorpVault ? vaultProblems(hashiCorpVault) : []),
    ...(azureKeyVault ? addressProblems(azureKeyVault.vaultUri, "azureKeyVault", "vaultUri") : []),
    ...(Object.keys(PROVIDERS) as CloudStore[]).flatMap((name) => signInProblems(spec, name)),
    ...SECRET_STORES.filter((name) => (spec[name]?.secrets.length ?? 0) > MAX_PARAMETERS).map((name) =>
      error(["spec", name, "secrets"], `lists over ${MAX_PARAMETERS} parameters; split the object`),
    ),
  ];
}

/** The stores that upbeat would sign in to as itself. */
export function storesOnOwnIdentity(spec: TriggerAuthenticationSpec): string[] {
  const { authentication, credential } = spec.hashiCorpVault ?? {};
  const isOwnVault =
    authentication && !(authentication === "token" ? credential?.token : credential?.serviceAccountName);
  const clouds = (Object.keys(PROVIDERS) as CloudStore[]).filter(
    (name) => spec[name]?.podIdentity?.provider === PROVIDERS[name],
  );
  return isOwnVault ? ["hashiCorpVault", ...clouds] : clouds;
}
