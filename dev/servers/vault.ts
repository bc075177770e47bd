import { join } from "node:path";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { answersOk } from "../machine/program.ts";
import { installTools } from "../machine/tools.ts";
import { StoreServer } from "./store-server.ts";

export const VAULT_ROOT_TOKEN = "root-token";

/** Vault in its development mode, which has KV version 2 at `secret/`. */
export class Vault extends StoreServer {
  readonly url: string;
  protected readonly name = "vault";
  readonly #tools: string;

  private constructor(tools: string, port: number) {
    super();
    this.#tools = tools;
    this.url = `http://${LOOPBACK}:${port}`;
  }

  static async start(): Promise<Vault> {
    return new Vault(await installTools(["vault"]), await freePort()).start();
  }

  async write<T = unknown>(path: string, body: object): Promise<T> {
    const request = {
      method: "POST",
      headers: { "x-vault-token": VAULT_ROOT_TOKEN },
      body: JSON.stringify(body),
    };
    const reply = await fetch(`${this.url}/v1/${path}`, request);
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Vault answered ${reply.status}: ${text}`);
    return JSON.parse(text || "{}") as T;
  }

  protected command(): [string, ...string[]] {
    const settings = [
      `-dev-listen-address=${new URL(this.url).host}`,
      `-dev-root-token-id=${VAULT_ROOT_TOKEN}`,
    ];
    return [join(this.#tools, "vault"), "server", "-dev", "-dev-no-store-token", ...settings];
  }

  protected async isReady(): Promise<boolean> {
    return (
      (await answersOk(`${this.url}/v1/sys/health`)) &&
      Boolean(await this.write("secret/data/ready", { data: { ready: "yes" } }))
    );
  }
}
