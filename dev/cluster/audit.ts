import { createReadStream } from "node:fs";

const HPA_USER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";

/** Records every read of a metric, each step of an HPA, and every call from outside the control plane and its admin. */
export const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived", "ResponseStarted"],
  rules: [
    {
      level: "Metadata",
      resources: [{ group: "external.metrics.k8s.io" }, { group: "custom.metrics.k8s.io" }],
    },
    {
      level: "Metadata",
      verbs: ["update"],
      resources: [{ group: "apps", resources: ["deployments/scale"] }],
      users: [HPA_USER],
    },
    { level: "None", userGroups: ["system:masters", "system:serviceaccounts:kube-system"] },
    { level: "Metadata" },
  ],
};

export interface AuditEntry {
  user: string;
  verb: string;
  uri: string;
  apiGroup?: string;
  resource?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  status: number;
  /** When the request arrived, comparable with `Date.now()`. */
  start: number;
  ms: number;
}

interface AuditEvent {
  user: { username?: string };
  verb: string;
  requestURI: string;
  objectRef?: Pick<AuditEntry, "apiGroup" | "resource" | "subresource" | "namespace" | "name">;
  responseStatus?: { code: number };
  requestReceivedTimestamp: string;
  stageTimestamp: string;
}

const WRITE_VERBS = new Set(["create", "update", "patch", "delete", "deletecollection"]);

/** Access and token reviews are posted, but store nothing. */
export function isWrite({ verb, resource }: AuditEntry): boolean {
  return WRITE_VERBS.has(verb) && !resource?.endsWith("reviews");
}

/** Follows kube-apiserver's audit log. Each pass reads only what was written since the last. */
export class AuditReader {
  readonly #file: string;
  #offset: number;

  constructor(file: string, offset = 0) {
    this.#file = file;
    this.#offset = offset;
  }

  async *next(): AsyncIterable<AuditEntry> {
    let unfinished = "";
    for await (const chunk of createReadStream(this.#file, { start: this.#offset, encoding: "utf8" })) {
      const lines = (unfinished + (chunk as string)).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        this.#offset += Buffer.byteLength(line) + 1;
        yield toEntry(JSON.parse(line) as AuditEvent);
      }
    }
  }
}

function toEntry(event: AuditEvent): AuditEntry {
  const start = preciseMs(event.requestReceivedTimestamp);
  return {
    ...event.objectRef,
    user: event.user.username ?? "",
    verb: event.verb,
    uri: event.requestURI,
    status: event.responseStatus?.code ?? 0,
    start,
    ms: preciseMs(event.stageTimestamp) - start,
  };
}

/** The stamps have microseconds, which `Date` drops. */
function preciseMs(stamp: string): number {
  return Date.parse(`${stamp.slice(0, 19)}Z`) + Number(stamp.slice(19, -1)) * 1000;
}
