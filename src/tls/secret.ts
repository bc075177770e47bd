import { hasCode } from "../kube/errors.ts";
import { pathOf, SECRETS } from "../kube/resources.ts";
import type { KubeApi, Secret } from "../kube/types.ts";
import type { Logger } from "../telemetry/logger.ts";
import { orderFor, type Issued, type Order } from "./order.ts";

export const SECRET_NAME = "upbeat-tls";

export interface SecretOptions {
  kube: KubeApi;
  log: Logger;
  namespace: string;
  hosts: readonly string[];
  lifetimeMs: number;
  issue(order: Order): Promise<Issued>;
}

/** The Secret's certificates, made or renewed first if need be. Of replicas that race, the first writer wins. */
export async function loadSecret(options: SecretOptions): Promise<Issued> {
  const { kube, log, namespace, hosts, lifetimeMs } = options;
  const path = pathOf(SECRETS, namespace, SECRET_NAME);
  for (let attempt = 1; ; attempt++) {
    const secret = await kube.find<Secret>(path);
    const held = secret && decode(secret);
    const order = orderFor(held, hosts, lifetimeMs, Date.now());
    if (!order) return held as Issued;
    const issued = await options.issue(order);
    const data = { ...secret?.data, ...encode(issued) };
    try {
      if (secret) await kube.request("PUT", path, { body: { ...secret, data } });
      else {
        const metadata = { name: SECRET_NAME, labels: { "app.kubernetes.io/name": "upbeat" } };
        await kube.request("POST", pathOf(SECRETS, namespace), {
          body: { metadata, type: "kubernetes.io/tls", data },
        });
      }
      log.info({ secret: SECRET_NAME, newAuthority: !order.authority }, "issued a serving certificate");
      return issued;
    } catch (error) {
      if (!hasCode(error, 409) || attempt === 3) throw error;
    }
  }
}

function decode({ data }: Secret): Issued {
  const text = (key: string): string => Buffer.from(data?.[key] ?? "", "base64").toString();
  return {
    authority: { cert: text("ca.crt"), key: text("ca.key") },
    serving: { cert: text("tls.crt"), key: text("tls.key") },
  };
}

function encode({ authority, serving }: Issued): Record<string, string> {
  return {
    "ca.crt": btoa(authority.cert),
    "ca.key": btoa(authority.key),
    "tls.crt": btoa(serving.cert),
    "tls.key": btoa(serving.key),
  };
}
