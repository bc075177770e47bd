import { expect, test } from "vitest";
import { requireSandbox } from "../../../dev/node/layout.ts";
import { lacksOf, type Machine } from "../../../dev/node/needs.ts";

const fit: Machine = {
  platform: "linux",
  uid: 0,
  cgroups: "4:memory:/ci\n0::/\n",
  has: () => true,
  makesUserNamespaces: true,
};

test.each<[Partial<Machine>, string[]]>([
  [{}, []],
  [{ platform: "darwin" }, ["Linux"]],
  [{ uid: 1000, cgroups: "0::/user.slice\n" }, ["root", "cgroup v1"]],
  [{ has: (program) => program !== "nsenter" }, ["nsenter"]],
  [{ makesUserNamespaces: false }, ["user namespaces"]],
])("a machine with %j is told what it lacks: %j", (change, lacks) => {
  expect(lacksOf({ ...fit, ...change })).toEqual(lacks.map((lack) => expect.stringContaining(lack)));
});

test("no kubelet is started outside the sandbox", () => {
  expect(requireSandbox).toThrow("npm run test:node");
});
