import { execFile } from "node:child_process";
import { createHmac, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { StoreServer } from "./store-server.ts";
import { cacheFolder } from "../machine/tools.ts";

// Microsoft's own package, since conda-forge has none. Later versions need Node 22.
const PACKAGE = "azurite@3.35.0";
const ACCOUNT = "shop";

async function installAzurite(): Promise<string> {
  const folder = join(cacheFolder(), PACKAGE.replace("@", "-"));
  if (!existsSync(folder)) {
    console.error(`Installing ${PACKAGE} from npm into ${cacheFolder()}`);
    await mkdir(cacheFolder(), { recursive: true });
    // Another process may be doing the same, and must never see half an install.
    const partial = await mkdtemp(join(cacheFolder(), "install-"));
    try {
      await promisify(execFile)("npm", [
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--prefix",
        partial,
        PACKAGE,
      ]);
      await rename(partial, folder);
    } catch (error) {
      await rm(partial, { recursive: true, force: true });
      if (!existsSync(folder)) throw error;
    }
  }
  return join(folder, "node_modules/azurite/dist/src/queue/main.js");
}

/** Azure Queue Storage's emulator, with one account. It checks keys and signatures. */
export class Azurite extends StoreServer {
  readonly key = randomBytes(32).toString("base64");
  readonly endpoint: string;
  protected readonly name = "azurite";
  readonly #main: string;

  private constructor(main: string, port: number) {
    super();
    this.#main = main;
    this.endpoint = `http://${LOOPBACK}:${port}/${ACCOUNT}`;
  }

  static async start(): Promise<Azurite> {
    return new Azurite(await installAzurite(), await freePort()).start();
  }

  get connection(): string {
    return `AccountName=${ACCOUNT};AccountKey=${this.key};QueueEndpoint=${this.endpoint};`;
  }

  /** A shared access signature for the whole account. */
  get signature(): string {
    const [sp, ss, srt, se, sv] = ["rwdlacup", "q", "sco", "2100-01-01T00:00:00Z", "2019-12-12"];
    const signed = [ACCOUNT, sp, ss, srt, "", se, "", "", sv, ""].join("\n");
    const sig = createHmac("sha256", Buffer.from(this.key, "base64")).update(signed).digest("base64");
    return new URLSearchParams({ sv, ss, srt, sp, se, sig }).toString();
  }

  async call(method: string, path: string, body?: string): Promise<void> {
    const url = `${this.endpoint}/${path}${path.includes("?") ? "&" : "?"}${this.signature}`;
    const reply = await fetch(url, { method, body, headers: { "content-type": "application/xml" } });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Azurite answered ${reply.status}: ${text}`);
  }

  /** Makes a queue if need be, and adds messages to it. */
  async send(queue: string, count: number): Promise<void> {
    await this.call("PUT", queue);
    const message = "<QueueMessage><MessageText>x</MessageText></QueueMessage>";
    for (let sent = 0; sent < count; sent++) await this.call("POST", `${queue}/messages`, message);
  }

  protected command(): [string, ...string[]] {
    const address = ["--queueHost", LOOPBACK, "--queuePort", new URL(this.endpoint).port];
    const flags = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"];
    return [
      "env",
      `AZURITE_ACCOUNTS=${ACCOUNT}:${this.key}`,
      process.execPath,
      this.#main,
      ...address,
      ...flags,
    ];
  }

  protected async isReady(): Promise<boolean> {
    await this.call("GET", "?comp=list");
    return true;
  }
}
