import { createSocket, type Socket } from "node:dgram";
import { NODE_ADDRESS } from "./layout.ts";

const HEADER_BYTES = 12;
const TYPE_A = 1;

/** Stands in for CoreDNS, with the IPv4 address of each name that `addresses` has. */
export function startDns(addresses: ReadonlyMap<string, string>): Socket {
  const socket = createSocket("udp4", (query, from) => {
    const labels: string[] = [];
    let at = HEADER_BYTES;
    for (let length: number | undefined; (length = query[at]); at += length + 1)
      labels.push(query.toString("latin1", at + 1, at + 1 + length));
    const address = addresses.get(labels.join("."));
    // The record points back at the question's name, and lives for 5 s.
    const record =
      address && query.readUInt16BE(at + 1) === TYPE_A
        ? [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 5, 0, 4, ...address.split(".").map(Number)]
        : [];
    const flags = [0x85, address ? 0x80 : 0x83];
    const counts = [0, 1, 0, record.length > 0 ? 1 : 0, 0, 0, 0, 0];
    const reply = [
      ...query.subarray(0, 2),
      ...flags,
      ...counts,
      ...query.subarray(HEADER_BYTES, at + 5),
      ...record,
    ];
    socket.send(Buffer.from(reply), from.port, from.address);
  });
  return socket.bind(53, NODE_ADDRESS);
}
