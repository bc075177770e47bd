import type { Adapter } from "../adapter/adapter.ts";
import type { MetricReader, WaitingReader } from "../model/metric-read.ts";

export interface Readers {
  fleet: MetricReader;
  adapter: Pick<Adapter, "mayServe" | "readExternal"> | undefined;
  forwarder: MetricReader | undefined;
  ownsObject(namespace: string, name: string): boolean;
}

/** Who answers for an external metric: the ScaledObject that it names, else the rules, else the other provider. */
export function externalReader({ fleet, adapter, forwarder, ...scope }: Readers): WaitingReader {
  return {
    read(read) {
      const { namespace, metric, objectName } = read;
      if (objectName !== undefined)
        return (scope.ownsObject(namespace, objectName) ? fleet : (forwarder ?? fleet)).read(read);
      if (!forwarder) return adapter ? adapter.readExternal(read) : fleet.read(read);
      if (!adapter?.mayServe(metric)) return forwarder.read(read);
      const served = adapter.readExternal(read);
      return served instanceof Promise
        ? served.then((late) => (late.kind === "unknown" ? forwarder.read(read) : late))
        : served;
    },
  };
}
