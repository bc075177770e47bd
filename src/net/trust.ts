import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { createSecureContext, type SecureContext } from "node:tls";
import { LRUCache } from "lru-cache";
import { digest } from "./digest.ts";
import { unusable } from "./errors.ts";
import { turn } from "./turns.ts";

const CONTEXT_KEPT_MS = 60_000;

/** `ca`, `cert` and `key` are PEM. */
export interface TlsSettings {
  /** Trusted besides the usual roots. */
  ca?: string | undefined;
  /** Trust `ca` alone, and neither the usual roots nor the CA directories. */
  onlyCa?: boolean;
  cert?: string | undefined;
  key?: string | undefined;
  unsafeSsl?: boolean | undefined;
}

// Parsing a key takes milliseconds, and all the triggers that share it are connected at once.
const keyPairs = new LRUCache<string, SecureContext>({ max: 16, ttl: 1000, ttlAutopurge: true });

/** Throws a `SourceError` unless `cert` and `key` are a pair. */
export function contextWithKeyPair(settings: TlsSettings): SecureContext {
  const key = digest(settings.cert, settings.key);
  const context = keyPairs.get(key) ?? newContext(settings, false);
  keyPairs.set(key, context);
  return context;
}

function newContext({ cert, key, onlyCa }: TlsSettings, allowPartialTrustChain: boolean): SecureContext {
  try {
    return createSecureContext({ cert, key, allowPartialTrustChain, ca: onlyCa ? [] : undefined });
  } catch {
    unusable(
      "the client certificate and key are not a matching, unencrypted PEM pair; correct them in the Secret",
    );
  }
}

/** TLS contexts that trust the usual roots, the CA directories and a trigger's own CA. */
export class Trust {
  readonly #directories: readonly string[];
  // They expire so that new connections see changes to the directories.
  readonly #contexts = new LRUCache<string, Promise<SecureContext>>({
    max: 256,
    ttl: CONTEXT_KEPT_MS,
    ttlAutopurge: true,
  });

  constructor(directories: readonly string[]) {
    this.#directories = directories;
  }

  context(settings: TlsSettings): Promise<SecureContext> {
    const key = digest(settings.ca, settings.cert, settings.key, settings.onlyCa);
    const context = this.#contexts.get(key) ?? this.#build(settings, key);
    if (!this.#contexts.has(key)) this.#contexts.set(key, context);
    return context;
  }

  async #build(settings: TlsSettings, owner: string): Promise<SecureContext> {
    const mounted = settings.onlyCa ? [] : (await Promise.all(this.#directories.map(filesIn))).flat();
    const authorities = [...mounted, settings.ca ?? ""].filter(Boolean);
    // Node 20 drops these roots from a context as soon as a certificate is added to it.
    const { NODE_EXTRA_CA_CERTS: extra } = process.env;
    if (extra && authorities.length > 0 && !settings.onlyCa) authorities.push(await textOf(extra));
    await turn(owner);
    // Like Go, take any certificate that was given as an anchor, a root or not.
    const secure = newContext(settings, authorities.length > 0);
    // The `ca` option would replace the roots, and listing them again parses them all for each context.
    const native = secure.context as { addCACert(pem: string): void };
    // One by one: a bundle of hundreds takes over 100 ms.
    for (const pem of authorities.flatMap((bundle) => bundle.split(/(?<=-----END CERTIFICATE-----\r?\n)/))) {
      native.addCACert(pem);
      await turn(owner);
    }
    return secure;
  }
}

// The directory is an optional mount, and a mounted Secret holds folders beside its files.
async function filesIn(directory: string): Promise<string[]> {
  const names = await readdir(directory).catch(() => []);
  return Promise.all(names.map((name) => textOf(join(directory, name))));
}

function textOf(path: string): Promise<string> {
  return readFile(path, "utf8").catch(() => "");
}
