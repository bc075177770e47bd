import { expect, test } from "vitest";
import { protectionFindings } from "../../../src/cli/status/protection.ts";

test("without Helm's stored manifest, only a keep that Helm wrote counts", () => {
  const crd = {
    object: "crd/x",
    release: { namespace: "keda", name: "keda" },
    argoKeep: true,
    fluxKeep: true,
  };
  expect(protectionFindings([{ ...crd, helmKeep: "helm" }], undefined, true)).toEqual([]);
  expect(protectionFindings([{ ...crd, helmKeep: "other" }], undefined, true)).toHaveLength(1);
  expect(protectionFindings([{ ...crd, helmKeep: "other" }], [], true)).toHaveLength(1);
  expect(protectionFindings([{ ...crd, helmKeep: "other" }], [], false)).toEqual([]);
});

test("KEDA's own APIService is left to the switch, and its CRDs to its values", () => {
  const objects = [
    { object: "crd/x" },
    { object: "apiservice/y", service: "keda-operator-metrics-apiserver" },
  ];
  const release = {
    namespace: "keda",
    name: "keda",
    keeps: new Map(objects.map(({ object }) => [object, false])),
  };
  expect(protectionFindings(objects, [release], true).map(({ message }) => message)).toEqual([
    expect.stringMatching(/^helm uninstall keda -n keda would delete crd\/x,.*crds.additionalAnnotations/),
    expect.stringContaining("kubectl annotate --overwrite crd/x helm.sh"),
    expect.stringMatching(/^apiservice\/y .* before the switch/),
  ]);
});
