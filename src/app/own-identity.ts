import { readFile } from "node:fs/promises";
import type { OwnIdentity } from "../credentials/own-secrets.ts";
import type { ClusterAccess } from "../kube/kubeconfig.ts";
import type { ServeFlags } from "./flags.ts";

/** What upbeat proves itself with: to kube-apiserver, and to its own callers. */
export function ownIdentity(
  name: string,
  flags: ServeFlags,
  access: Pick<ClusterAccess, "credentials">,
): OwnIdentity {
  const { namespace, tlsKeyFile } = flags;
  return {
    namespace,
    name,
    async held(): Promise<(string | undefined)[]> {
      const { headers, tls } = await access.credentials();
      return [
        headers.Authorization?.match(/^Bearer (.+)/)?.[1],
        (tls.key as string | Buffer | undefined)?.toString(),
        // A file that is being replaced must not fail every trigger's credentials.
        tlsKeyFile && (await readFile(tlsKeyFile, "utf8").catch(() => undefined)),
      ];
    },
  };
}
