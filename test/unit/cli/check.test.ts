import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { MAX_ALIASES } from "../../../src/cli/check/documents.ts";
import { check, runCheck } from "../../../src/cli/check/index.ts";
import { MAX_FILE_BYTES } from "../../../src/cli/check/inputs.ts";
import {
  authentication,
  BAD,
  checkText,
  folderWith,
  GOOD,
  linesOf,
  said,
  stdin,
  withSpec,
} from "./checking.ts";

async function serve(answer) {
  const server = createServer((request, reply) => {
    const [status, body] = answer(new URL(request.url!, "http://server"), request.headers);
    reply.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("every manifest in examples/ passes", async () => {
  const report = await check([join(import.meta.dirname, "../../../examples")]);
  expect(linesOf({ ...report, windows: [] })).toEqual([]);
  expect(report.checked).toBeGreaterThan(1);
});

describe("a manifest", () => {
  const indented = (text) => text.replaceAll("\n", "\n  ");

  test.each([
    ["a BOM and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    [
      "empty documents and other kinds",
      (text) => `# rendered\n---\n---\nkind: Service\n---\n${text}...\n---\n`,
    ],
    ["JSON with tabs", (text) => JSON.stringify(parse(text), null, "\t")],
    ["a JSON array", (text) => JSON.stringify([parse(text)])],
    ["a List", (text) => `apiVersion: v1\nkind: List\nitems:\n- ${indented(text)}`],
    ["a merge key", (text) => `kind: List\nbase: &base\n  ${indented(text)}\nitems:\n- <<: *base\n`],
    ["nulls", (text) => `${text}        namespace:\n  fallback: null\nstatus: {}\n`],
    [
      "a bare date and time",
      (text) => text.replace("metadata:\n", "metadata:\n  labels: {a: 2026-01-01, b: 12:30}\n"),
    ],
  ])("gets the same verdict with %s", async (_, save) => {
    expect(await checkText(save(GOOD))).toMatchObject({ usable: true, checked: 1, problems: [] });
    const { usable, problems } = await checkText(save(BAD));
    expect([usable, problems.map(({ field }) => field)]).toEqual([
      false,
      ["spec.triggers[0].metadata.threshold"],
    ]);
    const { line, column } = problems[0];
    const lines = save(BAD).split("\n");
    expect(lines[line - 1].slice(column - 1)).toMatch(/^"?threshold/);
  });

  test.each([
    [
      BAD,
      /^<stdin>:13:9: error: ScaledObject web: spec\.triggers\[0\]\.metadata\.threshold: must be a number/,
    ],
    [GOOD.replace('"10"', "10"), /:13:9: error: .*threshold: is a bare number.*quotes/],
    [`${GOOD}        unsafeSsl: yes\n`, /:14:9: error: .*unsafeSsl: is a bare boolean/],
    [
      GOOD.replace("metadata:\n", "metadata:\n  annotations: {autoscaling.keda.sh/paused-replicas: 0}\n"),
      /:4:17: .*bare number/,
    ],
    [withSpec('maxReplicaCount: "5"'), /:6:3: .*maxReplicaCount: must be a whole number; remove the quotes/],
    [withSpec("maxReplicaCount: 0"), /must be at least 1/],
    [withSpec("maxReplicas: 5"), /:6:3: error: .*did you mean maxReplicaCount/],
    [withSpec("constructor: 5"), /"constructor" is not a field/],
    [withSpec("fallback: {replicas: 1}"), /:6:3: .*fallback\.failureThreshold: is required/],
    [withSpec("fallback: {replicas: 1, failureThreshold: 1, behavior: Static}"), /must be one of static, /],
    [GOOD.replace("        query: sum(up)\n", ""), /:10:7: .*query: is required/],
    [GOOD.replace("- type", "  type"), /triggers: must be a list/],
    [GOOD.replace("  name: web", "  labels: {}"), /:3:1: .*metadata\.name: is required/],
    [GOOD.replace("name: web", "name: Web"), /:4:3: .*cannot name an object/],
    [GOOD.replace("keda.sh", "keda.k8s.io"), /:1:1: .*must be keda\.sh\/v1alpha1/],
    [GOOD.replace("ScaledObject", "ScaleObject"), /:2:1: .*did you mean ScaledObject/],
    [
      GOOD.replace("ScaledObject", "ScaledJob").replace(/ +scaleTargetRef:\n.*\n/, ""),
      /error: ScaledJob .*spec\.jobTargetRef: is required/,
    ],
    [GOOD.replace("type: prometheus", "type: pulsar"), /:9:7: .*exporter.*external scaler.*--forward-url/],
    [`${GOOD}        threshold: "5"\n`, /:14:9: warning: "threshold" is given twice/],
    [GOOD.replace("sum(up)", "{{ .Values.query }}"), /:12:16: warning: is a Helm template/],
    [GOOD.replace("  triggers", "\ttriggers"), /:8:1: error: is not valid YAML/],
    [GOOD.replace("sum(up)", "*query"), /error: .*alias/],
    [`# saved on an old Mac\n${BAD}`.replaceAll("\n", "\r"), /:14:9: error: .*threshold/],
    ["", /:1:1: warning: is empty/],
    ["# nothing\n---\n", /warning: is empty/],
    [GOOD.replace("kind: ", "kind:\u00a0"), /:2:1: error: .*U\+00A0/],
    ["```yaml\n" + GOOD + "```\n", /:1:1: error: .*Markdown fence/],
    ["chart not found", /holds plain text/],
    [Buffer.from(`\ufeff${GOOD}`, "utf16le"), /^<stdin>: error: is not UTF-8/],
    [
      authentication(
        "{hashiCorpVault: {address: 'http://a', authentication: token, secrets: [{parameter: a, path: b, key: c}]}}",
      ),
      /:4:8: warning: .*--allow-secret-store/,
    ],
    [authentication("{oauth2: {clientId: a, tokenUrl: nowhere}}"), /tokenUrl: must be an address/],
  ])("has its fault placed and named: %#", async (text, line) => {
    expect(await said(text)).toEqual([expect.stringMatching(line)]);
  });

  test("shows the faults behind a bare number or a broken document in the same run", async () => {
    const text = `a: [\n---\n${withSpec("minReplicaCount: 101").replace('"10"', "10")}`;
    expect((await checkText(text)).problems.map(({ line }) => line)).toEqual([2, 8, 16]);
  });

  test("cannot hide behind another for want of ---", async () => {
    expect(await said(BAD + GOOD)).toContainEqual(expect.stringMatching(/:15:1: error: .*--- between/));
  });

  test("gets a report, however it is mangled", async () => {
    const insert = fc.string({ unit: fc.constantFrom(..."\n :-[]{}&*!|>'\"#?a1<"), maxLength: 4 });
    const edit = fc.tuple(fc.nat(GOOD.length), fc.nat(20), insert);
    await fc.assert(
      fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
        const text = edits.reduce(
          (it, [at, cut, added]) => it.slice(0, at) + added + it.slice(at + cut),
          GOOD,
        );
        for (const { line } of (await checkText(text)).problems) {
          expect(line).toBeGreaterThanOrEqual(1);
          expect(line).toBeLessThanOrEqual(text.split("\n").length);
        }
      }),
      { seed: 1, numRuns: 400 },
    );
  });
});

describe("limits", () => {
  const laughs = (wrap) =>
    `a0: &a0 {x: 1}\n${Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} ${wrap(`[*a${n}, *a${n}, *a${n}]`)}`).join("\n")}`;

  test.each([
    ["size", Buffer.alloc(MAX_FILE_BYTES + 1, "#"), /over 16 MiB/],
    ["nesting", "[".repeat(20_000), /nested too deeply|not valid YAML/],
    ["nested lists", `${"- ".repeat(20_000)}a\n- b\n`, /nested too deeply/],
    ["aliases", `a: &a 1\nb: [${"*a,".repeat(MAX_ALIASES + 1)}]`, /over 1000 aliases/],
    ["expanding aliases", laughs((list) => list), /alias count/],
    ["expanding merges", laughs((list) => `{<<: ${list}}`), /alias count/],
  ])("refuse past that of %s", async (_, text, message) => {
    expect(await said(text)).toEqual([expect.stringMatching(message)]);
  });

  test("end a List that holds itself", async () => {
    expect((await checkText("&list {kind: List, items: [*list, *list]}")).checked).toBe(0);
  });
});

describe("objects together", () => {
  const second = GOOD.replace("name: web", "name: second");
  const hpa =
    "kind: HorizontalPodAutoscaler\nmetadata: {name: old}\nspec: {scaleTargetRef: {kind: Deployment, name: web}}";
  const deployment = (spec) => `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: ${spec}`;
  const cpu = `${withSpec("minReplicaCount: 1")}    - {type: cpu, metricType: Utilization, metadata: {value: "60"}}\n`;

  test.each([
    [[GOOD, second], /:21:5: error: ScaledObject second: .*already scaled by ScaledObject web/],
    [[GOOD, hpa], /already scaled by HPA old/],
    [
      [deployment("{replicas: 2}"), GOOD],
      /:4:8: warning: Deployment web: spec\.replicas: ScaledObject web scales/,
    ],
    [
      [cpu, deployment("{template: {spec: {containers: [{name: app, resources: null}]}}}")],
      /"app" requests no cpu/,
    ],
  ])("are faulted: %#", async (documents, line) => {
    expect(await said(documents.join("\n---\n").replaceAll("\n\n", "\n"))).toEqual([
      expect.stringMatching(line),
    ]);
  });

  test("are apart in different namespaces, and -n places those that name none", async () => {
    const text = `${GOOD}---\n${second.replace("metadata:\n", "metadata:\n  namespace: shop\n")}`;
    expect(await said(text)).toEqual([]);
    expect(await said(text, { namespace: "shop" })).toHaveLength(1);
  });
});

describe("the command", () => {
  function printed() {
    const lines: string[] = [];
    for (const method of ["log", "error"]) {
      const spy = vi.spyOn(console, method).mockImplementation((line) => lines.push(line));
      onTestFinished(() => spy.mockRestore());
    }
    return lines;
  }

  test("walks folders, and goes on past a file that is missing", async () => {
    const folder = await folderWith({ "a/b.yml": BAD, "notes.txt": "[", ".git/c.yaml": "[" });
    const { problems } = await check([join(folder, "absent.yaml"), folder, join(folder, "a/b.yml")]);
    expect(problems).toMatchObject([
      { file: join(folder, "absent.yaml"), message: expect.stringMatching(/does not exist/) },
      { file: join(folder, "a/b.yml"), line: 13 },
    ]);
  });

  test("exits 0 in spite of a warning, 1 for an error and 2 with nothing to check", async () => {
    const lines = printed();
    expect(await runCheck(["-"], { stdin: stdin(`${GOOD}        colour: red\n`) })).toBe(0);
    expect(await runCheck(["-"], { stdin: stdin(BAD), output: "json" })).toBe(1);
    expect(await runCheck([], {})).toBe(2);
    expect(lines[0]).toMatch(/Checked 1 object: 0 errors, 1 warning\.$/);
    expect(JSON.parse(lines[1])).toMatchObject({ usable: false, problems: [{ line: 13, column: 9 }] });
  });

  test("--strict also exits 1 for a warning, and for having checked nothing", async () => {
    const lines = printed();
    const texts = [GOOD, `${GOOD}        colour: red\n`, "", "kind: Service"];
    const codes = texts.map((text) => runCheck(["-"], { stdin: stdin(text), strict: true }));
    expect(await Promise.all(codes)).toEqual([0, 1, 1, 1]);
    expect(lines).toContainEqual(expect.stringMatching(/^warning: there is no object/));
  });

  test("--exclude leaves out what a .gitignore would, in folders and among named files", async () => {
    const folder = await folderWith({ "a.yaml": BAD, "a.tpl.yaml": BAD, "web/charts/b.yaml": BAD });
    const left = async (paths, ...exclude) =>
      (await check(paths, { exclude })).problems.map(({ file }) => file.slice(folder.length + 1));
    expect(await left([folder], "charts/", "*.tpl.yaml")).toEqual(["a.yaml"]);
    expect(await left([folder], "./web/**", join(folder, "a.yaml"))).toEqual(["a.tpl.yaml"]);
    expect(await left([folder], "*.yaml", "!b.yaml", "/charts")).toEqual(["web/charts/b.yaml"]);
    expect(await left([folder], "*")).toEqual([]);
    expect(await left([join(folder, "a.tpl.yaml"), join(folder, "a.yaml")], "*.tpl.yaml")).toEqual([
      "a.yaml",
    ]);
    expect((await check(["examples/cron.yaml"], { exclude: ["examples/"] })).checked).toBe(0);
  });

  test.each(["text", "json", "sarif", "github"])(
    "puts no control code from its input in %s",
    async (output) => {
      const lines = printed();
      await runCheck(["-"], {
        stdin: stdin(GOOD.replace("name: web", 'name: "\\e[2J\\x9b\\u202e"')),
        output,
      });
      expect(lines.join("")).toContain("[2J");
      expect(lines.join("").replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    },
  );

  test("--query shows values and failures, and sends no credentials", async () => {
    const asked: string[] = [];
    const address = await serve(({ searchParams }) => {
      const query = searchParams.get("query");
      asked.push(query);
      if (query === "broken") return [400, { status: "error", error: "parse error" }];
      const result = query === "nothing" ? [] : [{ metric: {}, value: [1, "42"] }];
      return [200, { status: "success", data: { resultType: "vector", result } }];
    });
    const trigger = (query, more = "") =>
      `    - {type: prometheus, metadata: {serverAddress: "${address}", query: ${query}, threshold: "10"}${more}}\n`;
    const triggers = [
      trigger("up"),
      trigger("broken"),
      trigger("nothing"),
      trigger("secret", ", authenticationRef: {name: a}"),
    ];
    const text = GOOD.slice(0, GOOD.indexOf("    - type")) + triggers.join("");
    expect(await said(text)).toEqual([]);
    expect(asked).toEqual([]);
    expect(await said(text, { query: true })).toEqual([
      expect.stringMatching(/:10:7: error: .*the query failed: .*parse error/),
      expect.stringMatching(/:11:7: warning: .*would lower no count, as the result is empty/),
      expect.stringMatching(/:12:7: note: .*not queried: it needs credentials/),
      expect.stringMatching(/:9:7: value: .*prometheus is 42 \(target 10\)/),
      expect.stringMatching(/:11:7: value: .*is 0/),
    ]);
    const [own, witnesses] = [/^\w+$/, /\(.*nothing/].map((form) =>
      asked.filter((query) => form.test(query)),
    );
    expect(own?.sort()).toEqual(["broken", "nothing", "up"]);
    expect(witnesses).toHaveLength(asked.length - 3);
  });

  test("--prometheus asks another server with the caller's token, which no manifest's address gets", async () => {
    const tokens: Record<string, unknown[]> = { given: [], named: [] };
    const [prometheus, named] = await Promise.all(
      Object.values(tokens).map((seen) =>
        serve((_, { authorization }) => {
          seen.push(authorization);
          return [200, { status: "success", data: { resultType: "scalar", result: [1, "42"] } }];
        }),
      ),
    );
    const open = GOOD.replace("http://prometheus:9090", named);
    const guarded = `${open}        authModes: bearer\n      authenticationRef: {name: a}\n`;
    const value = [expect.stringMatching(/value: .*is 42/)];
    expect(await said(guarded, { query: true, prometheus, token: "mine" })).toEqual(value);
    expect(await said(open, { query: true, token: "mine" })).toEqual(value);
    expect(tokens).toEqual({ given: ["Bearer mine"], named: [undefined] });
  });

  test("--query passes over a trigger that reads the cluster", async () => {
    const trigger = '    - {type: kubernetes-workload, metadata: {podSelector: app=web, value: "1"}}\n';
    expect(await said(GOOD.slice(0, GOOD.indexOf("    - type")) + trigger, { query: true })).toEqual([
      expect.stringMatching(/note: .*not queried: it reads the cluster; use --cluster/),
    ]);
  });

  test("--cluster judges the stored objects of a namespace, or of all", async () => {
    const stored = (text, namespace) => ({ ...parse(text), metadata: { name: "web", namespace, uid: "1" } });
    const shop = stored(`${GOOD}      authenticationRef: {name: gone}\n`, "shop");
    const collections = {
      "/apis/keda.sh/v1alpha1/namespaces/shop/scaledobjects": [shop],
      "/apis/keda.sh/v1alpha1/scaledobjects": [shop, stored(BAD, "mail")],
    };
    let forbidden = "/horizontalpodautoscalers";
    const server = await serve(({ pathname }) => {
      if (pathname.endsWith("/scaledjobs")) return [404, {}];
      if (pathname.endsWith(forbidden)) return [403, {}];
      return [200, { metadata: {}, items: collections[pathname] ?? [] }];
    });
    const config = {
      clusters: [{ name: "c", cluster: { server, "insecure-skip-tls-verify": true } }],
      users: [{ name: "u", user: {} }],
      contexts: [{ name: "here", context: { cluster: "c", user: "u", namespace: "shop" } }],
      "current-context": "here",
    };
    const kubeconfig = join(await folderWith({ config: JSON.stringify(config) }), "config");
    const ignore = ["changed", "differs-from-keda"];
    expect(linesOf(await check([], { cluster: true, kubeconfig, ignore }))).toEqual([
      expect.stringMatching(/^warning: you may not list horizontalpodautoscalers/),
      expect.stringMatching(/^warning: ScaledObject shop\/web: .*TriggerAuthentication gone was not found/),
    ]);
    expect(linesOf(await check([], { cluster: true, kubeconfig, allNamespaces: true }))).toContainEqual(
      expect.stringMatching(/^error: ScaledObject mail\/web: .*threshold/),
    );

    // An empty -n is the context's namespace, as for kubectl.
    forbidden = "/triggerauthentications";
    expect(linesOf(await check([], { cluster: true, kubeconfig, ignore, namespace: "" }))).toEqual([
      expect.stringMatching(/^warning: you may not list triggerauthentications/),
    ]);
  });
});
