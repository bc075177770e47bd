import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onExit } from "../machine/cleanup.ts";
import { SERVICE_RANGE } from "../cluster/control-plane.ts";
import { isolate } from "../machine/isolation.ts";

/** Moves to a network of its own that holds the Services' addresses. Gives a file that stands in for /etc/hosts. */
export function enterServiceNetwork(): string {
  isolate();
  const folder = mkdtempSync(join(tmpdir(), "upbeat-hosts-"));
  onExit(() => rmSync(folder, { recursive: true, force: true }));
  const hosts = join(folder, "hosts");
  writeFileSync(hosts, "127.0.0.1 localhost\n");
  execFileSync("mount", ["--bind", hosts, "/etc/hosts"]);
  execFileSync("ip", ["address", "add", SERVICE_RANGE, "dev", "lo"]);
  return hosts;
}
