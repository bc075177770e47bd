import type { Problem } from "../../model/problem.ts";
import { unusable } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { awsIdentity, type AwsIdentity } from "../../identity/aws.ts";
import { CLOUD_FIELDS } from "../cloud/fields.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { cloudProblems } from "../cloud/index.ts";
import { problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { awsOrigin, signedService } from "../../identity/aws-service.ts";
import { requireParameter } from "../../identity/parameters.ts";
import type { HttpService } from "../../identity/http-service.ts";
import type { Credentials, ParseContext } from "../types.ts";

const { identityOwner, awsAccessKeyID, awsAccessKeyIDFromEnv, awsSecretAccessKeyFromEnv } = CLOUD_FIELDS;

export const AWS_IDENTITY_FIELDS = {
  awsRegion: { kind: "string", description: "AWS: the region, such as eu-west-1. Also a parameter." },
  identityOwner,
  awsAccessKeyID,
  awsAccessKeyIDFromEnv,
  awsSecretAccessKeyFromEnv,
} as const satisfies Fields;

export const AWS_FIELDS = {
  ...AWS_IDENTITY_FIELDS,
  awsEndpoint: { kind: "url", description: "The address to call in place of the region's own." },
} as const satisfies Fields;

type IdentityConfig = ConfigOf<typeof AWS_IDENTITY_FIELDS>;
type AwsConfig = ConfigOf<typeof AWS_FIELDS>;

/** The pattern of a region within one of AWS's own host names. */
export const AWS_REGION = String.raw`[a-z]+(-[a-z]+)+-\d+`;
// Wider than AWS's own, since compatible services have regions such as ru-central1.
const ANY_REGION = /^[a-z\d-]{1,40}$/;
const REGION_ADVICE = "must be a region such as eu-west-1";
const SERVICES = { sqs: "SQS", monitoring: "CloudWatch", kinesis: "Kinesis" };

export function awsProblems(config: Partial<IdentityConfig>, { hasAuthentication }: ParseContext): Problem[] {
  const { awsRegion, identityOwner = "pod", awsSecretAccessKeyFromEnv } = config;
  if (awsRegion !== undefined && !ANY_REGION.test(awsRegion)) {
    return [problemAt("error", "awsRegion", REGION_ADVICE)];
  }
  const problems = cloudProblems(config);
  if (hasAuthentication) return problems;
  if (!awsRegion) problems.push(problemAt("error", "awsRegion", "is required; add it to the metadata"));
  if (identityOwner === "pod" && !awsSecretAccessKeyFromEnv) {
    const message = "is pod, but the trigger has no credentials; add an authenticationRef, or write operator";
    problems.push(problemAt("error", "identityOwner", message));
  }
  return problems;
}

/** Who signs, and for which region. Without credentials there is no unsigned request to fall back on. */
export function awsSigner(
  config: IdentityConfig,
  credentials: Credentials,
): AwsIdentity & { region: string } {
  const region = config.awsRegion ?? requireParameter(credentials, "AWS signing", "awsRegion");
  if (!ANY_REGION.test(region)) unusable(`the parameter awsRegion ${REGION_ADVICE}`);
  const identity = awsIdentity(config, credentials, region);
  if (!identity) requireParameter(credentials, "AWS signing without a podIdentity", "awsAccessKeyID");
  return { ...(identity as AwsIdentity), region };
}

/** `service` is both the first label of the host and the name to sign for. */
export function awsService(
  service: keyof typeof SERVICES,
  config: AwsConfig,
  credentials: Credentials,
  network: Network,
): { api: HttpService; path: string } {
  const signer = awsSigner(config, credentials);
  const { region } = signer;
  const url = new URL(config.awsEndpoint ?? awsOrigin(service, region));
  const route = network.route(url, { allowedSources: credentials.allowedSources });
  if (signer.isOwn) {
    const hosts = new RegExp(
      String.raw`^(vpce-[a-z\d-]+\.)?${service}(-fips)?\.${AWS_REGION}\.((vpce\.)?amazonaws\.(com|com\.cn|eu)|api\.aws)$`,
    );
    checkRecipient("AWS", route, { name: SERVICES[service], hosts });
  }
  return { api: signedService(service, region, signer, route, network), path: url.pathname };
}
