import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { pathOf, SERVICE_ACCOUNTS } from "../../src/kube/resources.ts";
import { AdminClient } from "./admin.ts";
import { AUDIT_POLICY, AuditReader, type AuditEntry } from "./audit.ts";
import { onExit } from "../machine/cleanup.ts";
import {
  API_SERVER_ADDRESS,
  apiServerFlags,
  controllerFlags,
  etcdFlags,
  type ControllerOptions,
  type Ports,
} from "./control-plane.ts";
import { issueCertificate, type KeyPair } from "./pki.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { Program, type Environment, type Flags } from "../machine/program.ts";
import { installTools } from "../machine/tools.ts";

const UNCAUGHT_ERROR = 1;

export type Certificates = Record<"ca" | "apiserver" | "front-proxy-ca" | "front-proxy-client", KeyPair>;

/** A real control plane on loopback. It has no nodes, so pods stay Pending. */
export class Cluster extends AdminClient {
  /** Holds every log, key and kubeconfig, and is removed at the end unless `keepLogs` was called. */
  readonly folder: string;
  /** The folder of kubectl and the other programs. */
  readonly tools: string;
  readonly ports: Ports;
  /** Each is also in the folder as NAME.crt and NAME.key; kube-apiserver notices when those change. */
  readonly certificates: Certificates;
  /** The admin's. */
  readonly kubeconfig: string;
  readonly #programs = new Set<Program>();
  readonly #closers: (() => unknown)[] = [];
  #apiServer: Program | undefined;
  #keepLogs = false;
  #featureGates: string[] = [];
  #apiServerChanges: Flags = {};

  private constructor(tools: string, ports: Ports, certificates: Certificates) {
    const token = randomUUID();
    super(`https://${LOOPBACK}:${ports.apiServer}`, certificates.ca.cert, token);
    this.tools = tools;
    this.ports = ports;
    this.certificates = certificates;
    this.folder = mkdtempSync(join(tmpdir(), "upbeat-"));
    for (const [name, pair] of Object.entries(certificates)) this.writeKeyPair(name, pair);
    this.write("tokens.csv", `${token},admin,admin,system:masters\n`);
    this.write("audit-policy.json", AUDIT_POLICY);
    this.kubeconfig = this.writeKubeconfig("admin", token);
  }

  /** Starts etcd and kube-apiserver. The controllers start apart, so that CRDs can come first. */
  static async start(featureGates: readonly string[] = [], apiServer: Flags = {}): Promise<Cluster> {
    const ports = { apiServer: await freePort(), etcd: await freePort(), etcdPeer: await freePort() };
    const [ca, proxyCa] = [await issueCertificate("cluster-ca"), await issueCertificate("front-proxy-ca")];
    const cluster = new Cluster(await installTools(), ports, {
      ca,
      apiserver: await issueCertificate("kube-apiserver", { signer: ca, hosts: [API_SERVER_ADDRESS] }),
      "front-proxy-ca": proxyCa,
      "front-proxy-client": await issueCertificate("front-proxy-client", { signer: proxyCa }),
    });
    cluster.#featureGates = featureGates.map((gate) => `--feature-gates=${gate}=true`);
    cluster.#apiServerChanges = apiServer;
    cluster.onStop(
      onExit((code) => {
        if (code === UNCAUGHT_ERROR) cluster.#nameLogs();
        cluster.#removeFiles();
      }),
    );
    await cluster.orStop(async () => {
      cluster.launch("etcd", join(cluster.tools, "etcd"), etcdFlags(cluster.folder, ports));
      await cluster.startApiServer();
    });
    return cluster;
  }

