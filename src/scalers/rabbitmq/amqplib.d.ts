declare module "*/amqplib/lib/connection.js" {
  export class Connection {
    constructor(socket: import("node:net").Socket);
    /** `fields` are those of AMQP's start-ok, tune-ok and open. */
    open(fields: object, done: (error: Error | null) => void): void;
  }
}

declare module "*/amqplib/lib/channel_model.js" {
  export const ChannelModel: new (connection: object) => import("amqplib").ChannelModel;
}
