// What of a ClusterTriggerAuthentication is an administrator's secret, and what can say where that goes.
import type { TriggerAuthenticationSpec } from "./schemas/trigger-authentication.ts";

export const SECRET_STORES = [
  "hashiCorpVault",
  "azureKeyVault",
  "gcpSecretManager",
  "awsSecretManager",
] as const;

/** Each holds a URL, `host:port` or a host, or a list of them. */
export const ADDRESS_PARAMETERS =
  /^(hosts?|address(es)?|url|endpoint|organizationURL|natsServerMonitoringEndpoint|solaceSempBaseURL)$/;
export const CONNECTION_PARAMETERS = /^(connection(String)?|storageConnection)$/;
export const TOKEN_URL_PARAMETERS = ["oauthTokenURI", "oauthTokenEndpointUri"];

// They say how to connect, and prove nothing to a server.
const NO_SECRET =
  /^(ca|caCert|tls|sasl|saslTokenProvider|authModes?|awsRegion|awsRoleArn|workloadIdentityResource)$/;

/** The parameters whose values the object's author chose. Those of `env` come from the workload's author. */
export function authorsParameters(spec: TriggerAuthenticationSpec): string[] {
  const { configMapTargetRef = [], secretTargetRef = [], boundServiceAccountToken = [], oauth2 } = spec;
  const stored = SECRET_STORES.flatMap((store): { parameter: string }[] => spec[store]?.secrets ?? []);
  const rows = [...configMapTargetRef, ...secretTargetRef, ...boundServiceAccountToken, ...stored];
  return [...rows.map(({ parameter }) => parameter), ...(oauth2 ? ["oauthTokenURI", "clientID"] : [])];
}

/** Whether an object with these parameters of its author's may send them only to certain addresses. */
export function holdsSecret(parameters: readonly string[]): boolean {
  return parameters.some((name) => !NO_SECRET.test(name));
}

export function namesAddress(parameter: string): boolean {
  return [ADDRESS_PARAMETERS, CONNECTION_PARAMETERS, /^(cloudID|datadogSite|datadogMetricsService)$/].some(
    (names) => names.test(parameter),
  );
}
