import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

// Who may import whom, types included, besides `model` and `telemetry`. docs/architecture.md explains the layers.
const LAYERS = {
  model: [],
  telemetry: [],
  lang: [],
  policy: ["lang"],
  kube: [],
  net: [],
  collector: [],
  identity: ["net"],
  scalers: ["net", "identity", "lang", "kube/types"],
  spec: ["scalers", "policy", "lang"],
  credentials: ["kube", "net", "identity"],
  objects: ["kube", "spec", "policy"],
  targets: ["kube", "spec", "policy"],
  readings: ["collector", "scalers", "credentials", "policy"],
  fleet: ["readings", "objects", "targets", "policy", "scalers/index"],
  peers: ["collector", "kube"],
  api: ["kube"],
  forward: ["collector", "net", "kube", "targets", "policy"],
  adapter: ["collector", "net", "kube", "targets", "scalers", "lang"],
  admission: ["kube", "spec", "objects", "targets", "policy"],
  tls: ["kube"],
  controller: ["kube", "objects", "targets", "policy", "fleet"],
  explain: ["kube", "objects", "targets", "policy", "fleet"],
  replay: ["spec", "scalers", "policy", "lang", "collector/schedule"],
};
LAYERS.app = Object.keys(LAYERS);
const PURE = ["model", "lang", "policy", "spec", "replay"];
// These are given the time, or a clock.
const CLOCKLESS = [...PURE, "readings", "fleet", "targets", "admission", "controller", "explain", "adapter"];

function importDirection([folder, allowed]) {
  const pure = PURE.includes(folder);
  const shared = folder === "model" ? [] : ["model", pure ? "telemetry/version" : "telemetry"];
  const open = [folder, ...shared, ...allowed].join("|");
  const known = [...Object.keys(LAYERS), "cli"].join("|");
  const patterns = [
    { regex: `^(\\.\\./)+(?!(${open})[/.])(${known})/`, message: `src/${folder} may not depend on this.` },
    ...(pure ? [{ regex: "^(node:(?!util$)|undici)", message: `src/${folder} does no I/O.` }] : []),
  ];
  return {
    files: [`src/${folder}/**`],
    rules: { "@typescript-eslint/no-restricted-imports": ["error", { patterns }] },
  };
}

const NO_CLOCK = {
  files: [`src/{${CLOCKLESS}}/**`],
  rules: {
    "no-restricted-syntax": [
      "error",
      ...[
        "MemberExpression[object.name=/^(Date|performance)$/][property.name='now']",
        "NewExpression[callee.name='Date'][arguments.length=0]",
      ].map((selector) => ({ selector, message: "Take the time as an argument." })),
    ],
  },
};
const NO_EFFECTS = {
  files: [`src/{${PURE}}/**`],
  rules: {
    "no-restricted-globals": [
      "error",
      "setTimeout",
      "setInterval",
      "setImmediate",
      "fetch",
      "process",
      "console",
    ],
    "no-restricted-properties": ["error", { object: "Math", property: "random" }],
  },
};

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  typescript.configs.strict,
  {
    files: ["{src,dev,bench,scripts}/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
      "no-eval": "error",
      "no-new-func": "error",
    },
  },
  {
    files: ["**/*.{js,mjs}"],
    languageOptions: { globals: { console: "readonly", process: "readonly", URL: "readonly" } },
  },
  { files: ["test/**"], rules: { "@typescript-eslint/no-non-null-assertion": "off" } },
  Object.entries(LAYERS).map(importDirection),
  NO_CLOCK,
  NO_EFFECTS,
);
