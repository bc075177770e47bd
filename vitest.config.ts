import { availableParallelism } from "node:os";
import { defineConfig, type TestProjectConfiguration } from "vitest/config";

// A cluster test mostly waits, but each control plane takes about ten seconds of CPU to start.
const CONTROL_PLANES = Math.min(availableParallelism() + 1, 6);

const withControlPlanes = (name: string, groupOrder: number, folder = name): TestProjectConfiguration => ({
  test: {
    name,
    include: [`test/${folder}/*.test.ts`],
    globalSetup: "test/support/global-setup.ts",
    testTimeout: 240_000,
    hookTimeout: 240_000,
    maxConcurrency: 24,
    maxWorkers: CONTROL_PLANES,
    sequence: { groupOrder },
  },
});

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/unit/**/*.test.ts"],
          testTimeout: 30_000,
          hookTimeout: 30_000,
          expect: { poll: { timeout: 10_000 } },
          maxWorkers: availableParallelism(),
          sequence: { groupOrder: 0 },
        },
      },
      withControlPlanes("cluster", 1),
      // The cluster tests import these, to share a control plane. This lets one be run by its path.
      withControlPlanes("subject", 1, "cluster/subjects"),
      withControlPlanes("long", 2),
      {
        test: {
          // It runs only in the sandbox that `npm run test:node` makes.
          name: "node",
          include: ["test/node/**/*.test.ts"],
          testTimeout: 900_000,
          hookTimeout: 900_000,
          sequence: { groupOrder: 3 },
        },
      },
    ],
  },
});
