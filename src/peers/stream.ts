import type { Collector } from "../collector/collector.ts";
import type { Role, Sharing } from "../collector/sharing.ts";
import { Emitter } from "../model/emitter.ts";
import type { Peers } from "../model/peers.ts";
import type { Result } from "../model/result.ts";
import type { Clock } from "../model/time.ts";
import { sleep, within } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import { Channel, HEARTBEAT_MS, SILENCE_MS } from "./channel.ts";
import { findLeader, type FindLeaderOptions } from "./find-leader.ts";
import type { Connection } from "./handshake.ts";
import type { Collecting, Message, Peer, StateMessage } from "./messages.ts";
import { Notes } from "./notes.ts";
import { handleQuery, resultMessage } from "./queries.ts";

const REDIAL_MS = 500;
/** The other replicas have this long to find a new leader, before it takes a failure without their opinion. */
const GATHER_MS = 5000;
const ACKNOWLEDGE_MS = 1000;

export interface StreamOptions extends FindLeaderOptions {
  log: Logger;
  clock: Clock;
  collector: Collector;
  election: FindLeaderOptions["election"] & {
    readonly leading: boolean;
    onChange(listener: () => void): void;
  };
}

interface Link {
  readonly peer: Peer;
  readonly channel: Channel;
  /** On the leader: whether the follower has acknowledged the snapshot. */
  isCaughtUp: boolean;
}

/** This replica's end of the stream: its followers while it leads, and otherwise its link to the leader. */
export class Stream<Note, Report> implements Peers<Note, Report>, Sharing {
  readonly #options: StreamOptions;
  readonly #notes = new Notes<Note>();
  readonly #reports = new Emitter<[report: Report, ageMs: number]>();
  readonly notes = this.#notes.byKey;
  readonly onNote = this.#notes.onArrival;
  readonly onReport = this.#reports.on;
  readonly #followers = new Set<Link>();
  /** `named` is the address that the Lease had when the link was made. */
  #leader: (Link & { named: string | undefined }) | undefined;
  #told: StateMessage | undefined;
  #isJoining = true;
  /** Why this replica does not follow. */
  #cause: string | undefined;
  #asked = 0;
  /** Undefined while this replica does not lead. */
  #term: { since: number; isGathering: boolean } | undefined;
  /** Ends the wait for a reason to dial. */
  #wake = (): void => undefined;

  constructor(options: StreamOptions) {
    this.#options = options;
    options.collector.share(this);
  }

  get role(): Role {
    return this.#leader ? "following" : this.#isJoining ? "joining" : "collecting";
  }

  get leads(): boolean {
    return this.#options.election.leading;
  }

  get roundMs(): number | undefined {
    return this.#told?.roundMs;
  }

  get complete(): boolean {
    return this.#options.election.leading && this.problem === undefined;
  }

