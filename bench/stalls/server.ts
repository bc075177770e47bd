// A source in a process of its own, so that its work is not measured. It answers with the last reply that it was sent.
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { listen } from "../../dev/machine/ports.ts";

export interface Script {
  body: string;
  gzip?: boolean;
}

let reply = { bytes: Buffer.alloc(0), headers: {} };
const port = await listen(
  createServer((_, response) => response.writeHead(200, reply.headers).end(reply.bytes)),
);
process.on("disconnect", () => process.exit());
process.on("message", ({ body, gzip }: Script) => {
  reply = gzip
    ? { bytes: gzipSync(body), headers: { "content-encoding": "gzip" } }
    : { bytes: Buffer.from(body), headers: {} };
  process.send?.(port);
});
process.send?.(port);
