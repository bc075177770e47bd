// The library's connection and codecs, loaded on first use. Its clients would dial brokers past the address guard.
// Only its callbacks are used, since its promises need Node 22.
export {
  apiVersionsV1,
  Connection,
  findCoordinatorV1,
  findCoordinatorV4,
  listOffsetsV2,
  listOffsetsV7,
  metadataV4,
  metadataV12,
  offsetFetchV3,
  offsetFetchV8,
  protocolErrorsCodesById,
  saslOAuthBearer,
  saslPlain,
  saslScramSha,
} from "@platformatic/kafka";
