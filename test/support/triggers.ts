import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer, type ServerOptions } from "node:https";
import { onTestFinished } from "vitest";
import { listen } from "../../dev/machine/ports.ts";
import { Network, type NetworkOptions } from "../../src/net/network.ts";
import type { Credentials, ParseContext, Scaler, Source, Surroundings } from "../../src/scalers/types.ts";

type Metadata = Record<string, string>;

export interface Setting extends Partial<Credentials> {
  context?: Partial<ParseContext>;
  network?: Partial<NetworkOptions>;
  surroundings?: Partial<Surroundings>;
}

export function parseTrigger<Config>(
  scaler: Scaler<Config>,
  metadata: Metadata,
  context?: Partial<ParseContext>,
) {
  const usual = { namespace: "shop", objectName: "web", metricType: undefined, underFormula: false };
  return scaler.parse(metadata, { ...usual, hasAuthentication: true, ...context });
}

/** Every problem of a trigger, as one text. */
export function problemsOf<Config>(
  scaler: Scaler<Config>,
  metadata: Metadata,
  context?: Partial<ParseContext>,
) {
  return parseTrigger(scaler, metadata, context)
    .problems.map(({ severity, message }) => `${severity}: ${message}`)
    .join("\n");
}

export function connectTrigger<Config>(
  scaler: Scaler<Config>,
  metadata: Metadata,
  setting: Setting = {},
): Source {
  const { context, network: options, surroundings, ...credentials } = setting;
  const { config, problems } = parseTrigger(scaler, metadata, context);
  if (!config) throw new Error(JSON.stringify(problems));
  const network = new Network({ allowedSources: [], caDirectories: [], proxyVariables: {}, ...options });
  onTestFinished(() => network.close());
  return scaler.connect!(
    config,
    { parameters: {}, environment: {}, ...credentials },
    {
      network,
      kube: { request: () => Promise.reject(new Error("this test has no kube-apiserver")) },
      emptyResult: "zero",
      partialResult: "use",
      ...surroundings,
    },
  );
}

export function readOnce(source: Source) {
  return source.read(AbortSignal.timeout(source.timeoutMs), []);
}

/** A loopback server that lasts as long as the test. Gives its origin. */
export async function serve(listener: RequestListener, tls?: ServerOptions) {
  const server = tls ? createSecureServer(tls, listener) : createServer(listener);
  onTestFinished(() => server.close().closeAllConnections());
  return `${tls ? "https" : "http"}://127.0.0.1:${await listen(server)}`;
}
