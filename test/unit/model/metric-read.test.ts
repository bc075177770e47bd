import { expect, test } from "vitest";
import { isHpaController } from "../../../src/model/metric-read.ts";

test.each([
  ["system:serviceaccount:kube-system:horizontal-pod-autoscaler", true],
  ["system:kube-controller-manager", true],
  ["system:serviceaccount:monitoring:grafana", false],
  ["kubernetes-admin", false],
])("whether %s is the HPA controller: %s", (reader, expected) => {
  expect(isHpaController(reader)).toBe(expected);
});
