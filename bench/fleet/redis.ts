import { installTools } from "../../dev/machine/tools.ts";
import { Valkey } from "../../dev/servers/valkey.ts";
import type { SourceKind } from "./source.ts";

/** One real Valkey, with one list for each app. */
export const redis: SourceKind = {
  install: () => installTools(["valkey-server"]),
  async start({ cluster }) {
    const server = await Valkey.start();
    cluster.onStop(() => server.remove());
    return {
      ports: [server.port],
      trigger: ({ name }) => ({
        type: "redis",
        metadata: { address: server.address, listName: name, listLength: "10" },
      }),
      async setLoad({ name }, load) {
        const missing = load - (await server.call<number>("LLEN", name));
        await server.call("RPUSH", name, ...Array<string>(missing).fill("job"));
      },
      // Every read ends in one LLEN, whether a script sends it or not. The server counts a script's commands too.
      async requests() {
        const stats = await server.call<string>("INFO", "commandstats");
        return Number(/^cmdstat_llen:calls=(\d+)/m.exec(stats)?.[1] ?? 0);
      },
    };
  },
};
