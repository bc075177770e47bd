import { awsOrigin, signedService } from "../../identity/aws-service.ts";
import { awsIdentity, isAwsRegion } from "../../identity/aws.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { fieldsOf, parseJson } from "../../net/json.ts";
import { STORE_INTERVAL_MS } from "./cache.ts";
import { usesOwnIdentity, WHOLE, type StoreAccess, type StoredRow } from "./store.ts";

type Spec = NonNullable<TriggerAuthenticationSpec["awsSecretManager"]>;

const HEADERS = {
  "content-type": "application/x-amz-json-1.1",
  "x-amz-target": "secretsmanager.GetSecretValue",
};

async function parametersOf(spec: Spec, access: StoreAccess): Promise<Record<string, string>> {
  const { podIdentity, credentials } = spec;
  if (podIdentity && usesOwnIdentity(spec)) {
    const awsRoleArn = await access.workloadRole(podIdentity);
    return awsRoleArn ? { awsRoleArn } : {};
  }
  const { accessKey, accessSecretKey, accessToken } = credentials as NonNullable<typeof credentials>;
  return {
    awsAccessKeyID: await access.secret(accessKey),
    awsSecretAccessKey: await access.secret(accessSecretKey),
    ...(accessToken && { awsSessionToken: await access.secret(accessToken) }),
  };
}

export async function rowsOf(spec: Spec, access: StoreAccess): Promise<StoredRow[]> {
  const { AWS_REGION = "", AWS_ENDPOINT_URL_SECRETS_MANAGER: own, AWS_ENDPOINT_URL: any } = process.env;
  const region = spec.region || AWS_REGION;
  if (!isAwsRegion(region)) unusable("region is none of AWS's; set it to one such as eu-west-1");
  const route = access.network.route(new URL(own || any || awsOrigin("secretsmanager", region)), {
    builtIn: true,
  });
  if (usesOwnIdentity(spec)) access.checkOwnIdentity(route);
  const credentials = {
    parameters: await parametersOf(spec, access),
    environment: {},
    podIdentity: spec.podIdentity,
  };
  const identity = awsIdentity({}, credentials, region);
  if (!identity) unusable("the access key is empty; fill it in");
  const api = signedService("secretsmanager", region, identity, route, access.network);
  return spec.secrets.map(({ parameter, name, secretKey, versionId, versionStage }) => {
    const request = {
      SecretId: name,
      VersionId: versionId || undefined,
      VersionStage: versionStage || undefined,
    };
    return {
      parameter,
      title: name,
      key: digest(api.key, request, Boolean(secretKey)),
      async fetch(signal) {
        const { SecretString, SecretBinary } = fieldsOf(await api.post("/", request, signal, HEADERS));
        const text =
          typeof SecretBinary === "string" ? Buffer.from(SecretBinary, "base64").toString() : SecretString;
        return {
          value: secretKey ? fieldsOf(parseJson(String(text))) : { [WHOLE]: text },
          lifetimeMs: STORE_INTERVAL_MS,
        };
      },
      field: secretKey || WHOLE,
    };
  });
}
