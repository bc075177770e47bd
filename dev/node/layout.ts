// Paths and addresses inside the sandbox. None of them means anything outside it.
import { readFileSync } from "node:fs";

/** The sandbox's own folder, which goes with it. */
export const STATE = "/mnt";
/** A copy of this clone, and the sources of the last release. */
export const CHECKOUT = `${STATE}/checkout`;
export const RELEASE = `${STATE}/release`;
/** With an offline npm's settings. */
export const HOME = `${STATE}/home`;
/** What a command writes here is handed out when it ends. */
export const RESULT = `${STATE}/result`;

export const NODE_ADDRESS = "10.0.0.1";
export const POD_RANGE = "10.244.0.0/24";

/** Whether our root is a plain user to the machine, with the sandbox's folder in place. */
export function isInSandbox(): boolean {
  const isMapped = /^ *0 +[1-9]/.test(readFileSync("/proc/self/uid_map", "utf8"));
  return isMapped && process.cwd() === CHECKOUT;
}

export function requireSandbox(): void {
  if (!isInSandbox()) throw new Error("This starts a kubelet, so it runs only through: npm run test:node");
}
