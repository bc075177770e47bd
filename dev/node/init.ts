// The sandbox's first program. It makes the private mounts and a network with no way out, then runs Node's arguments.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { machine, networkInterfaces } from "node:os";
import { hierarchies } from "./cgroups.ts";
import { isInSandbox, NODE_ADDRESS, STATE } from "./layout.ts";
import { installNodeTools } from "./tools.ts";

if (!isInSandbox() || process.ppid !== 1 || Object.keys(networkInterfaces()).length > 0)
  throw new Error("This changes mounts and routes, so it runs only as the first program of a new sandbox.");

const tools = await installNodeTools();
const libraries = `${tools.debian}/usr/lib/${machine()}-linux-gnu`;
const folders = [tools.nodejs, tools.controlPlane, tools.kubelet, tools.helm, `${tools.debian}/usr`, "/run"];
process.env.PATH = [
  ...folders.map((folder) => `${folder}/bin`),
  `${tools.debian}/usr/sbin`,
  process.env.PATH,
].join(":");
process.env.XTABLES_LIBDIR = `${libraries}/xtables`;

function run(line: string): void {
  const [program = "", ...args] = line.split(" ");
  execFileSync(program, args, { stdio: "inherit" });
}

function mountKernel(): void {
  run("mount -t sysfs -o ro sysfs /sys");
  run("mount -t tmpfs tmpfs /sys/fs/cgroup");
  for (const { controllers, mountPoint } of hierarchies()) {
    mkdirSync(mountPoint);
    const options = controllers.replace(/^name=/, "none,name=");
    run(
      options ? `mount -t cgroup -o ${options} cgroup ${mountPoint}` : `mount -t cgroup2 none ${mountPoint}`,
    );
  }
  // Only net/ stays writable, since it belongs to our own network namespace.
  run("mount --bind /proc/sys/net /proc/sys/net");
  run("mount --rbind /proc/sys /proc/sys");
  run("mount -o remount,bind,ro /proc/sys");
}

function coverFolders(): void {
  run("mount -t tmpfs tmpfs /run");
  for (const folder of ["/tmp", "/var/lib", "/var/log", "/var/tmp", "/var/cache"]) {
    mkdirSync(STATE + folder, { recursive: true });
    run(`mount --bind ${STATE}${folder} ${folder}`);
  }
  // The kubelet needs this. It spreads mounts only among our own, which are already cut off from the machine's.
  run("mount --make-rshared /");
  // buildah drops LD_LIBRARY_PATH in a RUN step.
  run(`ldconfig -X -C /run/ld.so.cache ${libraries}`);
  run("mount --bind /run/ld.so.cache /etc/ld.so.cache");
  mkdirSync("/run/bin");
  for (const name of ["iptables", "ip6tables"].flatMap((name) => [name, `${name}-save`, `${name}-restore`]))
    symlinkSync(`${tools.debian}/usr/sbin/xtables-nft-multi`, `/run/bin/${name}`);
}

function makeNetwork(): void {
  run("ip link set lo up");
  run("ip link add node0 type bridge");
  run(`ip address add ${NODE_ADDRESS}/24 dev node0`);
  run("ip link set node0 up");
  // It leads nowhere, but the addresses of Services need a route.
  run("ip route add default dev node0");
  writeFileSync("/proc/sys/net/ipv4/ip_forward", "1");
}

/** The sandbox cannot load a module, and a kubelet that lacks one would only fail to get ready. */
function tryKernel(): void {
  for (const folder of ["lower", "upper", "work"]) mkdirSync(`/var/tmp/${folder}`);
  const trials = {
    "overlayfs in a user namespace, on the file system of TMPDIR": [
      "mount -t overlay -o lowerdir=/var/tmp/lower,upperdir=/var/tmp/upper,workdir=/var/tmp/work overlay /var/tmp/lower",
      "umount /var/tmp/lower",
    ],
    veth: ["ip link add trial0 type veth peer name trial1", "ip link delete trial0"],
    "nftables with NAT and the iptables matches": [
      "iptables -t nat -N TRIAL",
      "iptables -t nat -A TRIAL -m comment --comment trial -m statistic --mode random --probability 0.5 -j MASQUERADE",
    ],
  };
  for (const [feature, lines] of Object.entries(trials)) {
    try {
      lines.forEach(run);
    } catch (cause) {
      throw new Error(`The kernel lacks ${feature}. Load its modules, and try again.`, { cause });
    }
  }
}

mountKernel();
coverFolders();
makeNetwork();
tryKernel();
process.exit(spawnSync(process.execPath, process.argv.slice(2), { stdio: "inherit" }).status ?? 1);
