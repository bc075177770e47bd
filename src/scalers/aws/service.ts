import type { Problem } from "../../model/problem.ts";
import type { Reply } from "../../net/exchange.ts";
import type { Network } from "../../net/network.ts";
import { awsIdentity, type AwsIdentity } from "../../identity/aws.ts";
import { CLOUD_FIELDS } from "../cloud/fields.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { cloudProblems } from "../cloud/index.ts";
import { problemAt, type ConfigOf, type Fields } from "../fields.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import { requireParameter } from "../../identity/parameters.ts";
import { HttpService, type Complaint } from "../messaging/service.ts";
import { unusable } from "../messaging/settings.ts";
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
const ERROR_CODE = /(?:<Code>|"__type": ?"(?:[\w.]{1,80}#)?)([\w.]{1,80})[<"]/;
const STALE_CREDENTIALS =
  /^(ExpiredToken|InvalidClientTokenId|UnrecognizedClient|InvalidSignature|SignatureDoes)/;

export function awsProblems(config: IdentityConfig, { hasAuthentication }: ParseContext): Problem[] {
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

function domainOf(region: string): string {
  if (region.startsWith("cn-")) return "amazonaws.com.cn";
  return region.startsWith("eusc-") ? "amazonaws.eu" : "amazonaws.com";
}

// Only the code is repeated: AWS's message about a signature quotes the session token.
function complaintIn({ body }: Reply): Complaint {
  const code = ERROR_CODE.exec(body)?.[1] ?? "";
  if (STALE_CREDENTIALS.test(code)) return { kind: "unauthorized", detail: `${code}; check the credentials` };
  return code.includes("Throttl") ? { kind: "throttled", detail: code } : { detail: code };
}

/** `service` is both the first label of the host and the name to sign for. */
export function awsService(
  service: "sqs" | "monitoring",
  config: AwsConfig,
  credentials: Credentials,
  network: Network,
): { api: HttpService; path: string } {
  const signer = awsSigner(config, credentials);
  const { region } = signer;
  const url = new URL(config.awsEndpoint ?? `https://${service}.${region}.${domainOf(region)}`);
  const route = network.route(url, { allowedSources: credentials.allowedSources });
  if (signer.isOwn) {
    const hosts = new RegExp(
      String.raw`^(vpce-[a-z\d-]+\.)?${service}(-fips)?\.${AWS_REGION}\.((vpce\.)?amazonaws\.(com|com\.cn|eu)|api\.aws)$`,
    );
    checkRecipient("AWS", route, { name: service === "sqs" ? "SQS" : "CloudWatch", hosts });
  }
  const authorizer: Authorizer = {
    ...signer,
    async headers(request) {
      const { sign } = await import("../../identity/sigv4.ts");
      return sign(url.origin, request, {
        credentials: await signer.keys(),
        region,
        service,
        date: new Date(),
      });
    },
  };
  return { api: new HttpService(network, route, authorizer, complaintIn), path: url.pathname };
}
