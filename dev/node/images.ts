// Builds images with buildah and hands them to containerd. Nothing is pulled.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { machine } from "node:os";
import { promisify } from "node:util";
import { eventually } from "../machine/wait.ts";
import { HOME, requireSandbox } from "./layout.ts";
import { PAUSE_IMAGE } from "./settings.ts";
import { installNodeTools } from "./tools.ts";

/** busybox alone, for workloads and Jobs. */
export const SHELL_IMAGE = "localhost/shell:1";
const BASE_IMAGE = "localhost/node:24";
const WORK = "/var/tmp/images";
const POLICY = `--signature-policy=${WORK}/policy.json`;
const GLIBC = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libresolv.so.2"];

async function run(program: string, ...args: string[]): Promise<string> {
  const env = {
    ...process.env,
    CONTAINERS_STORAGE_CONF: `${WORK}/storage.conf`,
    BUILDAH_ISOLATION: "chroot",
  };
  return (await promisify(execFile)(program, args, { env, maxBuffer: Infinity })).stdout.trim();
}

export function ctr(...args: string[]): Promise<string> {
  return run("ctr", "--namespace=k8s.io", ...args);
}

/** The pause and shell images, and a stand-in for the Dockerfile's base: busybox, this machine's glibc and Node. */
export async function buildBaseImages(): Promise<void> {
  requireSandbox();
  const { debian, nodejs } = await installNodeTools();
  const root = `${WORK}/root`;
  const libraries = `/lib/${machine()}-linux-gnu`;
  for (const folder of ["/bin", "/usr/bin", "/usr/local/bin", "/etc", "/root", "/tmp", libraries])
    await mkdir(root + folder, { recursive: true });
  const storage =
    '[storage]\ndriver = "overlay"\ngraphroot = "/var/lib/containers"\nrunroot = "/run/containers"\n';
  await writeFile(`${WORK}/storage.conf`, storage);
  await writeFile(`${WORK}/policy.json`, JSON.stringify({ default: [{ type: "insecureAcceptAnything" }] }));

  await run(
    "cp",
    `${debian}/${existsSync(`${debian}/bin/busybox`) ? "bin" : "usr/bin"}/busybox`,
    `${root}/bin`,
  );
  for (const name of (await run(`${root}/bin/busybox`, "--list")).split("\n"))
    if (name !== "busybox") await symlink("busybox", `${root}/bin/${name}`);
  await symlink("/bin/busybox", `${root}/usr/bin/env`);
  await writeFile(`${root}/etc/passwd`, "root:x:0:0::/root:/bin/sh\n");
  await writeFile(`${root}/etc/group`, "root:x:0:\n");
  await commit(PAUSE_IMAGE, root, '--entrypoint=["sleep","2147483647"]', "--user=65535");
  await commit(SHELL_IMAGE, root);

  const loader = /^\s*(\/\S+)/m.exec(await run("ldd", "/bin/sh"))?.[1] ?? "";
  await run("cp", "--dereference", "--parents", loader, ...GLIBC.map((file) => `${libraries}/${file}`), root);
  await run("cp", "-dR", `${nodejs}/lib`, `${root}/usr/local`);
  await run(
    "cp",
    "-d",
    ...["node", "npm", "npx"].map((name) => `${nodejs}/bin/${name}`),
    `${root}/usr/local/bin`,
  );
  await commit(BASE_IMAGE, root);
}

/** Builds a project's Dockerfile as it is, and loads it under a name such as `upbeat:0.1.0`. */
export async function buildImage(project: string, name: string): Promise<void> {
  const full = `docker.io/library/${name}`;
  const flags = ["--pull-never", `--build-arg=BASE=${BASE_IMAGE}`, `--volume=${HOME}:/root`, `--tag=${full}`];
  await run("buildah", "build", POLICY, ...flags, project);
  for (const image of [PAUSE_IMAGE, SHELL_IMAGE, full]) await load(image);
}

async function commit(name: string, root: string, ...settings: string[]): Promise<void> {
  const container = await run("buildah", "from", POLICY, "scratch");
  await run("buildah", "add", "--quiet", container, root, "/");
  await run("buildah", "config", "--env=PATH=/usr/local/bin:/usr/bin:/bin", ...settings, container);
  await run("buildah", "commit", "--quiet", "--rm", POLICY, container, name);
}

async function load(name: string): Promise<void> {
  // containerd may still be starting.
  const loaded = await eventually(() => ctr("images", "list", "--quiet"), { seconds: 180 });
  if (loaded.split("\n").includes(name)) return;
  const folder = await mkdtemp(`${WORK}/archive-`);
  await run("buildah", "push", "--quiet", POLICY, name, `docker-archive:${folder}/image.tar:${name}`);
  await ctr("images", "import", `${folder}/image.tar`);
  await rm(folder, { recursive: true });
}
