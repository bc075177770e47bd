import { readFile } from "node:fs/promises";
import { Adapter, type AdapterFactory } from "../adapter/adapter.ts";
import { Prometheus } from "../adapter/prometheus.ts";
import { RulesFile } from "../adapter/rules-file.ts";
import { signIn } from "../adapter/sign-in.ts";
import { loadClusterAccess } from "../kube/kubeconfig.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { Io } from "./assemble.ts";
import type { ServeFlags } from "./flags.ts";

const RELIST_MS = 10 * 60_000;

/** Rejects if a file that a flag names cannot be read. Rules that are broken stop nothing, and show in `status`. */
export async function prepareAdapter(flags: ServeFlags, io: Omit<Io, "adapter">): Promise<AdapterFactory> {
  const {
    adapterConfig: path = "",
    prometheusAuthConfig,
    metricsRelistInterval = RELIST_MS,
    metricsMaxAge,
  } = flags;
  const { kube, log, clock, network } = io;
  const read = (): Promise<string> => readFile(path, "utf8");
  await read().catch((error: unknown) => {
    throw new Error(`--adapter-config cannot be read: ${messageOf(error)}`);
  });
  const file = new RulesFile(path, read, log);
  await file.reload();

  const lender = prometheusAuthConfig
    ? loadClusterAccess(prometheusAuthConfig)
    : flags.prometheusAuthIncluster && io.access;
  const url = new URL(flags.prometheusUrl ?? "");
  const settings = {
    url,
    headers: flags.prometheusHeader,
    tokenFile: flags.prometheusTokenFile,
    caFile: flags.prometheusCaFile,
    certFile: flags.prometheusClientTlsCertFile,
    keyFile: flags.prometheusClientTlsKeyFile,
    borrowed: lender ? () => lender.credentials() : undefined,
  };
  await signIn(settings);
  const prometheus = new Prometheus({
    url,
    verb: flags.prometheusVerb,
    signIn: () => signIn(settings),
    network,
    clock,
  });
  const times = { relistMs: metricsRelistInterval, maxAgeMs: metricsMaxAge ?? metricsRelistInterval };
  return (parts) =>
    new Adapter({
      ...parts,
      ...times,
      kube,
      log,
      clock,
      file,
      prometheus,
      partialResult: flags.partialResult,
    });
}
