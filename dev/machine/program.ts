import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { onExit } from "./cleanup.ts";
import { eventually, Hopeless } from "./wait.ts";

export type Environment = Record<string, string | undefined>;
export type Flags = Record<string, string | number | boolean>;

export function asFlags(values: Flags): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

/** A long-running program that writes to a log file and never outlives this process. */
export class Program {
  readonly log: string;
  /** The exit code, or null after a signal. */
  readonly exited: Promise<number | null>;
  readonly #child: ChildProcess;
  #alive = true;

  private constructor(child: ChildProcess, log: string) {
    this.#child = child;
    this.log = log;
    this.exited = new Promise<number | null>((resolve) => {
      child.on("exit", resolve).on("error", () => resolve(null));
    }).finally(() => (this.#alive = false));
  }

  static start(command: string, args: readonly string[], log: string, env: Environment = {}): Program {
    const output = openSync(log, "a");
    const child = spawn(command, args, {
      stdio: ["ignore", output, output],
      env: { ...process.env, ...env },
    });
    closeSync(output);
    const program = new Program(child, log);
    if (child.pid === undefined) throw new Error(`cannot run ${command}`);
    // If we are killed outright no handler runs, but this shell sees its input close.
    const watchdog = spawn("/bin/sh", ["-c", `read _; kill -9 ${child.pid}`], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    const withdraw = onExit(() => [watchdog, child].forEach((started) => started.kill("SIGKILL")));
    void program.exited.then(() => {
      watchdog.kill("SIGKILL");
      withdraw();
    });
    return program;
  }

  get pid(): number {
    return this.#child.pid as number;
  }

  get alive(): boolean {
    return this.#alive;
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  stop(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.signal(signal);
    return this.exited;
  }

  /** Waits until `probe` gives true. A failure quotes the end of the log. */
  async until(what: string, probe: () => Promise<boolean>, seconds = 180): Promise<void> {
    const name = basename(this.log, ".log");
    try {
      await eventually(
        async () => {
          if (!this.alive) throw new Hopeless();
          if (!(await probe())) throw new Error(`not ${what}`);
        },
        { seconds },
      );
    } catch (cause) {
      const fault = this.alive ? `is not ${what} after ${seconds} s` : `ended before it was ${what}`;
      const tail = readFileSync(this.log, "utf8").slice(-2000);
      throw new Error(`${name} ${fault}. The end of ${this.log}:\n${tail}`, { cause });
    }
  }
}

export async function answersOk(url: string): Promise<boolean> {
  try {
    const reply = await fetch(url, { signal: AbortSignal.timeout(3000) });
    await reply.arrayBuffer();
    return reply.ok;
  } catch {
    return false;
  }
}
