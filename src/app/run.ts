import { untilAborted } from "../kube/backoff.ts";
import { sleep } from "../telemetry/clock.ts";
import type { Parts } from "./assemble.ts";

const FIRST_SWEEP_MS = 30_000;

export interface Life {
  /** Aborts first, at which the replica writes no more and hands the Lease back. */
  leading: AbortSignal;
  /** Aborts once the Service has stopped sending reads here, and ends all else. */
  serving: AbortSignal;
  /** Told of a part that has failed for good. */
  onFatal: (error: unknown) => void;
}

export interface Running {
  /** Resolves once reads are worth sending here. */
  warm: Promise<unknown>;
  /** Resolves once the Lease has been handed back. */
  resigned: Promise<unknown>;
}

/** Starts all parts but the port and its certificate. Gives nothing if it is stopped before the watches have synced. */
export async function run(parts: Parts, { leading, serving, onFatal }: Life): Promise<Running | undefined> {
  const { objects, fleet, readings, credentials, forwarder, adapter } = parts;
  const watches = [
    objects,
    parts.schedules,
    parts.hpas,
    parts.proxies,
    parts.targets,
    parts.scope,
    credentials,
  ];
  void untilAborted(serving).then(() => parts.collector.stop());
  for (const part of watches) part.run(serving).catch(onFatal);
  await Promise.race([Promise.all(watches.map(({ synced }) => synced)), untilAborted(leading)]);
  if (leading.aborted) return undefined;

  objects.onChange((key) => fleet.follow(key));
  credentials.onChange((kind, namespace, name) => readings.authenticationChanged(kind, namespace, name));
  for (const { key } of objects.values()) fleet.follow(key);
  // Readiness does not wait for the ScaledJobs: no HPA reads their values.
  for (const part of [parts.scaledJobs, parts.steps, adapter, forwarder, parts.peers])
    part?.run(serving).catch(onFatal);
  const resigned = parts.election.run(leading).catch(onFatal);
  parts.controller.run(leading).catch(onFatal);
  return { resigned, warm: Promise.all([firstSweep(parts, leading), adapter?.warm, forwarder?.warm]) };
}

async function firstSweep({ fleet, clock }: Parts, signal: AbortSignal): Promise<void> {
  const deadline = clock.now() + FIRST_SWEEP_MS;
  while (fleet.pendingCount() > 0 && clock.now() < deadline && !signal.aborted)
    await sleep(clock, 200, signal);
}
