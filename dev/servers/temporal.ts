import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { answersOk } from "../machine/program.ts";
import { installTools } from "../machine/tools.ts";
import { StoreServer } from "./store-server.ts";

/** Temporal's development server, with the namespace `default`. */
export class Temporal extends StoreServer {
  readonly endpoint: string;
  protected readonly name = "temporal";
  readonly #program: string;
  readonly #ports: readonly number[];

  private constructor(tools: string, ports: readonly number[]) {
    super();
    this.#program = join(tools, "temporal");
    this.#ports = ports;
    this.endpoint = `${LOOPBACK}:${ports[0]}`;
  }

  static async start(): Promise<Temporal> {
    return new Temporal(await installTools(["temporalio-cli"]), [
      await freePort(),
      await freePort(),
      await freePort(),
    ]).start();
  }

  async cli(...args: string[]): Promise<string> {
    return (await promisify(execFile)(this.#program, [...args, "--address", this.endpoint])).stdout;
  }

  /** With no worker, its first task waits in the queue. */
  async startWorkflow(taskQueue: string, id: string): Promise<void> {
    const body = JSON.stringify({
      workflowType: { name: "Work" },
      taskQueue: { name: taskQueue },
      requestId: id,
    });
    const reply = await fetch(`${this.#api}/workflows/${id}`, { method: "POST", body });
    if (!reply.ok) throw new Error(`Temporal answered ${reply.status}: ${await reply.text()}`);
  }

  get #api(): string {
    return `http://${LOOPBACK}:${this.#ports[1]}/api/v1/namespaces/default`;
  }

  protected command(): [string, ...string[]] {
    const [port, http, metrics] = this.#ports;
    return [
      this.#program,
      "server",
      "start-dev",
      "--headless",
      `--ip=${LOOPBACK}`,
      `--port=${port}`,
      `--http-port=${http}`,
      `--metrics-port=${metrics}`,
    ];
  }

  protected isReady(): Promise<boolean> {
    return answersOk(this.#api);
  }
}
