import { badReply, SourceError } from "../../net/errors.ts";
import { parseHostPort } from "../../net/host-port.ts";
import { fieldsOf } from "../../net/json.ts";

export interface ConsumerName {
  account: string | undefined;
  accountID: string;
  stream: string;
  consumer: string;
}

/** What one server says of a consumer. */
export interface View {
  serverId: unknown;
  clustered: boolean;
  /** What this server lacks, if anything. In a cluster, another may have it. */
  lacks?: "account" | "stream" | "consumer";
  leader?: unknown;
  lag?: number | undefined;
}

const itemsOf = (list: unknown): unknown[] => (Array.isArray(list) ? list : []);
const named = (list: unknown, name: string): unknown =>
  itemsOf(list).find((item) => fieldsOf(item).name === name);
const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

/** From a reply to `/jsz`. */
export function viewOf(reply: unknown, name: ConsumerName): View {
  const { server_id: serverId, meta_cluster: meta, account_details: accounts } = fieldsOf(reply);
  const size = fieldsOf(meta).cluster_size;
  const view = { serverId, clustered: isCount(size) && size > 1 };
  const account = itemsOf(accounts)
    .map(fieldsOf)
    .find(({ id, name: its }) => id === name.accountID || (its !== undefined && its === name.account));
  if (!account) return { ...view, lacks: "account" };
  const stream = named(account.stream_detail, name.stream);
  if (!stream) return { ...view, lacks: "stream" };
  const consumer = named(fieldsOf(stream).consumer_detail, name.consumer);
  if (!consumer) return { ...view, lacks: "consumer" };
  const { num_pending: waiting, num_ack_pending: working, cluster } = fieldsOf(consumer);
  const lag = isCount(waiting) && isCount(working) ? waiting + working : undefined;
  return { ...view, leader: fieldsOf(cluster).leader, lag };
}

export function lagOf({ lacks, lag }: View): number {
  if (lacks) throw new SourceError("rejected", `JetStream has no such ${lacks}; check its name`);
  if (lag === undefined) badReply("the reply has no counts for the consumer");
  return lag;
}

/**
 * The hosts of a cluster's servers, from a reply to `/varz`: those that it advertises, or else
 * `<name>.<endpoint>`, as under a headless Service. The leader comes first where its name tells.
 */
export function hostsOf(varz: unknown, endpointHost: string, leader: unknown): string[] {
  const { connect_urls: advertised, cluster } = fieldsOf(varz);
  const hostsIn = (list: unknown): string[] =>
    itemsOf(list).flatMap((url) => (typeof url === "string" ? (parseHostPort(url)?.host ?? []) : []));
  const names = [leader, ...hostsIn(fieldsOf(cluster).urls).map((host) => host.split(".")[0])];
  const byName = names.flatMap((name) => (typeof name === "string" ? `${name}.${endpointHost}` : []));
  return [...new Set(hostsIn(advertised).length > 0 ? hostsIn(advertised) : byName)];
}
