import { readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build, type Metafile, type Plugin } from "esbuild";
import manifest from "../../package.json" with { type: "json" };
import { NOTICES_FILE, noticesOf } from "./notices.ts";

// KubeConfig is all that we use of the Kubernetes client, whose generated API would cost about 75 MiB.
// Nor do we use its agents for proxies.
const onlyKubeConfig: Plugin = {
  name: "only-kubeconfig",
  setup(builder): void {
    const filter = /^(\.\/gen\/index\.js|node-fetch|socks-proxy-agent|hpagent)$/;
    builder.onResolve({ filter }, ({ path, importer }) =>
      importer.endsWith("client-node/dist/config.js") ? { path, namespace: "unused" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "unused" }, () => ({
      contents:
        "export let createConfiguration, ServerConfiguration, Headers, SocksProxyAgent, HttpProxyAgent, HttpsProxyAgent;",
    }));
  },
};

// undici's index also loads fetch, WebSocket, caches and mocks. To import a name that is not here fails the build.
const USED_UNDICI = `
  import api from "undici/lib/api/index.js";
  import Dispatcher from "undici/lib/dispatcher/dispatcher.js";
  export { default as buildConnector } from "undici/lib/core/connect.js";
  export { default as Pool } from "undici/lib/dispatcher/pool.js";
  export { default as ProxyAgent } from "undici/lib/dispatcher/proxy-agent.js";
  Object.assign(Dispatcher.prototype, api);`;
const onlyUsedUndici: Plugin = {
  name: "only-used-undici",
  setup(builder): void {
    // The demo's downloads do use the rest.
    builder.onResolve({ filter: /^undici$/ }, ({ path, importer }) =>
      importer.startsWith(resolve("src")) ? { path, namespace: "used" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "used" }, () => ({ contents: USED_UNDICI, resolveDir: "." }));
  },
};

// As in vitest, `file?raw` is the file's text. The page of `upbeat replay` carries its scripts so.
const rawText: Plugin = {
  name: "raw-text",
  setup(builder): void {
    builder.onLoad({ filter: /\/(uplot|page)\// }, async ({ path, suffix }) =>
      suffix === "?raw" ? { contents: await readFile(path), loader: "text" } : undefined,
    );
  },
};

// The Kafka library's index also brings compression, schema registries and its clients, which upbeat does not use.
const onlyUsedKafka: Plugin = {
  name: "only-used-kafka",
  setup(builder): void {
    builder.onResolve({ filter: /./ }, async ({ path, importer, kind, resolveDir }) => {
      if (!importer.includes("@platformatic/kafka")) return undefined;
      return { ...(await builder.resolve(path, { kind, resolveDir })), sideEffects: false };
    });
  },
};

// What `serve` always loads is bundled: a few compact files take less memory than hundreds of modules.
const BUNDLED = [
  "@kubernetes/client-node",
  // Loaded on first use, and bundled so that most of it is left out.
  "@platformatic/kafka",
  // Loaded on first use, which on a leader is at once.
  "@lezer/highlight",
  "@lezer/lr",
  "@prometheus-io/lezer-promql",
  "commander",
  "fastest-levenshtein",
  "fastify",
  "ipaddr.js",
  "lru-cache",
  "p-limit",
  "pino",
  "prom-client",
  "undici",
  "uplot",
];
// fastify and debug require these only for features that upbeat does not use.
export const UNUSED = [
  "light-my-request",
  "@fastify/ajv-compiler",
  "@fastify/fast-json-stringify-compiler",
  "supports-color",
];

/** Code behind a dynamic import gets a chunk of its own. Gives esbuild's record of what went where. */
export async function bundle(outdir: string): Promise<Metafile> {
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: { upbeat: "src/cli/main.ts" },
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    external: [...Object.keys(manifest.dependencies).filter((name) => !BUNDLED.includes(name)), ...UNUSED],
    // Names stay, so that a stack trace or a profile can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: "external",
    plugins: [onlyKubeConfig, onlyUsedUndici, rawText, onlyUsedKafka],
    // Bundled CommonJS modules require Node's own.
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
    },
    metafile: true,
    logLevel: "warning",
  });
  await writeFile(join(outdir, NOTICES_FILE), noticesOf(metafile));
  return metafile;
}
