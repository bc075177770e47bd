import { expect, test } from "vitest";
import { cpu, memory } from "../../../src/scalers/resource.ts";

const parse = (scaler, metricType, metadata) => scaler.parse(metadata, { metricType });

test("describes a utilization of the whole pod", () => {
  const { config, problems } = parse(cpu, "Utilization", { value: " 60 " });
  expect(problems).toEqual([]);
  expect(cpu.describe(config)).toEqual({
    kind: "resource",
    resource: "cpu",
    target: { type: "Utilization", averageUtilization: 60 },
  });
});

test.each(["1.5Gi", "500m", ".5", "1e9", "1024"])("describes %s for one container", (value) => {
  expect(memory.describe(parse(memory, "AverageValue", { value, containerName: "app" }).config)).toEqual({
    kind: "resource",
    resource: "memory",
    container: "app",
    target: { type: "AverageValue", averageValue: value },
  });
});

test.each([
  [undefined, "Utilization"],
  ["AverageValue", "AverageValue"],
])("warns of the old metadata.type, which yields to a metricType of %s", (metricType, type) => {
  const { config, problems } = parse(cpu, metricType, { type: "Utilization", value: "60" });
  expect(config.target.type).toBe(type);
  expect(problems).toMatchObject([{ severity: "note", path: ["metadata", "type"] }]);
});

test.each([
  [undefined, "60", "metricType"],
  ["Value", "60", "metricType"],
  ["Utilization", "60%", "value"],
  ["Utilization", "0.6", "value"],
  ["Utilization", "0", "value"],
  ["Utilization", "", "value"],
  ["AverageValue", "1GB", "value"],
  ["AverageValue", "0Mi", "value"],
  ["AverageValue", "-1", "value"],
])("refuses %s %j at %s", (metricType, value, field) => {
  const { config, problems } = parse(cpu, metricType, { value });
  expect(config).toBeUndefined();
  expect(problems.map(({ severity, path }) => [severity, path.at(-1)])).toEqual([["error", field]]);
});
