import type { Problem } from "../../model/problem.ts";
import type { Network, Route } from "../../net/network.ts";
import { problemAt } from "../fields.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import type { Credentials } from "../types.ts";
import { AWS_PARAMETERS, awsAuthorizer } from "../../identity/aws.ts";
import { azureAuthorizer } from "../../identity/azure.ts";
import { googleAuthorizer } from "../../identity/google.ts";
import type { CloudConfig } from "../../identity/config.ts";

export { CLOUD_FIELDS } from "./fields.ts";

export const CLOUD_PARAMETERS = [...AWS_PARAMETERS, "GoogleApplicationCredentials"];

export function cloudProblems({ identityOwner = "pod" }: Partial<CloudConfig>): Problem[] {
  if (identityOwner === "pod" || identityOwner === "operator") return [];
  return [
    problemAt(
      "doubtful-trigger",
      "identityOwner",
      "is neither pod nor operator, and counts as operator; write one of the two",
    ),
  ];
}

export function cloudVariables(config: CloudConfig): string[] {
  const { awsAccessKeyIDFromEnv, awsSecretAccessKeyFromEnv, credentialsFromEnv, credentialsFromEnvFile } =
    config;
  return [
    awsAccessKeyIDFromEnv,
    awsSecretAccessKeyFromEnv,
    credentialsFromEnv ?? credentialsFromEnvFile,
  ].filter((name) => name !== undefined);
}

/** Authentication to a hosted Prometheus, if the trigger or its credentials select any. */
export function cloudAuthorizer(
  config: CloudConfig,
  credentials: Credentials,
  route: Route,
  network: Network,
): Authorizer | undefined {
  return (
    awsAuthorizer(config, credentials, route) ??
    googleAuthorizer(config, credentials, route, network) ??
    azureAuthorizer(config, credentials, route)
  );
}
