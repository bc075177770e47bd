import { unusable } from "../../net/errors.ts";
import { flag, parsed, parseFields, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import type { Credentials, Scaler } from "../types.ts";
import { parseAddress, peerAt, tlsOf, type Address, type Peer } from "./peer.ts";
import type { ScaledObjectRef } from "./protocol.ts";
import { followPushes, polledSource } from "./source.ts";

/** It goes to the scaler with every call, and many keys can name one long variable. */
export const MAX_SENT_METADATA_LENGTH = 512 * 1024;

const FIELDS = {
  scalerAddress: {
    kind: "string",
    required: true,
    description: "The scaler's host:port. Every key, known or not, is also sent to the scaler.",
  },
  enableTLS: flag("Use TLS even with no caCert or client certificate among the parameters."),
  unsafeSsl: flag("Accept any server certificate."),
} as const satisfies Fields;

interface Config extends ConfigOf<typeof FIELDS> {
  address: Address;
  /** With its `…FromEnv` keys still naming variables. */
  reference: ScaledObjectRef;
  underFormula: boolean;
}

const peerOf = (config: Config, credentials: Credentials): Peer =>
  peerAt(config.address, tlsOf(config, credentials), credentials);
const namesVariable = (key: string): boolean => key.endsWith("FromEnv");

function resolved({ reference }: Config, { environment }: Credentials): ScaledObjectRef {
  const entries = Object.entries(reference.scalerMetadata).flatMap(([key, written]): [string, string][] => {
    if (!namesVariable(key)) return [[key, written]];
    const value = Object.hasOwn(environment, written.trim()) ? environment[written.trim()] : undefined;
    return value ? [[key, value]] : [];
  });
  if (
    entries.reduce((total, [key, value]) => total + key.length + value.length, 0) > MAX_SENT_METADATA_LENGTH
  ) {
    const message = `the metadata is over ${MAX_SENT_METADATA_LENGTH} characters long with its variables filled in; send less`;
    unusable(message);
  }
  return { ...reference, scalerMetadata: Object.fromEntries(entries) };
}

export const external: Scaler<Config> = {
  type: "external",
  kedaName: "externalScaler",
  parameters: ["caCert", "tlsClientCert", "tlsClientKey"],
  fields: FIELDS,

  parse(metadata, { objectName: name, namespace, underFormula }) {
    const { config, problems } = parseFields(FIELDS, metadata, { forwardsUnknown: true });
    if (!config) return { problems };
    const address = parseAddress(config.scalerAddress);
    if (!address) {
      const message =
        "must be host:port or dns:///host:port; other schemes, such as http:// and unix:, are not supported";
      return { problems: [...problems, problemAt("error", "scalerAddress", message)] };
    }
    const reference = { name, namespace, scalerMetadata: metadata };
    return parsed({ ...config, address, reference, underFormula }, problems);
  },

  describe: () => ({ kind: "remote" }),

  variables: ({ reference }) =>
    Object.entries(reference.scalerMetadata).flatMap(
      ([key, name]) => (namesVariable(key) && name.trim()) || [],
    ),

  connect: (config, credentials, { network }) =>
    polledSource(peerOf(config, credentials), resolved(config, credentials), config.underFormula, network),
};

export const externalPush: Scaler<Config> = {
  ...external,
  type: "external-push",
  kedaName: "externalPushScaler",

  connect(config, credentials, { network }) {
    const [peer, reference] = [peerOf(config, credentials), resolved(config, credentials)];
    const source = polledSource(peer, reference, config.underFormula, network);
    return {
      ...source,
      key: `${source.key} push`,
      subscribe: (onActive, signal) => void followPushes(peer, reference, network, onActive, signal),
    };
  },
};
