import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { listen } from "../../../dev/machine/ports.ts";
import { Prometheus } from "../../../src/adapter/prometheus.ts";
import { signIn } from "../../../src/adapter/sign-in.ts";
import { Network } from "../../../src/net/network.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";

const folder = mkdtempSync(join(tmpdir(), "upbeat-"));
const tokenFile = join(folder, "token");
const seen: string[] = [];
const server = createServer(async (request, response) => {
  const { method, url, headers } = request;
  seen.push([method, url, await text(request), headers["x-scope-orgid"]].join(" "));
  if (headers.authorization === "Bearer new-secret")
    response.end('{"status":"success","data":{"resultType":"scalar","result":[0,"7"]}}');
  else
    response.writeHead(401).end(JSON.stringify({ status: "error", error: `bad ${headers.authorization}` }));
});
const url = new URL(`http://127.0.0.1:${await listen(server)}/prefix/`);
const network = new Network({ allowedSources: ["elsewhere.example"], caDirectories: [], proxyVariables: {} });
afterAll(async () => {
  await network.close();
  server.close();
  rmSync(folder, { recursive: true });
});

test("a token is read again when it is refused, and is repeated nowhere", async () => {
  const none = { caFile: undefined, certFile: undefined, keyFile: undefined, borrowed: undefined };
  const settings = { ...none, url, tokenFile, headers: [["X-Scope-OrgID", "shop"]] as const };
  const prometheus = new Prometheus({
    url,
    verb: "POST",
    network,
    clock: systemClock,
    signIn: () => signIn(settings),
  });
  const ask = () => prometheus.query("a + b", new AbortController().signal);
  await expect(ask()).rejects.toThrow(/--prometheus-token-file .* cannot be read/);
  writeFileSync(tokenFile, "old-secret\n");
  await expect(ask()).rejects.toThrow(/answered 401 .*: bad Bearer \[hidden\]$/);
  writeFileSync(tokenFile, "new-secret\n");
  expect((await ask()).samples).toEqual([{ labels: null, value: "7" }]);
  expect(seen.at(-1)).toBe("POST /prefix/api/v1/query query=a%20%2B%20b shop");
});
