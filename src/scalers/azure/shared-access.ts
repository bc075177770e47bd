import { createHmac } from "node:crypto";
import type { Authorizer } from "../../identity/authorizer.ts";
import { localAuthorizer } from "../../identity/http-service.ts";
import { unusable } from "../../net/errors.ts";

const SIGNATURE_SECONDS = 3600;

/** The signature of Service Bus and Event Hubs, from a connection string's settings. It is for a request's path. */
export function sharedAccess(origin: string, settings: Map<string, string>): Authorizer {
  const signature = settings.get("sharedaccesssignature");
  if (signature) return localAuthorizer([signature], () => ({ authorization: signature }));
  const [name, key] = [settings.get("sharedaccesskeyname"), settings.get("sharedaccesskey")];
  if (!name || !key) {
    unusable("the connection string needs SharedAccessKeyName and SharedAccessKey, or SharedAccessSignature");
  }
  return localAuthorizer([name, key], ({ path }) => {
    const audience = encodeURIComponent(origin + path.split("?")[0]).toLowerCase();
    const expiry = Math.floor(Date.now() / 1000) + SIGNATURE_SECONDS;
    const signed = encodeURIComponent(
      createHmac("sha256", key).update(`${audience}\n${expiry}`).digest("base64"),
    );
    return { authorization: `SharedAccessSignature sr=${audience}&sig=${signed}&se=${expiry}&skn=${name}` };
  });
}
