import { expect, test } from "vitest";
import { externalReader } from "../../../src/app/readers.ts";
import type { Served } from "../../../src/model/metric-read.ts";

const by = (message: string, kind: "failed" | "unknown" = "failed"): Served => ({ kind, message });

test.each([
  [{ objectName: "ours", metric: "ruled" }, "fleet"],
  [{ objectName: "kedas", metric: "ruled" }, "provider"],
  [{ metric: "ruled" }, "rules"],
  [{ metric: "not found after all" }, "provider"],
  [{ metric: "vendor" }, "provider"],
])("%j is answered by the %s", async (read, answerer) => {
  const reader = externalReader({
    fleet: { read: () => by("fleet") },
    forwarder: { read: () => by("provider") },
    adapter: {
      mayServe: (metric) => metric !== "vendor",
      readExternal: ({ metric }) =>
        metric === "ruled" ? by("rules") : Promise.resolve(by("rules", "unknown")),
    },
    ownsObject: (_, name) => name === "ours",
  });
  const served = await reader.read({
    namespace: "shop",
    selector: "",
    reader: "me",
    objectName: undefined,
    ...read,
  });
  expect(served).toMatchObject({ message: answerer });
});
