import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer, type AddressInfo, type Server } from "node:net";

export const LOOPBACK = "127.0.0.1";
const BACKLOG = 4096;

export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK, BACKLOG), "listening");
  return (server.address() as AddressInfo).port;
}

/**
 * A port for another program to listen on. It lies below the range that the kernel gives to outgoing
 * connections, so none of those takes it while that program starts or restarts.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    // The UDP port of that number stays bound, so that no test in this process or another is given it too.
    const [claim, probe] = [createSocket("udp4").unref(), createServer()];
    try {
      await once(claim.bind(port, LOOPBACK), "listening");
      await listen(probe, port);
      await once(probe.close(), "close");
      return port;
    } catch (error) {
      claim.close();
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}
