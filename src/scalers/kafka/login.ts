import { tokenOf } from "../../identity/authorizer.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import type { Network } from "../../net/network.ts";
import type { TlsSettings } from "../../net/trust.ts";
import { AWS_REGION, awsSigner } from "../aws/service.ts";
import { AWS_PARAMETERS } from "../../identity/aws.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { splitList } from "../fields.ts";
import { requireParameter } from "../../identity/parameters.ts";
import { oauthAuthorizer } from "../../identity/oauth.ts";
import { Settings, TLS_PARAMETERS } from "../settings.ts";
import type { Credentials } from "../types.ts";
import { FIELDS, KERBEROS, type Config } from "./fields.ts";

const MSK_TOKEN_SECONDS = 900;
const MSK_HOSTS = new RegExp(String.raw`\.kafka(-serverless)?\.${AWS_REGION}\.amazonaws\.com(\.cn)?$`);
const MECHANISMS = {
  plaintext: "PLAIN",
  scram_sha256: "SCRAM-SHA-256",
  scram_sha512: "SCRAM-SHA-512",
} as const;

export const LOGIN_PARAMETERS = [
  ...splitList(
    "tls, sasl, saslTokenProvider, username, password, oauthTokenEndpointUri, scopes, oauthExtensions",
  ),
  ...TLS_PARAMETERS,
  ...AWS_PARAMETERS,
];

interface PasswordLogin {
  mechanism: (typeof MECHANISMS)[keyof typeof MECHANISMS];
  username: string;
  password: string;
}

interface TokenLogin {
  mechanism: "OAUTHBEARER";
  /** A digest of the identity. */
  key: string;
  extensions: Record<string, string>;
  token: () => Promise<string>;
  refused: () => void;
  /** Throws if the token must not go to this broker. */
  checkBroker?: ((broker: HostPort) => void) | undefined;
}

/** How to reach any broker of a cluster. Its plain data identifies it. */
export interface Access {
  tls: TlsSettings | undefined;
  allowedSources: readonly string[] | undefined;
  login: PasswordLogin | TokenLogin | undefined;
}

function choice<Key extends "tls" | "sasl" | "saslTokenProvider">(settings: Settings, key: Key): Config[Key] {
  const value = settings.optional(["metadata", "parameters"], key);
  const choices: readonly string[] = FIELDS[key].oneOf;
  if (value === undefined || choices.includes(value)) return value as Config[Key];
  return unusable(`the parameter ${key} must be one of ${choices.join(", ")}`);
}

function extensionsIn(text = ""): Record<string, string> {
  const pairs = splitList(text).map(
    (pair): [string, string] =>
      (/^(\w+)=([ -~]*)$/.exec(pair)?.slice(1) as [string, string] | undefined) ??
      unusable("the parameter oauthExtensions must be name=value pairs between commas"),
  );
  return Object.fromEntries(pairs);
}

function oauthLogin(credentials: Credentials, network: Network): TokenLogin {
  const { scopes = "", oauthExtensions, ca } = credentials.parameters;
  const need = (name: string): string => requireParameter(credentials, "oauthbearer", name);
  const client = { tokenUrl: need("oauthTokenEndpointUri"), id: need("username"), secret: need("password") };
  const issuer = oauthAuthorizer({ ...client, scopes: splitList(scopes), extra: undefined }, { ca }, network);
  return {
    mechanism: "OAUTHBEARER",
    key: issuer.key,
    extensions: extensionsIn(oauthExtensions),
    token: () => tokenOf(issuer),
    refused: () => issuer.refused(),
  };
}

/** MSK takes a signed request for `kafka-cluster:Connect` as its token. */
function iamLogin(config: Config, credentials: Credentials, tls: TlsSettings, network: Network): TokenLogin {
  const { key, isOwn, keys, refused, region } = awsSigner(config, credentials);
  // MSK's names lead to its customers' private addresses, so only a certificate from a usual root proves the broker.
  const service = { name: "MSK", hosts: tls.ca || tls.unsafeSsl ? undefined : MSK_HOSTS };
  const checkBroker = (broker: HostPort): void => {
    const route = network.route(new URL(`https://${spell(broker)}`), {
      allowedSources: credentials.allowedSources,
    });
    checkRecipient("AWS", route, service);
  };
  return {
    mechanism: "OAUTHBEARER",
    key: digest("msk", key),
    extensions: {},
    async token() {
      const { presign } = await import("../../identity/sigv4.ts");
      const request = new URL(`https://kafka.${region}.amazonaws.com/?Action=kafka-cluster:Connect`);
      const signing = { credentials: await keys(), region, service: "kafka-cluster", date: new Date() };
      const url = await presign(request, MSK_TOKEN_SECONDS, signing);
      url.searchParams.set("User-Agent", "upbeat");
      return Buffer.from(url.href).toString("base64url");
    },
    refused,
    checkBroker: isOwn ? checkBroker : undefined,
  };
}

export function accessOf(config: Config, credentials: Credentials, network: Network): Access {
  const settings = new Settings(config, credentials);
  const tls = choice(settings, "tls") === "enable" ? settings.tls(config.unsafeSsl) : undefined;
  const access = (login: Access["login"]): Access => ({
    tls,
    allowedSources: credentials.allowedSources,
    login,
  });
  const sasl = choice(settings, "sasl") ?? "none";
  if (sasl === "none") return access(undefined);
  if (sasl === "gssapi") unusable(`sasl ${KERBEROS}`);
  if (sasl !== "oauthbearer" && sasl !== "aws_msk_iam") {
    const need = (name: string): string => requireParameter(credentials, sasl, name);
    return access({ mechanism: MECHANISMS[sasl], username: need("username"), password: need("password") });
  }
  if (sasl === "oauthbearer" && choice(settings, "saslTokenProvider") !== "aws_msk_iam") {
    return access(oauthLogin(credentials, network));
  }
  return access(
    iamLogin(config, credentials, tls ?? unusable("aws_msk_iam needs TLS; set tls to enable"), network),
  );
}
