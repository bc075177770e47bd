import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onExit } from "../machine/cleanup.ts";
import { Program } from "../machine/program.ts";

/** A queue or database server with a folder of its own, that can be killed and started again. */
export abstract class StoreServer {
  readonly folder = mkdtempSync(join(tmpdir(), "upbeat-server-"));
  readonly #withdraw = onExit(() => this.#removeFolder());
  #program: Program | undefined;

  protected abstract readonly name: string;
  protected abstract command(): [program: string, ...args: string[]];
  /** May reject while the server starts. */
  protected abstract isReady(): Promise<boolean>;

  get program(): Program {
    if (!this.#program) throw new Error(`${this.name} was never started`);
    return this.#program;
  }

  async start(): Promise<this> {
    const [command, ...args] = this.command();
    this.#program = Program.start(command, args, join(this.folder, `${this.name}.log`));
    await this.#program.until("ready", () => this.isReady());
    return this;
  }

  async kill(): Promise<void> {
    await this.#program?.stop();
  }

  /** Ends it for good. */
  async remove(): Promise<void> {
    await this.kill();
    this.#removeFolder();
    this.#withdraw();
  }

  #removeFolder(): void {
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
