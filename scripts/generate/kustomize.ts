// Renders the chart as kustomizations. A template's path says where its objects go:
// core/service.yaml stays as it is, and components/pods.yaml becomes the component components/pods/.
import { posix } from "node:path";
import { KEDA_CRDS } from "./chart.ts";
import { GENERATED, kustomization, yamlFile, type Files } from "./files.ts";
import { renderChart } from "./helm.ts";

/** Each folder here holds nothing but what this file writes. */
export const KUSTOMIZE_FOLDERS = ["core", "crds", "apiservice", "components"];

export const EVERY_COMPONENT = {
  rbac: { pods: true, endpointSlices: true, serviceAccountTokens: true, forwarding: true },
  networkPolicy: { enabled: true },
  monitoring: { serviceMonitor: true, alerts: true, dashboard: true },
};

const NAMESPACE = {
  apiVersion: "v1",
  kind: "Namespace",
  metadata: {
    name: "upbeat",
    labels: { "app.kubernetes.io/name": "upbeat", "pod-security.kubernetes.io/enforce": "restricted" },
  },
};

/** Each starts with the path of its template. */
function documentsOf(rendered: string): string[] {
  return rendered.split(/^---\n# Source: upbeat\/templates\//m).slice(1);
}

export async function kustomizeFiles(): Promise<Files> {
  const files: Files = new Map([["core/namespace.yaml", yamlFile(NAMESPACE)]]);
  // KEDA's CRDs are off, because crds/ points at the chart's own files.
  const rendered = await renderChart({ ...EVERY_COMPONENT, crds: { install: false } });
  // The adapter's values also change the Deployment, which a component leaves to an overlay.
  const adapter = documentsOf(await renderChart({ adapter: { enabled: true } })).filter((document) =>
    document.startsWith("components/adapter.yaml"),
  );
  for (const document of [...documentsOf(rendered), ...adapter]) {
    const [template = "", ...lines] = document.replace(GENERATED, "").trim().split("\n");
    const path = template.replace(/^components\/(.+)\.yaml$/, "components/$1/$1.yaml");
    files.set(path, `${files.get(path)?.concat("---\n") ?? GENERATED}${lines.join("\n")}\n`);
  }

  const paths = [...files.keys()].sort();
  for (const folder of new Set(paths.map((path) => posix.dirname(path)))) {
    const names = paths.filter((path) => posix.dirname(path) === folder).map((path) => posix.basename(path));
    const kind = folder.startsWith("components/") ? "Component" : "Kustomization";
    files.set(`${folder}/kustomization.yaml`, kustomization(names, kind));
  }
  files.set("crds/kustomization.yaml", kustomization([`../${KEDA_CRDS}`]));
  return files.set("kustomization.yaml", kustomization(["crds", "core", "apiservice"]));
}
