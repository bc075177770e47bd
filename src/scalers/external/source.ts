import { setTimeout as sleep } from "node:timers/promises";
import type { ExternalMetric } from "../../model/plan.ts";
import { digest } from "../../net/digest.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { usableTarget } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import type { Source } from "../types.ts";
import type { Peer } from "./peer.ts";
import type { Methods, ScaledObjectRef } from "./protocol.ts";
import { UNUSED_TARGET } from "../base/metric.ts";

export const MAX_METRICS_PER_SCALER = 32;
export const FIRST_RECONNECT_MS = 2000;
export const LONGEST_RECONNECT_MS = 60_000;
const PUSHES_MERGED_MS = 100;
// A name becomes a segment of a URL's path.
const METRIC_NAME = /^[^/%\p{C}]{0,250}$/u;

let loading: Promise<typeof import("./client.ts")> | undefined;
const client = (): NonNullable<typeof loading> => (loading ??= import("./client.ts"));

function metricsIn(
  { metricSpecs }: Methods["GetMetricSpec"]["response"],
  { authority }: Peer,
  underFormula: boolean,
): ExternalMetric[] {
  const bad = (what: string): SourceError =>
    new SourceError("badReply", `GetMetricSpec on ${authority} gave ${what}`);
  if (metricSpecs.length === 0) throw bad("no metric");
  if (metricSpecs.length > MAX_METRICS_PER_SCALER) throw bad(`over ${MAX_METRICS_PER_SCALER} metrics`);
  return metricSpecs.map(({ metricName: name, targetSize, targetSizeFloat }) => {
    if (!METRIC_NAME.test(name)) throw bad("a metric name that is too long, or holds / or %");
    const given = targetSizeFloat > 0 ? targetSizeFloat : targetSize;
    const target = usableTarget(given) ?? (underFormula ? UNUSED_TARGET : undefined);
    if (target !== undefined) return { name, target };
    throw bad(`a target of ${given}, but an HPA needs a finite one of at least 0.001`);
  });
}

/** KEDA hands every value to the HPA, which adds them up. */
function valueIn({ metricValues }: Methods["GetMetrics"]["response"], { authority }: Peer): number {
  if (metricValues.length === 0) throw new SourceError("empty", `GetMetrics on ${authority} gave no value`);
  let total = 0;
  for (const { metricValue, metricValueFloat } of metricValues) {
    total += metricValueFloat <= 0 ? metricValue : metricValueFloat;
  }
  if (Number.isFinite(total)) return total;
  badReply(`GetMetrics on ${authority} gave a value that is NaN or infinite`);
}

export function polledSource(
  peer: Peer,
  reference: ScaledObjectRef,
  underFormula: boolean,
  network: Network,
): Source {
  return {
    key: digest(peer.key, reference, underFormula),
    origin: `grpc://${peer.authority}`,
    timeoutMs: DEFAULT_TIMEOUT_MS,

    async describe(signal) {
      const { call } = await client();
      return metricsIn(await call(peer, network, "GetMetricSpec", reference, signal), peer, underFormula);
    },

    async read(signal, metrics) {
      const { call } = await client();
      const values: number[] = [];
      // In turn, and IsActive last: some scalers answer it from what GetMetrics has just fetched.
      for (const { name } of metrics) {
        const request = { scaledObjectRef: reference, metricName: name };
        values.push(valueIn(await call(peer, network, "GetMetrics", request, signal), peer));
      }
      return { values, active: (await call(peer, network, "IsActive", reference, signal)).result };
    },
  };
}

/** Keeps a stream open until the signal aborts. Polls go on meanwhile, and they report what is wrong. */
export async function followPushes(
  peer: Peer,
  reference: ScaledObjectRef,
  network: Network,
  onActive: () => void,
  signal: AbortSignal,
): Promise<void> {
  let waitMs = FIRST_RECONNECT_MS;
  let passedOnAt = -Infinity;
  const onMessage = (active: boolean): void => {
    waitMs = FIRST_RECONNECT_MS;
    if (!active || signal.aborted || performance.now() - passedOnAt < PUSHES_MERGED_MS) return;
    passedOnAt = performance.now();
    onActive();
  };
  while (!signal.aborted) {
    const openedAt = performance.now();
    const endedWell = await client()
      .then(({ streamIsActive }) => streamIsActive(peer, network, reference, onMessage, signal))
      .then(
        () => true,
        () => false,
      );
    if (endedWell || performance.now() - openedAt > LONGEST_RECONNECT_MS) waitMs = FIRST_RECONNECT_MS;
    await sleep(waitMs, undefined, { signal }).catch(() => undefined);
    waitMs = Math.min(2 * waitMs, LONGEST_RECONNECT_MS);
  }
}
