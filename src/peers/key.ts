import { randomBytes } from "node:crypto";
import { hasCode } from "../kube/errors.ts";
import { pathOf, SECRETS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import { messageOf } from "../telemetry/logger.ts";

export const STREAM_SECRET = "upbeat-stream";
const KEY_BYTES = 32;
/** Anyone can knock at the secure port, so a knock must not cost a call to kube-apiserver. */
const REREAD_MS = 1000;
const TIMEOUT_MS = 1500;

interface Secret {
  data?: { key?: string };
}

/**
 * The key by which replicas know each other. It is not the certificate's, since replicas hold different
 * certificates during a rotation, and for good where each pod is issued its own.
 */
export class StreamKey {
  readonly #kube: KubeApi;
  readonly #namespace: string;
  #known: Buffer | undefined;
  #reading: Promise<Buffer | undefined> | undefined;
  #readAt = -Infinity;

  constructor(kube: KubeApi, namespace: string) {
    this.#kube = kube;
    this.#namespace = namespace;
  }

  /** Undefined while there is no Secret. While kube-apiserver does not answer, the last key stands. */
  find(): Promise<Buffer | undefined> {
    if (this.#reading && this.#kube.clock.now() - this.#readAt < REREAD_MS) return this.#reading;
    this.#readAt = this.#kube.clock.now();
    return (this.#reading = this.#read());
  }

  /** The first follower makes the key, so a lone replica has none. */
  async findOrMake(): Promise<Buffer> {
    const found = await this.find();
    if (found) return found;
    const key = randomBytes(KEY_BYTES);
    const metadata = { name: STREAM_SECRET, labels: { "app.kubernetes.io/name": "upbeat" } };
    const body = { metadata, data: { key: key.toString("base64") } };
    // Of two that race, the loser fails, and finds the winner's key at its next attempt.
    await this.#kube.request("POST", pathOf(SECRETS, this.#namespace), { body, timeoutMs: TIMEOUT_MS });
    this.#reading = undefined;
    return (this.#known = key);
  }

  async #read(): Promise<Buffer | undefined> {
    const path = pathOf(SECRETS, this.#namespace, STREAM_SECRET);
    let secret: Secret;
    try {
      secret = await this.#kube.request<Secret>("GET", path, { timeoutMs: TIMEOUT_MS });
    } catch (error) {
      if (hasCode(error, 404)) return (this.#known = undefined);
      if (this.#known) return this.#known;
      throw new Error(`cannot read the Secret ${STREAM_SECRET}: ${messageOf(error)}`, { cause: error });
    }
    const key = Buffer.from(secret.data?.key ?? "", "base64");
    if (key.length >= KEY_BYTES) return (this.#known = key);
    throw new Error(
      `the Secret ${STREAM_SECRET} holds no key of ${KEY_BYTES} bytes; delete it, and upbeat makes another`,
    );
  }
}
