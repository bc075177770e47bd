// What Linux's /proc says about a process.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const TICKS_PER_SECOND = 100;

export function cpuSeconds(pids: readonly number[]): number {
  return sum(pids, (pid) => {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The name, in parentheses, may hold spaces. User and system time are the 12th and 13th fields after it.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
  });
}

/** `VmHWM` gives the peak so far. */
export function residentMiB(pids: readonly number[], field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  const line = new RegExp(`^${field}:\\s*(\\d+)`, "m");
  return sum(pids, (pid) => Number(line.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024);
}

/** The inode of each open socket. */
export function socketsOf(pid: number): string[] {
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return /^socket:\[(\d+)\]$/.exec(readlinkSync(`/proc/${pid}/fd/${fd}`))?.[1] ?? [];
    } catch {
      // It closed since the listing.
      return [];
    }
  });
}

/**
 * Tells, by its client's port, whether the process made a connection to this port of the machine. The kernel's
 * table is slow to read, so one reading serves every connection in it, also those that wait to be accepted.
 */
export function connectionsOf(pid: number, serverPort: number): (clientPort: number) => boolean {
  const server = serverPort.toString(16).toUpperCase().padStart(4, "0");
  const established = new RegExp(`:(\\w{4}) \\w+:${server} 01(?: +\\S+){5} +(\\d+)`, "g");
  let owned = new Map<number, boolean>();
  return (clientPort) => {
    if (!owned.has(clientPort)) {
      const rows = [...readFileSync(`/proc/${pid}/net/tcp`, "utf8").matchAll(established)];
      const sockets = new Set(socketsOf(pid));
      owned = new Map(rows.map(([, port = "", inode = ""]) => [parseInt(port, 16), sockets.has(inode)]));
    }
    return owned.get(clientPort) ?? false;
  };
}

/** How many connections the processes have open to any of these ports. */
export function connectionsTo(pids: readonly number[], ports: readonly number[]): number {
  return sum(pids, (pid) => {
    const sockets = new Set(socketsOf(pid));
    const rows = readFileSync(`/proc/${pid}/net/tcp`, "utf8").matchAll(/:(\w{4}) 01(?: +\S+){5} +(\d+)/g);
    return [...rows].filter(
      ([, port = "", inode = ""]) => ports.includes(parseInt(port, 16)) && sockets.has(inode),
    ).length;
  });
}

function sum(pids: readonly number[], measure: (pid: number) => number): number {
  return pids.reduce((total, pid) => total + measure(pid), 0);
}
