// The steps of a release that need neither a container tool nor a registry.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../dev/package-root.ts";
import { installTools } from "../../dev/machine/tools.ts";
import lockfile from "../../package-lock.json" with { type: "json" };
import { helm } from "../../scripts/generate/helm.ts";

const { version } = lockfile;
const OUT = mkdtempSync(join(tmpdir(), "upbeat-release-"));
const PATH = `${await installTools(["kubernetes-helm"])}:${process.env.PATH}`;
afterAll(() => rmSync(OUT, { recursive: true }));

const step = (name: string, args: string[] = [], REGISTRY = "registry.test/team") =>
  promisify(execFile)(join(PACKAGE_ROOT, "scripts/release", name), args, { env: { PATH, OUT, REGISTRY } });

test("only the package's own version can be tagged", async () => {
  await step("version.sh", [`v${version}`]);
  await expect(step("version.sh", [`v${version}1`])).rejects.toThrow(`tag v${version},`);
});

test("the packed chart names the image of its own release", async () => {
  await expect(step("chart.sh", [], "")).rejects.toThrow("Set REGISTRY");
  await step("chart.sh");
  const chart = join(OUT, `upbeat-${version}.tgz`);
  expect(await helm(["template", chart, "--kube-version=1.34.0"])).toContain(
    `image: "registry.test/team/upbeat:${version}"`,
  );
});

test("the image leaves out only libraries that it can do without", () => {
  const optional = Object.entries(lockfile.packages)
    .filter(([, entry]) => "optional" in entry && !("dev" in entry))
    .map(([path]) => path);
  // The Kafka client has a checksum in WebAssembly too, and the other is for Cloudflare's runtime.
  expect(optional.filter((path) => !/\/(@node-rs\/crc32.*|pg-cloudflare)$/.test(path))).toEqual([]);
});
