import { createServer, type Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import { listen } from "../../dev/machine/ports.ts";
import { eventually } from "../../dev/machine/wait.ts";
import type { Sample } from "../../src/model/result.ts";
import { Network, type NetworkOptions } from "../../src/net/network.ts";
import { findScaler, SourceError, type Source } from "../../src/scalers/index.ts";
import { connectTrigger, type Setting } from "./triggers.ts";

/** Connects triggers that share one network, as those of one process do. */
export function oneProcess(options: Partial<NetworkOptions> = {}) {
  const network = new Network({ allowedSources: [], caDirectories: [], proxyVariables: {}, ...options });
  onTestFinished(() => network.close());
  return (type: string, metadata: Record<string, string>, setting: Setting = {}) =>
    connectTrigger(findScaler(type)!, metadata, { ...setting, surroundings: { network } });
}

export function sampleOf(source: Source, deadlineMs = source.timeoutMs): Promise<Sample> {
  return source.read(AbortSignal.timeout(deadlineMs), []);
}

/** The value of one read, or its failure as `kind: message`. */
export async function outcomeOf(source: Source, deadlineMs?: number): Promise<number | string> {
  try {
    return (await sampleOf(source, deadlineMs)).values[0]!;
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    return `${error.kind}: ${error.message}`;
  }
}

/** A loopback TCP server that lasts as long as the test. Gives its port. */
export function serveBytes(onConnection: (socket: Socket) => void): Promise<number> {
  const server = createServer((socket) => onConnection(socket.on("error", () => undefined)));
  onTestFinished(() => void server.close());
  return listen(server);
}

export function comesTo(source: Source, value: number): Promise<void> {
  return eventually(async () => expect(await outcomeOf(source)).toBe(value));
}
