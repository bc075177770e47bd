import type { Replica } from "../cluster/replica.ts";
import { divertStream } from "../faults/stream-link.ts";
import type { Disturbances, Turn } from "./disturbance.ts";

const PAST_THE_LEASE_SECONDS = 22;

async function leader({ world, note }: Turn): Promise<Replica> {
  const replica = await world.upbeat.leader();
  note(replica.name);
  return replica;
}

export const REPLICA_FAULTS: Disturbances = {
  async "rolling restart"({ world, dice }) {
    for (const replica of dice.shuffle(world.upbeat.replicas)) await replica.restart();
  },

  async "the leader crashes"(turn) {
    const replica = await leader(turn);
    await replica.stop("SIGKILL");
    await turn.hold(turn.dice.between(0, 20));
    await replica.start();
  },

  async "both replicas crash"({ world: { upbeat } }) {
    await upbeat.stop("SIGKILL");
    await Promise.all(upbeat.replicas.map((replica) => replica.start()));
  },

  async "the leader freezes"(turn) {
    const replica = await leader(turn);
    replica.signal("SIGSTOP");
    await turn.hold(PAST_THE_LEASE_SECONDS);
    replica.signal("SIGCONT");
  },

  async "the stream goes silent"({ world: { cluster, upbeat }, dice, hold, note }) {
    // Another fault may keep the replicas from the Lease, or move it, and then there is no stream to cut.
    const proxy = await divertStream(cluster, upbeat).catch(() => note("there was no stream"));
    proxy?.set("silent");
    await hold(dice.between(5, 30));
    proxy?.set("pass");
    proxy?.resetOpen();
    // The Lease names the proxy until another term begins.
    await (await upbeat.leader()).restart();
  },
};