  /** Runs a step of the set-up. If it fails, everything is stopped and the logs are kept. */
  async orStop<T>(step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      this.#nameLogs();
      await this.stop();
      throw error;
    }
  }

  async startApiServer(): Promise<void> {
    const flags = [...apiServerFlags(this.folder, this.ports, this.#apiServerChanges), ...this.#featureGates];
    this.#apiServer = this.launch("kube-apiserver", join(this.tools, "kube-apiserver"), flags);
    await this.#apiServer.until("ready", async () => (await this.send("GET", "/readyz")).status === 200);
  }

  async stopApiServer(): Promise<void> {
    await this.#apiServer?.stop();
  }

  async restartApiServer(): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer();
  }

  startControllers(options: ControllerOptions = {}): Program {
    const name = "kube-controller-manager";
    return this.launch(name, join(this.tools, name), [
      ...controllerFlags(this.kubeconfig, options),
      ...this.#featureGates,
    ]);
  }

  /** Drops etcd's history. After a restart of kube-apiserver, a watch from an older version gets 410. */
  async compact(): Promise<void> {
    const etcdctl = (...args: string[]): Promise<{ stdout: string }> =>
      promisify(execFile)(join(this.tools, "etcdctl"), [
        `--endpoints=${LOOPBACK}:${this.ports.etcd}`,
        ...args,
      ]);
    const { stdout } = await etcdctl("put", "/compacted", "", "--write-out=json");
    await etcdctl(
      "compact",
      String((JSON.parse(stdout) as { header: { revision: number } }).header.revision),
    );
  }

  /** Starts a program that logs to NAME.log and stops with the cluster. */
  launch(name: string, command: string, args: readonly string[], env?: Environment): Program {
    const program = Program.start(command, args, this.file(`${name}.log`), env);
    this.#programs.add(program);
    return program;
  }

  /** Rejects on a non-zero exit. `input` is text, one manifest or a list of manifests. */
  kubectl(args: readonly string[], input: string | object = ""): Promise<{ stdout: string; stderr: string }> {
    const run = promisify(execFile)(
      join(this.tools, "kubectl"),
      ["--kubeconfig", this.kubeconfig, "--cache-dir", this.file("kubectl-cache"), ...args],
      { maxBuffer: Infinity },
    );
    const manifest = Array.isArray(input) ? { apiVersion: "v1", kind: "List", items: input } : input;
    run.child.stdin?.on("error", () => undefined);
    run.child.stdin?.end(typeof manifest === "string" ? manifest : JSON.stringify(manifest));
    return run;
  }

  /** A server-side apply of YAML text or manifests. CRDs among them are served when it returns. */
  async apply(manifests: string | object): Promise<void> {
    await this.applyWith(["-f", "-"], manifests);
  }

  /** The same for any source that kubectl takes, such as `["-k", folder]`. */
  async applyWith(source: readonly string[], input?: string | object): Promise<void> {
    const apply = ["apply", "--server-side", "--force-conflicts", "-o", "name", ...source];
    const { stdout } = await this.kubectl(apply, input);
    const crds = stdout.split("\n").filter((name) => name.startsWith("customresourcedefinition"));
    if (crds.length > 0)
      await this.kubectl(["wait", "--for=condition=Established", "--timeout=120s", ...crds]);
  }

  async token(namespace: string, serviceAccount: string): Promise<string> {
    const path = `${pathOf(SERVICE_ACCOUNTS, namespace, serviceAccount)}/token`;
    const request = { spec: { expirationSeconds: 7 * 86_400 } };
    return (await this.api<{ status: { token: string } }>("POST", path, request)).status.token;
  }

  /** `port` may be that of a proxy before kube-apiserver. */
  writeKubeconfig(name: string, token: string, port = this.ports.apiServer): string {
    const cluster = { server: `https://${LOOPBACK}:${port}`, "certificate-authority": this.file("ca.crt") };
    return this.write(`${name}.kubeconfig`, {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "local", cluster }],
      users: [{ name, user: { token } }],
      contexts: [{ name: "local", context: { cluster: "local", user: name } }],
      "current-context": "local",
    });
  }

  writeKeyPair(name: string, { cert, key }: KeyPair): { certFile: string; keyFile: string } {
    return { certFile: this.write(`${name}.crt`, cert), keyFile: this.write(`${name}.key`, key) };
  }

  /** Writes text, or anything else as JSON, into the cluster's folder. Gives the path. */
  write(name: string, content: string | object): string {
    writeFileSync(this.file(name), typeof content === "string" ? content : JSON.stringify(content));
    return this.file(name);
  }

  file(name: string): string {
    return join(this.folder, name);
  }

  /** Finished requests that arrived at or after a `Date.now()`; see `AUDIT_POLICY` for which are recorded. */
  async audit(since = 0): Promise<AuditEntry[]> {
    const entries = [];
    for await (const entry of new AuditReader(this.file("audit.log")).next()) {
      if (entry.start >= since) entries.push(entry);
    }
    return entries;
  }

  /** Follows the audit log from now on. */
  followAudit(): AuditReader {
    return new AuditReader(this.file("audit.log"), statSync(this.file("audit.log")).size);
  }

  keepLogs(): string {
    this.#keepLogs = true;
    return this.folder;
  }

  onStop(close: () => unknown): void {
    this.#closers.push(close);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#programs].map((program) => program.stop()));
    await Promise.all([this.close(), ...this.#closers.splice(0).map((close) => close())]);
    this.#removeFiles();
  }

  #nameLogs(): void {
    console.error(`The cluster's logs are in ${this.keepLogs()}`);
  }

  #removeFiles(): void {
    const doomed = this.#keepLogs ? ["etcd", "prometheus", "kubectl-cache"] : ["."];
    for (const name of doomed) rmSync(this.file(name), { recursive: true, force: true, maxRetries: 5 });
  }
}
