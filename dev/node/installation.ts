import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Cluster } from "../cluster/cluster.ts";
import { eventually } from "../machine/wait.ts";
import { ctr } from "./images.ts";
import { helm } from "../../scripts/generate/helm.ts";
import type { KubeObject } from "../../src/model/object.ts";

/** Long enough for a machine that is busy with other work. */
export const PATIENT = { seconds: 240, everyMs: 500 };
export const HOME = "/api/v1/namespaces/upbeat";

export interface Pod extends KubeObject {
  spec: { containers: [{ image: string }] };
  status: {
    phase: string;
    podIP: string;
    containerStatuses?: [{ ready: boolean; restartCount: number; containerID: string }];
  };
}

export const isReady = ({ status }: Pod): boolean => status.containerStatuses?.[0].ready === true;

/** upbeat as the Helm release `upbeat` in the namespace `upbeat`. */
export class Installation {
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  helm(command: string, ...args: string[]): Promise<string> {
    return helm([command, "upbeat", ...args, "--namespace=upbeat"], { KUBECONFIG: this.#cluster.kubeconfig });
  }

  async kubectl(...args: string[]): Promise<string> {
    return (await this.#cluster.kubectl(["--namespace=upbeat", ...args])).stdout;
  }

  /** The `upbeat` command, as on a user's machine. */
  async command(...args: string[]): Promise<string> {
    const env = { ...process.env, KUBECONFIG: this.#cluster.kubeconfig };
    return (
      await promisify(execFile)(process.execPath, ["--import=tsx", "src/cli/main.ts", ...args], { env })
    ).stdout;
  }

  pods(): Promise<Pod[]> {
    return this.#cluster.list<Pod>(`${HOME}/pods?labelSelector=app.kubernetes.io/name%3Dupbeat`);
  }

  /** Waits until just two pods are left, both ready and none of them in `old`, and one leads. */
  settled(old: Pod[] = []): Promise<{ pods: Pod[]; leader: Pod; follower: Pod }> {
    return eventually(async () => {
      const pods = await this.pods();
      const isNew = (pod: Pod): boolean => !old.some(({ metadata }) => metadata.uid === pod.metadata.uid);
      const fit = pods.map((pod) => isReady(pod) && isNew(pod) && !pod.metadata.deletionTimestamp);
      assert.deepEqual(fit, [true, true], `not just two new and ready pods: ${JSON.stringify(fit)}`);
      const { spec } = await this.#cluster.api<{ spec: { holderIdentity: string } }>(
        "GET",
        "/apis/coordination.k8s.io/v1/namespaces/upbeat/leases/upbeat",
      );
      const leader = pods.find(({ metadata }) => spec.holderIdentity.startsWith(`${metadata.name}_`));
      const follower = pods.find((pod) => pod !== leader);
      assert(leader && follower, `no pod is ${spec.holderIdentity}, who holds the Lease`);
      return { pods, leader, follower };
    }, PATIENT);
  }

  /** The names of the pods to which the Service sends reads. */
  async endpoints(): Promise<string[]> {
    const slices = await this.#cluster.list<{
      endpoints: { conditions: { ready: boolean }; targetRef: { name: string } }[] | null;
    }>("/apis/discovery.k8s.io/v1/namespaces/upbeat/endpointslices");
    const all = slices.flatMap(({ endpoints }) => endpoints ?? []);
    return all.filter(({ conditions }) => conditions.ready).map(({ targetRef }) => targetRef.name);
  }

  async signal({ status }: Pod, signal: NodeJS.Signals): Promise<void> {
    const container = status.containerStatuses?.[0].containerID.replace("containerd://", "") ?? "";
    await ctr("tasks", "kill", `--signal=${signal}`, container);
  }

  /** Runs a module in a pod, in the image's own folder, and gives the JSON that it prints. */
  async evaluate(pod: Pod, code: string): Promise<unknown> {
    return JSON.parse(
      await this.kubectl("exec", pod.metadata.name, "--", "node", "--input-type=module", "-e", code),
    );
  }

  /** For a failed test. The pods and their logs go with the sandbox. */
  async describe(): Promise<string> {
    const asks = [
      ["get", "pods,jobs,hpa", "-A"],
      ["get", "events", "--field-selector=type=Warning", "-A"],
      ["logs", "--selector=app.kubernetes.io/name", "--prefix", "--tail=30"],
    ];
    return (await Promise.all(asks.map((args) => this.kubectl(...args).catch(String)))).join("\n");
  }
}
