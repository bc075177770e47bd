import type { Reply } from "../net/exchange.ts";
import type { Network, Route } from "../net/network.ts";
import { signing, type AwsIdentity } from "./aws.ts";
import { HttpService, type Complaint } from "./http-service.ts";

const ERROR_CODE = /(?:<Code>|"__type": ?"(?:[\w.]{1,80}#)?)([\w.]{1,80})[<"]/;
const STALE_CREDENTIALS =
  /^(ExpiredToken|InvalidClientTokenId|UnrecognizedClient|InvalidSignature|SignatureDoes)/;

/** `service` is the first label of the host. */
export function awsOrigin(service: string, region: string): string {
  const domain = region.startsWith("cn-") ? "com.cn" : region.startsWith("eusc-") ? "eu" : "com";
  return `https://${service}.${region}.amazonaws.${domain}`;
}

// Only the code is repeated: AWS's message about a signature quotes the session token.
function complaintIn({ body }: Reply): Complaint {
  const code = ERROR_CODE.exec(body)?.[1] ?? "";
  if (STALE_CREDENTIALS.test(code)) return { kind: "unauthorized", detail: `${code}; check the credentials` };
  return /Throttl|LimitExceeded/.test(code) ? { kind: "throttled", detail: code } : { detail: code };
}

/** An API of AWS's, whose requests are signed with SigV4. The caller has checked the recipient. */
export function signedService(
  service: string,
  region: string,
  identity: AwsIdentity,
  route: Route,
  network: Network,
): HttpService {
  return new HttpService(network, route, signing(identity, route, region, service), complaintIn);
}
