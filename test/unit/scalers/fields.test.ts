import fc from "fast-check";
import { expect, test } from "vitest";
import { nearest, MAX_VALUE_LENGTH, parseFields, type Field } from "../../../src/scalers/fields.ts";
import { parsePrometheus } from "../../support/http-source.ts";

const read = (kind: Field["kind"], key: string) => parseFields({ key: { kind, description: "" } }, { key });

test.each<[Field["kind"], string, unknown]>([
  ["string", " a b\r\n", "a b"],
  ["number", " ", undefined],
  ["number", "-1.5e2", -150],
  ["boolean", "True", true],
  ["boolean", "0", false],
  ["duration", "1m30.5s", 90_500],
  ["duration", "250", 250],
  ["target", "0.001", 0.001],
  ["target", "0.0005", 0.001],
  ["list", "a, b,", ["a", "b"]],
  ["map", "a = 1, b=x==", { a: "1", b: "x==" }],
])("the %s %j is %j", (kind, text, value) =>
  expect(read(kind, text)).toEqual({ config: { key: value }, problems: [] }),
);

test.each<[Field["kind"], string]>([
  ["number", ".5"],
  ["number", "1e999"],
  ["integer", "1.5"],
  ["boolean", "yes"],
  ["duration", "-1s"],
  ["duration", "1s2"],
  ["duration", "9999h"],
  ["target", "0.0004"],
  ["map", "a"],
  ["url", "prometheus:9090"],
])("the %s %j is refused", (kind, text) => {
  expect(read(kind, text)).toMatchObject({ problems: [{ severity: "error", path: ["metadata", "key"] }] });
});

test("any text gives either a config or an error", () => {
  const kinds = fc.constantFrom("url", "boolean", "number", "integer", "target", "duration", "list", "map");
  const texts = fc.oneof(fc.string({ unit: "binary" }), fc.stringMatching(/^[-+\d.emsh=, ]*$/));
  const property = fc.property(kinds, texts, (kind, text) => {
    const { config, problems } = read(kind, text);
    expect(problems).toHaveLength(config ? 0 : 1);
    expect(config?.key).not.toBeNaN();
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("unknown and ignored keys are warnings", () => {
  const { config, problems } = parsePrometheus({
    activateThreshold: "1",
    metricType: "Value",
    authMode: "tls",
  });
  expect(config?.authModes).toEqual(["tls"]);
  expect(problems.map(({ message }) => message)).toEqual([
    expect.stringContaining("did you mean activationThreshold?"),
    expect.stringContaining("move it up"),
  ]);
});

test.each([
  "activationTreshold",
  "activationthreshold",
  "activation_threshold",
  "activatoinThreshold",
  "activationThresholds",
])("%s is refused, wherever it stands, unless the real key is there too", (slip) => {
  const others = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`note${at}`, "x"]));
  const { config, problems } = parsePrometheus({ ...others, [slip]: "5" });
  expect(config).toBeUndefined();
  expect(problems[0]?.message).toBe(
    `"${slip}" is not a key of this trigger; did you mean activationThreshold?`,
  );
  expect(parsePrometheus({ [slip]: "5", activationThreshold: "5" }).config).toBeDefined();
});

test("a target of 0 passes only under a formula, and a huge query never", () => {
  expect(parsePrometheus({ threshold: "0" }).config).toBeUndefined();
  expect(parsePrometheus({ threshold: "0" }, { underFormula: true }).config?.threshold).toBe(0);
  expect(parsePrometheus({ query: "x".repeat(MAX_VALUE_LENGTH + 1) }).problems[0]?.message).toMatch(
    /shorten/,
  );
});

test("a word in full-width letters is taken for a misspelling", () => {
  expect(nearest("ＳｃａｌｅｄＯｂｊｅｃｔ", ["ScaledJob", "ScaledObject"])).toBe("ScaledObject");
});
