import { digest } from "../net/digest.ts";
import { unusable } from "../net/errors.ts";
import type { Reply } from "../net/exchange.ts";
import { fieldsOf, parseJson } from "../net/json.ts";
import type { Route } from "../net/network.ts";
import { Tokens, type Issued } from "../net/tokens.ts";
import type { Authorizer } from "./authorizer.ts";
import { isListed, requireParameter } from "./parameters.ts";
import type { Credentials } from "../model/credentials.ts";
import type { CloudConfig } from "./config.ts";
import { checkRecipient, fromLibrary, requireVariable } from "./clouds.ts";
import type { AwsKeys } from "./sigv4.ts";

const REGION = /^[a-z]+(-[a-z]+)+-\d+$/;
const UNDATED_KEYS_KEPT_MS = 900_000;

export function isAwsRegion(text: string): boolean {
  return REGION.test(text);
}

const sessions = new Tokens<AwsKeys>();

/** upbeat's own identity, or a role that it assumes. */
interface OwnIdentity {
  roleArn?: string | undefined;
  externalId?: string | undefined;
}

export const AWS_PARAMETERS = [
  "awsRoleArn",
  "awsAccessKeyID",
  "awsAccessKeyId",
  "awsSecretAccessKey",
  "awsSessionToken",
  "awsRegion",
];

function identityOf(
  config: Partial<CloudConfig>,
  credentials: Credentials,
): AwsKeys | OwnIdentity | undefined {
  const { parameters, podIdentity } = credentials;
  const need = (...names: string[]): string => requireParameter(credentials, "AWS signing", ...names);
  if (podIdentity?.provider === "aws") {
    return { roleArn: podIdentity.roleArn || parameters.awsRoleArn, externalId: podIdentity.externalID };
  }
  if ((config.identityOwner ?? "pod") !== "pod") return {};
  if (parameters.awsRoleArn) return { roleArn: parameters.awsRoleArn };
  if (parameters.awsAccessKeyID ?? parameters.awsAccessKeyId) {
    return {
      accessKeyId: need("awsAccessKeyID", "awsAccessKeyId"),
      secretAccessKey: need("awsSecretAccessKey"),
      sessionToken: parameters.awsSessionToken,
    };
  }
  if (config.awsAccessKeyID ?? config.awsAccessKeyIDFromEnv ?? config.awsSecretAccessKeyFromEnv) {
    return {
      accessKeyId:
        config.awsAccessKeyID ??
        requireVariable(credentials, "awsAccessKeyIDFromEnv", config.awsAccessKeyIDFromEnv),
      secretAccessKey: requireVariable(
        credentials,
        "awsSecretAccessKeyFromEnv",
        config.awsSecretAccessKeyFromEnv,
      ),
    };
  }
  // Half a key is a mistake to be named, not a reason to go unsigned.
  if (isListed(credentials, "awsSecretAccessKey")) need("awsAccessKeyID", "awsAccessKeyId");
  return undefined;
}

function regionOf(config: CloudConfig, { parameters }: Credentials, { destination }: Route): string {
  const region =
    config.awsRegion ??
    parameters.awsRegion ??
    destination.host
      .split(".")
      .find((label, at, labels) => labels[at - 1]?.startsWith("aps-workspaces") && REGION.test(label)) ??
    process.env.AWS_REGION;
  // The region becomes part of the address from which a role is assumed.
  if (region !== undefined && REGION.test(region)) return region;
  unusable("AWS signing needs a region; set awsRegion to one such as eu-west-1");
}

async function openSession({ roleArn, externalId }: OwnIdentity, region: string): Promise<Issued<AwsKeys>> {
  const providers = await import("@aws-sdk/credential-providers");
  const clientConfig = { region };
  // MSK refuses a second login under another name, and the SDK's own name holds the time.
  const roleSessionName = process.env.AWS_ROLE_SESSION_NAME || "upbeat";
  const own = providers.fromNodeProviderChain({ clientConfig, roleSessionName });
  const assume = (role: string): ReturnType<typeof own> =>
    providers.fromTemporaryCredentials({
      clientConfig,
      masterCredentials: own,
      params: { RoleArn: role, RoleSessionName: "upbeat", ExternalId: externalId },
    })();
  // A role may trust our ServiceAccount directly, or only our own role.
  const { accessKeyId, secretAccessKey, sessionToken, expiration } = await (roleArn
    ? providers
        .fromTokenFile({ clientConfig, roleArn, roleSessionName: "upbeat" })()
        .catch(() => assume(roleArn))
    : own());
  const lifetimeMs = expiration ? expiration.getTime() - Date.now() : UNDATED_KEYS_KEPT_MS;
  return { value: { accessKeyId, secretAccessKey, sessionToken }, lifetimeMs };
}

/** AWS answers 403 to an expired session. Only a reply with its headers is repeated, not any server's. */
function refusalIn({ status, headers, body }: Reply): string | undefined {
  if (status !== 403) return undefined;
  const { message } = fieldsOf(parseJson(body));
  const isFromAws = headers["x-amzn-errortype"] ?? headers["x-amzn-requestid"];
  return isFromAws && typeof message === "string" ? message : "";
}

export interface AwsIdentity {
  /** A digest. */
  readonly key: string;
  /** Whether it is upbeat's own, and so needs `checkRecipient`. */
  readonly isOwn: boolean;
  readonly keys: () => Promise<AwsKeys>;
  readonly refused: () => void;
}

function signerOf(identity: AwsKeys | OwnIdentity, region: string): AwsIdentity {
  const key = digest("aws", identity, region);
  return {
    key,
    isOwn: !("accessKeyId" in identity),
    keys: () =>
      "accessKeyId" in identity
        ? Promise.resolve(identity)
        : sessions.get(key, "AWS", () => fromLibrary("AWS", () => openSession(identity, region))),
    refused: () => sessions.refused(key),
  };
}

/** Undefined if the trigger selects no credentials. */
export function awsIdentity(
  config: Partial<CloudConfig>,
  credentials: Credentials,
  region: string,
): AwsIdentity | undefined {
  const identity = identityOf(config, credentials);
  // The region becomes part of the address from which a role is assumed.
  if (identity && !("accessKeyId" in identity) && !REGION.test(region)) {
    unusable("awsRegion is none of AWS's; set it to one such as eu-west-1");
  }
  return identity && signerOf(identity, region);
}

export function awsAuthorizer(
  config: CloudConfig,
  credentials: Credentials,
  route: Route,
): Authorizer | undefined {
  const identity = identityOf(config, credentials);
  if (!identity) return undefined;
  if (!("accessKeyId" in identity)) checkRecipient("AWS", route);
  const region = regionOf(config, credentials, route);
  return { ...signing(signerOf(identity, region), route, region, "aps"), refusalIn };
}

/** Signs each request with SigV4. */
export function signing(
  { key, keys, refused }: AwsIdentity,
  { origin }: Route,
  region: string,
  service: string,
): Authorizer {
  return {
    key,
    refused,
    async headers(request) {
      const { sign } = await import("./sigv4.ts");
      return sign(origin, request, { credentials: await keys(), region, service, date: new Date() });
    },
  };
}
