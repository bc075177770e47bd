import { setMaxListeners } from "node:events";
import { releaseAuthenticationFinalizers } from "../../controller/authentication-finalizers.ts";
import { pause, untilAborted } from "../../kube/backoff.ts";
import { startHealthServer } from "../../telemetry/health-server.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { VERSION } from "../../telemetry/version.ts";
import { checkFlags, type ServeFlags } from "../../app/flags.ts";
import { assemble, type Parts } from "../../app/assemble.ts";
import { scrape } from "../../app/scrape.ts";
import { clusterAccess } from "../cluster-access.ts";
import { retuneV8ForSize } from "./v8.ts";

const FIRST_SWEEP_MS = 30_000;

/** Runs until SIGTERM or SIGINT, and then ends the process. Rejects if it cannot start. */
export async function runServe(flags: ServeFlags): Promise<never> {
  checkFlags(flags);
  // Leading ends at the signal; serving goes on until the Service has stopped sending reads here.
  const [leading, serving] = [new AbortController(), new AbortController()];
  setMaxListeners(0, leading.signal, serving.signal);
  const parts = await assemble(flags, clusterAccess(flags, "serve"), serving.signal);
  const { log, api, election, controller } = parts;
  for (const name of ["SIGTERM", "SIGINT"]) process.once(name, () => leading.abort());

  let waitingFor: string | undefined = "waiting for the watches to sync";
  await startHealthServer({
    address: flags.bindAddress,
    port: flags.metricsPort,
    metrics: parts.metrics,
    unreadiness: () => (leading.signal.aborted ? "shutting down" : waitingFor),
    scrape: () => scrape(parts),
  });
  log.info({ version: VERSION }, "starting");

  const supervise = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) => {
      log.fatal({ cause: messageOf(error) }, "cannot go on");
      process.exit(1);
    });
  const { objects, hpas, proxies, targets, scope, credentials, certificates, forwarder } = parts;
  retuneV8ForSize(objects);
  const watches = [objects, parts.schedules, hpas, proxies, targets, scope, credentials];
  for (const part of [...watches, certificates]) void supervise(part.run(serving.signal));
  await Promise.race([Promise.all(watches.map(({ synced }) => synced)), untilAborted(leading.signal)]);
  if (leading.signal.aborted) process.exit(0);

  startCollecting(parts);
  // Readiness does not wait for them: no HPA reads their values.
  void supervise(parts.scaledJobs.run(serving.signal));
  void supervise(parts.steps.run(serving.signal));
  if (forwarder) void supervise(forwarder.run(serving.signal));
  const served = supervise(api.run(serving.signal));
  void supervise(parts.peers.run(serving.signal));
  const elected = supervise(election.run(leading.signal));
  void supervise(controller.run(leading.signal));
  const authentications = (): ReturnType<typeof credentials.authentications> => credentials.authentications();
  void supervise(releaseAuthenticationFinalizers({ ...parts, authentications }, leading.signal));
  void (async (): Promise<void> => {
    waitingFor = "waiting for the first values";
    await Promise.all([firstSweep(parts, leading.signal), forwarder?.warm]);
    waitingFor = "waiting for a certificate";
    await api.listening;
    waitingFor = undefined;
    log.info({ objects: objects.size }, "ready");
  })();

  await untilAborted(leading.signal);
  log.info("shutting down");
  api.drain();
  const delayed = pause(flags.shutdownDelay * 1000, serving.signal);
  await Promise.all([delayed, Promise.race([elected, pause(10_000, serving.signal)])]);
  const closing = pause(5000, new AbortController().signal);
  serving.abort();
  await Promise.race([served, closing]);
  process.exit(0);
}

function startCollecting({ objects, fleet, readings, credentials }: Parts): void {
  objects.onChange((key) => fleet.follow(key));
  credentials.onChange((kind, namespace, name) => readings.authenticationChanged(kind, namespace, name));
  for (const { key } of objects.values()) fleet.follow(key);
}

async function firstSweep({ fleet }: Parts, signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + FIRST_SWEEP_MS;
  while (fleet.pendingCount() > 0 && performance.now() < deadline && !signal.aborted)
    await pause(200, signal);
}
