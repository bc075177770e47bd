import { expect, test } from "vitest";
import { checkFlags, type ServeFlags } from "../../../src/app/flags.ts";

const check = (...allowCloudIdentity: string[]) =>
  checkFlags({ allowCloudIdentity } as unknown as ServeFlags);

test("a rule does not silently undo --allow-cloud-identity=none", () => {
  expect(() => check("none", "*.svc")).toThrow("both none and a rule");
  expect(() => check("none")).not.toThrow();
  expect(() => check("*.a.test", "*.b.test")).not.toThrow();
});
