import { randomUUID } from "node:crypto";
import { mkdir, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { PACKAGE_ROOT } from "../package-root.ts";
import type { Plant } from "./plants.ts";
import type * as Simulator from "./search.ts";

/**
 * Loads the simulator and upbeat as one file. Then no `import()` waits for the disk, which would let real time into
 * a story, and a fault can be planted without a trace of it in `src/`.
 */
export async function loadSimulator(plant: Plant = []): Promise<typeof Simulator> {
  const folder = join(PACKAGE_ROOT, "node_modules/.cache/upbeat");
  const outfile = join(folder, `simulator-${randomUUID()}.cjs`);
  await mkdir(folder, { recursive: true });
  try {
    await build({
      entryPoints: [join(PACKAGE_ROOT, "dev/sim/search.ts")],
      outfile,
      bundle: true,
      // Libraries then load when they are first used, and within one timer.
      format: "cjs",
      supported: { "dynamic-import": false },
      define: { "import.meta.url": JSON.stringify(import.meta.url) },
      platform: "node",
      logLevel: "silent",
      plugins: [leftOnDisk, planting(plant)],
    });
    return createRequire(import.meta.url)(outfile) as typeof Simulator;
  } finally {
    await rm(outfile, { force: true });
  }
}

/** Libraries stay out, but for one whose default export `require` would miss. No story issues a certificate. */
const leftOnDisk: Plugin = {
  name: "libraries",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[^./]|issuer-process/ }, ({ path }) =>
      /^(p-limit|yocto-queue)$/.test(path) ? undefined : { external: true },
    ),
};

function planting(plant: Plant): Plugin {
  return {
    name: "plant",
    async setup(bundler): Promise<void> {
      const edited = new Map<string, string>();
      for (const [file, text, replacement] of plant) {
        const path = join(PACKAGE_ROOT, file);
        const source = edited.get(path) ?? (await readFile(path, "utf8"));
        if (!source.includes(text))
          throw new Error(`${file} no longer has "${text}"; update dev/sim/plants.ts`);
        edited.set(path, source.replace(text, replacement));
      }
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        edited.has(path) ? { contents: edited.get(path), loader: "ts" } : undefined,
      );
    },
  };
}
