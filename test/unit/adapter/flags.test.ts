import { expect, test } from "vitest";
import { checkFlags, type ServeFlags } from "../../../src/app/flags.ts";
import { createProgram } from "../../../src/cli/program.ts";

function flagsOf(...args: string[]): ServeFlags {
  const serve = createProgram().commands.find((command) => command.name() === "serve")!;
  serve.configureOutput({ writeErr: () => {} }).parseOptions(args);
  return serve.opts();
}

test("the adapter's flags are taken as it takes them", () => {
  const flags = flagsOf(
    "--prometheus-auth-incluster",
    "--prometheus-header=X-Scope-OrgID=a|b",
    "--prometheus-header=Cookie=a=1, b=2",
    "--metrics-relist-interval=1m30s",
  );
  expect(flags).toMatchObject({
    prometheusAuthIncluster: true,
    prometheusHeader: [
      ["X-Scope-OrgID", "a|b"],
      ["Cookie", "a=1, b=2"],
    ],
    metricsRelistInterval: 90_000,
  });
  expect(
    [flagsOf(), flagsOf("--prometheus-auth-incluster=false")].map((one) => one.prometheusAuthIncluster),
  ).toEqual([false, false]);
});

test.each([
  ["--metrics-max-age=90", "such as 90s"],
  ["--prometheus-url=prometheus:9090", "such as http://"],
  ["--adapter-config=rules.yaml", "need each other"],
  ["--prometheus-client-tls-key-file=key", "need each other"],
])("%s is refused", (flag, remedy) => expect(() => checkFlags(flagsOf(flag))).toThrow(remedy));
