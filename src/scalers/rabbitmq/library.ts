// amqplib's connection and channels, loaded on first use. Its own `connect` dials by itself, and shows
// neither the socket nor the connection until the handshake is over, too late to catch an error in it.
// The package does not export these files, so package.json pins its version.
export { ChannelModel } from "../../../node_modules/amqplib/lib/channel_model.js";
export { Connection } from "../../../node_modules/amqplib/lib/connection.js";
