import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { parseAllDocuments } from "yaml";
import { workload, type Manifest } from "../cluster/manifests.ts";

interface Trigger {
  type: string;
  metadata?: Record<string, string>;
  authenticationRef?: object;
}

interface ScaledObject extends Manifest {
  metadata: Manifest["metadata"] & { labels?: object; annotations?: object };
  spec: { scaleTargetRef?: { name?: string; kind?: string }; triggers?: Trigger[] };
}

/** A user's ScaledObject, made fit to run where none of its sources or credentials exist. */
export interface Fixture {
  label: string;
  name: string;
  /** The ScaledObject comes last. */
  manifests: Manifest[];
}

// An external scaler names its own metrics, so its HPA cannot be known without it.
const COMPARABLE = ["prometheus", "loki", "metrics-api", "kubernetes-workload", "cron", "cpu", "memory"];
const ADDRESS_KEYS = ["serverAddress", "url"];
const OUTWARD_KEYS =
  /^(authModes?|aws|cloud|azure|oauth|aggregateFromKubeServiceEndpoints|aggregationType)|FromEnv$/;

export function readFixtures(
  paths: readonly string[],
  sourceUrl: string,
): { fixtures: Fixture[]; skipped: string[] } {
  const fixtures: Fixture[] = [];
  const skipped: string[] = [];
  for (const file of paths.flatMap(yamlFiles)) {
    for (const document of parseAllDocuments(readFileSync(file, "utf8"))) {
      if (document.errors.length > 0) {
        skipped.push(`${basename(file)}: not YAML`);
        continue;
      }
      for (const object of scaledObjectsIn(document.toJS())) {
        const label = `${basename(file)} ${object.metadata.name}`;
        const { triggers = [], scaleTargetRef: { kind = "Deployment", name } = {} } = object.spec;
        const other = triggers.find(({ type }) => !COMPARABLE.includes(type));
        if (other) skipped.push(`${label}: a trigger of type ${other.type}`);
        else if (!name || (kind !== "Deployment" && kind !== "StatefulSet"))
          skipped.push(`${label}: its target`);
        else {
          const manifests = [podless(kind, name), localized(object, sourceUrl)];
          fixtures.push({ label, name: object.metadata.name, manifests });
        }
      }
    }
  }
  return { fixtures, skipped };
}

function yamlFiles(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" });
  return names.filter((name) => /\.ya?ml$/.test(name)).map((name) => join(path, name));
}

function scaledObjectsIn(document: unknown): ScaledObject[] {
  const { kind, items, metadata, spec } = (document ?? {}) as Partial<ScaledObject> & { items?: unknown[] };
  if (Array.isArray(items)) return items.flatMap(scaledObjectsIn);
  return kind === "ScaledObject" && metadata && spec ? [document as ScaledObject] : [];
}

/** A paused Deployment makes no pods, however far it is scaled. */
function podless(kind: "Deployment" | "StatefulSet", name: string): Manifest {
  const manifest = workload(kind, name, 1);
  return {
    ...manifest,
    spec: { ...(manifest.spec as object), ...(kind === "Deployment" && { paused: true }) },
  };
}

/** Addresses become the local source's, and credentials go. Neither has a part in the HPA. */
function localized({ apiVersion, kind, metadata, spec }: ScaledObject, sourceUrl: string): Manifest {
  const { name, labels, annotations } = metadata;
  const triggers = spec.triggers?.map((trigger) => {
    const entries = Object.entries(trigger.metadata ?? {})
      .filter(([key]) => !OUTWARD_KEYS.test(key))
      .map(([key, value]) => [key, ADDRESS_KEYS.includes(key) ? sourceUrl : value] as const);
    return { ...trigger, authenticationRef: undefined, metadata: Object.fromEntries(entries) };
  });
  const kept = { name, labels, annotations };
  return { apiVersion, kind, metadata: kept, spec: { ...spec, triggers } };
}
