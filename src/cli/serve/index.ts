import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { assemble, type Io } from "../../app/assemble.ts";
import { checkFlags, type ServeFlags } from "../../app/flags.ts";
import { run } from "../../app/run.ts";
import { scrape } from "../../app/scrape.ts";
import { untilAborted } from "../../kube/backoff.ts";
import { KubeClient } from "../../kube/client.ts";
import { Network } from "../../net/network.ts";
import { ownAddress } from "../../peers/address.ts";
import { dial } from "../../peers/handshake.ts";
import { sleep, systemClock as clock, within } from "../../telemetry/clock.ts";
import { startHealthServer } from "../../telemetry/health-server.ts";
import { createLogger, messageOf } from "../../telemetry/logger.ts";
import { VERSION } from "../../telemetry/version.ts";
import { clusterAccess } from "../cluster-access.ts";
import { retuneV8ForSize } from "./v8.ts";

/** Runs until SIGTERM or SIGINT, and then ends the process. Rejects if it cannot start. */
export async function runServe(flags: ServeFlags): Promise<never> {
  checkFlags(flags);
  const [leading, serving] = [new AbortController(), new AbortController()];
  setMaxListeners(0, leading.signal, serving.signal);
  const io = realIo(flags);
  // Without rules, none of their code is loaded.
  if (flags.adapterConfig)
    io.adapter = await (await import("../../app/adapter.ts")).prepareAdapter(flags, io);
  const parts = assemble(flags, io, serving.signal);
  const { log, api, objects } = parts;
  for (const name of ["SIGTERM", "SIGINT"]) process.once(name, () => leading.abort());

  let waitingFor: string | undefined = "waiting for the watches to sync";
  await startHealthServer({
    address: flags.bindAddress,
    port: flags.metricsPort,
    metrics: parts.metrics,
    unreadiness: () => (leading.signal.aborted ? "shutting down" : waitingFor),
    scrape: () => scrape(parts),
    detail: flags.plainMetrics,
  });
  log.info({ version: VERSION }, "starting");

  const onFatal = (error: unknown): never => {
    log.fatal({ cause: messageOf(error) }, "cannot go on");
    process.exit(1);
  };
  retuneV8ForSize(objects);
  parts.certificates.run(serving.signal).catch(onFatal);
  const running = await run(parts, { leading: leading.signal, serving: serving.signal, onFatal });
  if (!running) process.exit(0);
  const served = api.run(serving.signal, () => scrape(parts)).catch(onFatal);
  void (async (): Promise<void> => {
    waitingFor = "waiting for the first values";
    await running.warm;
    waitingFor = "waiting for a certificate";
    await api.listening;
    waitingFor = undefined;
    log.info({ objects: objects.size }, "ready");
  })();

  await untilAborted(leading.signal);
  log.info("shutting down");
  api.drain();
  await Promise.all([sleep(clock, flags.shutdownDelay * 1000), within(clock, 10_000, running.resigned)]);
  serving.abort();
  await within(clock, 5000, served);
  process.exit(0);
}

function realIo(flags: ServeFlags): Io {
  const access = clusterAccess(flags, "serve");
  const name = process.env.POD_NAME || hostname();
  const address = ownAddress({
    bindAddress: flags.bindAddress,
    podIp: process.env.POD_IP,
    port: flags.securePort,
  });
  return {
    kube: new KubeClient(access),
    network: new Network({
      allowedSources: flags.allowSource,
      identityRecipients: flags.allowCloudIdentity,
      identityScopes: flags.allowCloudScope,
      ownPorts: [flags.securePort, flags.metricsPort],
      caDirectories: flags.caDir,
    }),
    dial,
    clock,
    log: createLogger(flags.logLevel),
    access,
    self: { name, address, identity: `${name}_${randomUUID()}` },
  };
}
