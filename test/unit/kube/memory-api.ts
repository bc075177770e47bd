export { MemoryApi } from "../../../dev/sim/cluster/api.ts";
export type { Call, Fault } from "../../../dev/sim/cluster/client.ts";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- objects of any kind, as JSON
export type Json = any;
