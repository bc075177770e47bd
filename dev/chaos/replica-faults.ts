import { connectionsOf } from "../machine/proc.ts";
import type { Replica } from "../cluster/replica.ts";
import { divertStream } from "../faults/stream-link.ts";
import { sleep } from "../machine/wait.ts";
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

  async "both replicas crash"({ world: { upbeat, apps } }) {
    await upbeat.stop("SIGKILL");
    // Steps live in the replicas' memory. The watch may yet report one that was made just before.
    await sleep(1000);
    for (const { history } of apps) history.steps = [];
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

  "the follower is cut off from the source": cutOff("follower"),
  "the leader is cut off from the source": cutOff("leader"),
};

function cutOff(role: "leader" | "follower"): Disturbances[string] {
  return async ({ world, hold, note }) => {
    const { upbeat, source, apps } = world;
    const leading = await upbeat.leader();
    const victim = upbeat.replicas.find(
      (replica) => (replica === leading) === (role === "leader"),
    ) as Replica;
    note(victim.name);
    const isVictims = connectionsOf(victim.program.pid, source.port);
    world.isCutOff = ({ clientPort }) => isVictims(clientPort);
    // Its failures justify a fallback only while it leads with no follower to ask.
    const excuseIfAlone = async (): Promise<void> => {
      const [leads, peers] = await Promise.all(
        ["upbeat_leader", "upbeat_stream_peers"].map((name) => victim.metric(name).catch(() => undefined)),
      );
      if (leads !== 0 && !peers) for (const app of apps) app.noteFailure();
    };
    const timer = setInterval(() => void excuseIfAlone(), 1000);
    await hold(30);
    world.isCutOff = undefined;
    await sleep(6000);
    clearInterval(timer);
  };
}
