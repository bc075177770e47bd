import { gzipSync } from "node:zlib";
import type { Answer } from "../servers/scripted-source.ts";
import type { Disturbances } from "./disturbance.ts";
import { REDIRECT_LOOP } from "./world.ts";

function spoil(fault: Answer, share = 0.25): Disturbances[string] {
  return async ({ world, dice, hold, note }) => {
    const victims = dice.shuffle(world.apps).slice(0, Math.ceil(world.apps.length * share));
    note(`${victims.length} apps`);
    for (const app of victims) app.fault = fault;
    await hold(dice.between(8, 25));
    for (const app of victims) app.fault = undefined;
  };
}

export const SOURCE_FAULTS: Disturbances = {
  "queries hang": spoil({ fault: "hang" }, 0.6),
  "queries are reset": spoil({ fault: "reset" }),
  "bodies drip": spoil({ fault: "drip" }),
  "bodies never end": spoil({ fault: "endless" }, 0.05),
  "bodies inflate to 64 MiB": spoil(
    { body: gzipSync(Buffer.alloc(64 << 20, " ")), headers: { "content-encoding": "gzip" } },
    0.05,
  ),
  "queries are redirected in a loop": spoil(REDIRECT_LOOP, 0.1),
  "queries get 429": spoil({ status: 429 }),
  "bodies are not JSON": spoil({ body: "<html>Bad gateway</html>" }),
  "results are empty": spoil({}),
  "results are NaN": spoil({ value: "NaN" }),
  "the whole source gives 503": spoil({ status: 503 }, 1),

  async "a source's certificate expires"({ world: { tls }, dice, hold }) {
    tls.expire(true);
    await hold(dice.between(8, 25));
    tls.expire(false);
  },
};