  /** Why the replicas do not all share one set of queries, or are not known to. */
  get problem(): string | undefined {
    const { election, roster, self } = this.#options;
    if (this.#leader) return this.#told?.collecting.problem;
    if (election.leading) return roster.problem(this.#present());
    return `${self.name} runs its own queries: ${this.#cause ?? "it has yet to reach the leader"}`;
  }

  /** The replicas that this one has a stream with. */
  get size(): number {
    return this.#leader ? 1 : this.#followers.size;
  }

  collecting(): Collecting {
    if (this.#leader && this.#told) return this.#told.collecting;
    const followers = Array.from(this.#followers, ({ peer }) => peer.name);
    return { by: this.#options.self.name, for: followers, problem: this.problem };
  }

  async publish(key: string, note: Note | undefined): Promise<boolean> {
    if (!this.#options.election.leading) return false;
    this.#broadcast(this.#notes.put(key, note, this.#options.clock.now()));
    const acknowledged = Promise.all(Array.from(this.#followers, ({ channel }) => channel.confirm()));
    const answers = await within(this.#options.clock, ACKNOWLEDGE_MS, acknowledged);
    return answers !== undefined && answers.every(Boolean) && this.complete;
  }

  report(report: Report): void {
    this.#leader?.channel.send({ type: "report", at: this.#options.clock.now(), report });
  }

  ask(query: string, since: number): boolean {
    if (this.role === "joining") return true;
    const link = this.#leader ?? [...this.#followers][this.#asked++ % this.#followers.size];
    link?.channel.send({ type: "want", at: since, query });
    return link !== undefined || (this.leads && this.#term?.isGathering !== false && !this.complete);
  }

  announce(query: string, result: Result<unknown>): void {
    if (this.#leader) this.#leader.channel.send(resultMessage(query, result));
    else if (this.#followers.size > 0) this.#broadcast(resultMessage(query, result));
  }

  noteRead(query: string, subscriber: string, at: number): void {
    this.#leader?.channel.send({ type: "read", at, query, subscriber });
  }

  /** Takes on a follower that has proved itself. It asks for the results that it lacks. */
  admit(connection: Connection): void {
    this.#look();
    const link = this.#open(connection);
    this.#followers.add(link);
    for (const message of this.#notes.snapshot()) link.channel.send(message);
    link.channel.send(this.#state());
    void link.channel.confirm().then((confirmed) => (link.isCaughtUp = confirmed));
    this.#stopGathering();
    this.#options.log.info({ follower: link.peer.name }, "streaming to a follower");
  }

  async run(signal: AbortSignal): Promise<void> {
    const { election, clock } = this.#options;
    election.onChange(() => {
      this.#look();
      this.#wake();
    });
    signal.addEventListener("abort", () => this.#wake());
    await Promise.all([
      sleep(clock, SILENCE_MS, signal).then(() => this.#stopJoining()),
      this.#keepFollowing(signal),
      this.#keepLeading(signal),
    ]);
    for (const link of [this.#leader, ...this.#followers]) link?.channel.close("this replica stops");
  }

  async #keepLeading(signal: AbortSignal): Promise<void> {
    const { election, roster, clock } = this.#options;
    for (; !signal.aborted; await sleep(clock, HEARTBEAT_MS, signal)) {
      // A term can lapse while the election still waits for a reply.
      this.#look();
      if (this.#followers.size > 0) this.#broadcast(this.#state());
      if (election.leading) void roster.forgetDeparted(this.#present());
    }
  }

  async #keepFollowing(signal: AbortSignal): Promise<void> {
    const { election, clock } = this.#options;
    while (!signal.aborted) {
      const changed = new Promise<void>((resolve) => (this.#wake = resolve));
      await this.#follow();
      if (this.#leader || election.leading) await changed;
      // A leader that admits and then drops each connection is not dialled in a tight loop.
      await sleep(clock, this.#cause && election.holder ? REDIAL_MS : REDIAL_MS / 5, signal);
    }
  }

  /** Ends the links that the Lease no longer calls for. */
  #look(): void {
    const { leading, holderAddress } = this.#options.election;
    this.#followTerm(leading);
    if (leading) this.#stopJoining();
    else for (const { channel } of this.#followers) channel.close("this replica no longer leads");
    const link = this.#leader;
    if (link && (leading || (holderAddress !== link.named && holderAddress !== link.peer.address)))
      link.channel.close("the Lease has moved");
  }

  #followTerm(leading: boolean): void {
    const now = this.#options.clock.now();
    this.#term = leading ? (this.#term ?? { since: now, isGathering: true }) : undefined;
    if (this.#term && now - this.#term.since >= GATHER_MS) this.#stopGathering();
  }

  #stopGathering(): void {
    if (!this.#term?.isGathering) return;
    this.#term.isGathering = false;
    this.#options.collector.share(this);
  }

  async #follow(): Promise<void> {
    this.#look();
    const { election, log, collector } = this.#options;
    if (this.#leader || election.leading) return;
    const named = election.holderAddress;
    if (!election.holder && !election.isOutOfTouch) return void (this.#cause = "no replica leads");
    try {
      const connection = await findLeader(this.#options);
      this.#leader = { ...this.#open(connection), named };
      this.#isJoining = false;
      this.#cause = undefined;
      // Each has collected alone. With two results a poll apart, the HPA would swing between them.
      for (const [query, at] of collector.sharedResults())
        this.#leader.channel.send({ type: "has", at, query });
      log.info({ leader: connection.peer.name }, "following the leader's stream");
      collector.share(this);
      this.#look();
    } catch (error) {
      const cause = messageOf(error);
      if (cause !== this.#cause) log.info({ cause }, "collecting without the leader");
      this.#cause = cause;
      this.#stopJoining();
    }
  }

  #stopJoining(): void {
    if (!this.#isJoining) return;
    this.#isJoining = false;
    this.#options.collector.share(this);
  }

  #open({ peer, socket }: Connection): Link {
    const { log, collector, roster, clock } = this.#options;
    roster.meet(peer);
    const channel: Channel = new Channel(clock, socket, {
      onMessage: (message) => this.#handle(message, channel),
      onClose: (cause) => {
        if (this.#leader?.channel === channel) this.#leader = undefined;
        this.#followers.delete(link);
        log.info({ peer: peer.name, cause }, "the stream has ended");
        collector.share(this);
        this.#wake();
      },
    });
    const link = { peer, channel, isCaughtUp: false };
    channel.open();
    return link;
  }

  #handle(message: Message, from: Channel): void {
    const now = this.#options.clock.now();
    if (message.type === "state") this.#told = message;
    else if (message.type === "note" || message.type === "keys") this.#notes.receive(message, now);
    else if (message.type === "report") this.#reports.emit(message.report as Report, now - message.at);
    else {
      handleQuery(message, {
        collector: this.#options.collector,
        isLeader: from !== this.#leader?.channel,
        reply: (answer) => from.send(answer),
        passOn: (result) => this.#broadcast(result, from),
      });
    }
  }

  #broadcast(message: Message, except?: Channel): void {
    for (const { channel } of this.#followers) if (channel !== except) channel.send(message);
  }

  #state(): StateMessage {
    return { type: "state", roundMs: this.#options.collector.roundMs, collecting: this.collecting() };
  }

  #present(): Peer[] {
    const caughtUp = [...this.#followers].filter(({ isCaughtUp }) => isCaughtUp);
    return [this.#options.self, ...caughtUp.map(({ peer }) => peer)];
  }
}
