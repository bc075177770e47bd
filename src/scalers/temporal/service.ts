// The three calls that we make of Temporal's WorkflowService, with only the fields that we use.
import { Metadata, status, type ServiceError } from "@grpc/grpc-js";
import { fromJSON, type MethodDefinition, type ServiceDefinition } from "@grpc/proto-loader";
import protobuf from "protobufjs";
import { SourceError } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import type { Server } from "../base/source.ts";
import { kindOf, unary } from "../external/calls.ts";
import type { Peer } from "../external/peer.ts";

const PROTO = `syntax = "proto3";
package temporal.api.workflowservice.v1;
service WorkflowService {
  rpc DescribeTaskQueue(QueueRequest) returns (QueueReply);
  rpc DescribeWorkerDeploymentVersion(DeploymentRequest) returns (DeploymentReply);
  rpc CountWorkflowExecutions(CountRequest) returns (CountReply);
}
message Stats { int64 backlog = 1; float dispatchRate = 4; }
message Queue { string name = 1; int32 kind = 2; }
message Versions { repeated string buildIds = 1; bool unversioned = 2; bool allActive = 3; }
message QueueRequest {
  string namespace = 1; Queue queue = 2; int32 type = 3; int32 mode = 5; Versions versions = 6;
  repeated int32 types = 7; bool reportStats = 8;
}
message OfType { Stats stats = 2; }
message OfVersion { map<int32, OfType> types = 1; }
message QueueReply { map<string, OfVersion> versions = 3; Stats stats = 5; }
message Deployment { string buildId = 1; string deploymentName = 2; }
message DeploymentRequest { string namespace = 1; Deployment deployment = 3; bool reportStats = 4; }
message DeploymentQueue { string name = 1; int32 type = 2; Stats stats = 3; }
message DeploymentReply { repeated DeploymentQueue queues = 2; }
message CountRequest { string namespace = 1; string query = 2; }
message CountReply { int64 count = 1; }`;

const SERVICE = fromJSON(protobuf.parse(PROTO).root.toJSON(), { longs: Number, defaults: true })[
  "temporal.api.workflowservice.v1.WorkflowService"
] as ServiceDefinition;

export interface Stats {
  backlog: number;
  dispatchRate: number;
}

type WithStats = { stats: Stats | null };

interface Replies {
  DescribeTaskQueue: WithStats & { versions: Record<string, { types: Record<string, WithStats> }> };
  DescribeWorkerDeploymentVersion: { queues: (WithStats & { name: string; type: number })[] };
  CountWorkflowExecutions: { count: number };
}

export interface Frontend extends Server {
  peer: Peer;
  apiKey: string | undefined;
  network: Network;
}

const ADVICE: Partial<Record<status, string>> = {
  [status.UNAVAILABLE]: "check endpoint and the TLS settings",
  [status.NOT_FOUND]: "check the namespace and the deployment's version",
  [status.UNAUTHENTICATED]: "check apiKey",
  [status.PERMISSION_DENIED]: "the credentials need read access to the namespace",
};

export function call<Method extends keyof Replies>(
  { peer, apiKey, network }: Frontend,
  method: Method,
  request: { namespace: string } & Record<string, unknown>,
  signal: AbortSignal,
): Promise<Replies[Method]> {
  const metadata = new Metadata();
  // Temporal Cloud routes by it.
  metadata.set("temporal-namespace", request.namespace);
  if (apiKey) metadata.set("authorization", `Bearer ${apiKey}`);
  const failure = ({ code }: ServiceError): SourceError =>
    new SourceError(
      kindOf(code),
      `${method} on ${peer.authority} failed with ${status[code] ?? "an unknown status"}; ${ADVICE[code] ?? "see the server's log"}`,
    );
  const definition = SERVICE[method] as MethodDefinition<object, Replies[Method]>;
  return unary(peer, network, { method, definition, request, metadata, failure }, signal);
}
