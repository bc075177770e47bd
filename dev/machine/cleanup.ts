import { constants } from "node:os";

const tasks = new Set<(code: number) => void>();
let listening = false;

/** Runs `task` when this process ends, also by Ctrl-C; the latest task runs first. Gives a way to withdraw it. */
export function onExit(task: (code: number) => void): () => void {
  if (!listening) {
    listening = true;
    process.on("exit", (code) => [...tasks].reverse().forEach((pending) => pending(code)));
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => process.exit(128 + constants.signals[signal]));
    }
  }
  tasks.add(task);
  return () => void tasks.delete(task);
}
