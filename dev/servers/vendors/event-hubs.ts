import { createHmac } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo, Socket } from "node:net";
import rhea, { type EventContext, type Message, type Sender } from "rhea";
import { LOOPBACK } from "../../machine/ports.ts";

const KEY = "hub-key";
const { types } = rhea;
const STRING = 0xa1;

/** The sequence numbers of a partition's oldest and newest events. */
export type Span = [first: number, last: number];

function isSigned(token: unknown): boolean {
  const {
    sr = "",
    se,
    sig,
  } = Object.fromEntries(new URLSearchParams(String(token).replace("SharedAccessSignature ", "")));
  const text = `${encodeURIComponent(sr).toLowerCase()}\n${se}`;
  return sr.includes("/orders") && sig === createHmac("sha256", KEY).update(text).digest("base64");
}

function answer(
  { application_properties: asked = {}, body }: Message,
  partitions: readonly Span[],
): [status: number, body?: object] {
  if (asked.operation === "put-token") return [isSigned(body) ? 202 : 401];
  if (!isSigned(asked.security_token)) return [401];
  if (asked.name !== "orders") return [404];
  if (asked.type === "com.microsoft:eventhub") {
    const ids = types.wrap_array(
      partitions.map((_, at) => `${at}`),
      STRING,
      undefined,
    );
    return [
      200,
      {
        name: "orders",
        created_at: new Date(0),
        partition_ids: ids,
        georeplication_factor: types.wrap_int(1),
      },
    ];
  }
  const [first, last] = partitions[Number(asked.partition)] ?? [-1, -1];
  const numbers = {
    begin_sequence_number: types.wrap_long(first),
    last_enqueued_sequence_number: types.wrap_long(last),
  };
  const rest = {
    last_enqueued_offset: "0",
    last_enqueued_time_utc: new Date(0),
    is_partition_empty: last < first || last < 0,
  };
  return [200, { name: "orders", partition: asked.partition as string, ...numbers, ...rest }];
}

/** The nodes `$cbs` and `$management` of an Event Hubs namespace with the hub `orders`, over plain AMQP 1.0. */
export async function startEventHubs(
  partitions: readonly Span[],
): Promise<{ connection: string; host: string; close(): void }> {
  const container = rhea.create_container();
  (container.sasl_server_mechanisms as { enable_anonymous(): void }).enable_anonymous();
  const replyLinks = new Map<string, Sender>();
  container.on("sender_open", ({ sender }: Required<EventContext>) => {
    sender.set_source(sender.source);
    sender.set_target(sender.target);
    replyLinks.set(sender.target.address, sender);
  });
  container.on("receiver_open", ({ receiver }: Required<EventContext>) =>
    receiver.set_target(receiver.target),
  );
  container.on("message", ({ message }: Required<EventContext>) => {
    const [status, body = null] = answer(message, partitions);
    const reply = {
      correlation_id: message.message_id,
      application_properties: { "status-code": types.wrap_int(status) },
      body,
    };
    replyLinks.get(message.reply_to ?? "")?.send(reply);
  });
  for (const event of ["disconnected", "error"]) container.on(event, () => undefined);
  const server = container.listen({ host: LOOPBACK, port: 0, sender_options: { snd_settle_mode: 1 } });
  const sockets: Socket[] = [];
  await once(
    server.on("connection", (socket: Socket) => sockets.push(socket)),
    "listening",
  );
  const host = `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  return {
    host,
    connection: `Endpoint=sb://${host};SharedAccessKeyName=reader;SharedAccessKey=${KEY};UseDevelopmentEmulator=true;EntityPath=orders`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
