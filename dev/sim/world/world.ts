import { createHash } from "node:crypto";
import { MemoryApi, type Change, type Doc } from "../cluster/api.ts";
import { Dice } from "../dice.ts";
import type { AppHistory, History, JobHistory, Sourced } from "../history.ts";
import type { Fault, Happening, Story, UserAct } from "../story/story.ts";
import type { Kernel } from "../time/kernel.ts";
import { callFaults } from "./api-faults.ts";
import { withDefaults } from "./hpa-arithmetic.ts";
import { HpaController, HPAS, type Hpa } from "./hpa-controller.ts";
import { runJobs } from "./jobs.ts";
import { applyScaledJob, Owner } from "./owner.ts";
import { Replicas } from "./replicas.ts";
import type { Stage } from "./stage.ts";
import { installKinds, Workload, type Scalable } from "./workloads.ts";

export interface WithConditions extends Doc {
  status?: { conditions?: { type: string; status: string; message?: string }[] };
}

interface Event extends Doc {
  regarding: { name: string };
  reason: string;
  note: string;
}

interface Tenant {
  past: AppHistory;
  workload: Workload;
  owner: Owner;
  hpa: HpaController;
}

const CALLS_KEPT = 100;
const USER_ACTS = new Set([
  "load",
  "edit",
  "remove",
  "editJob",
  "scale",
  "deleteHpa",
  "recreate",
  "pause",
  "window",
  "surge",
  "stall",
]);
const isUserAct = (one: UserAct | Fault): one is UserAct => USER_ACTS.has(one.kind);

/** A cluster in which a story is played. It judges nothing, and keeps the history for those who do. */
export class World {
  readonly stage: Stage;
  readonly replicas: Replicas;
  readonly #tenants = new Map<string, Tenant>();
  readonly #digest = createHash("sha256");
  readonly #jobControllers: ((change: Change) => void)[];

  constructor(kernel: Kernel, story: Story, trace: Stage["trace"]) {
    const { clock } = kernel.world;
    const api = new MemoryApi(clock);
    const history = emptyHistory(story);
    const diceFor = (purpose: string): Dice => new Dice(`${story.seed}/${purpose}`);
    const stage = (this.stage = { kernel, clock, api, history, diceFor, trace });
    this.replicas = new Replicas(stage);
    installKinds(stage);
    for (const past of history.apps) {
      const workload = new Workload(stage, past);
      const hpa = new HpaController(stage, this.replicas, past, workload);
      this.#tenants.set(past.name, { past, workload, hpa, owner: new Owner(stage, past, workload) });
      hpa.run().catch(kernel.onError);
    }
    for (const past of history.jobs) applyScaledJob(stage, past, {});
    this.#jobControllers = history.jobs.map((past) => runJobs(stage, past));
    const faultOf = callFaults(stage);
    api.faultOf = (call) => {
      const [, name = ""] = /([^/]+)\/scale$/.exec(call.path) ?? [];
      this.#tenants.get(name)?.past.scaleCalls.push({ at: clock.now() });
      return faultOf(call);
    };
    api.admit = (resource, object, before, call) => this.#admit(resource, object, before, call?.by);
    api.onChange((change) => this.#record(change));
    for (let started = 0; started < story.replicas; started++) void this.replicas.start();
    for (const happening of story.happenings) clock.after(happening.at * 1000, () => this.#play(happening));
    clock.after(story.calmAt * 1000, () => this.#calm());
  }

  /** Of every write so far. */
  get digest(): string {
    return this.#digest.copy().digest("hex");
  }

  deleteAll(): void {
    for (const { owner } of this.#tenants.values()) owner.deleteAll();
    for (const { name } of this.stage.history.jobs) this.stage.api.delete("scaledjobs", name);
  }

  #play(happening: Happening): void {
    const { history, clock } = this.stage;
    if (!isUserAct(happening)) return this.#playFault(happening);
    const job = history.jobs.find(({ name }) => name === happening.app);
    const tenant = this.#tenants.get(happening.app);
    if (happening.kind === "load") {
      const { series, level, noise = 0 } = happening;
      (job ?? tenant?.past)?.loads[series].push({ at: clock.now(), level, noise });
    } else if (happening.kind === "editJob" && job) applyScaledJob(this.stage, job, happening.change);
    else tenant?.owner.play(happening);
  }

  #playFault(fault: Fault): void {
    const { history, clock } = this.stage;
    const [who, ms] = ["who" in fault ? fault.who : "all", fault.seconds * 1000];
    const pods = this.replicas.choose(who);
    const replicas = who === "all" ? undefined : pods.map(({ name }) => name);
    const trouble = { ...fault, at: clock.now(), until: clock.now() + ms, replicas };
    history.troubles.push(trouble);
    if (fault.kind === "roll") void this.replicas.roll().then(() => (trouble.until = clock.now()));
    if (fault.kind === "hpaRestart") for (const { hpa } of this.#tenants.values()) hpa.restart();
    for (const pod of pods) {
      if (fault.kind === "crash") this.replicas.crash(pod, ms);
      if (fault.kind === "freeze") this.replicas.freeze(pod, ms);
      if (fault.kind !== "skew") continue;
      pod.process.skewMs = fault.by * 1000;
      clock.after(ms, () => (pod.process.skewMs = 0));
    }
  }

  #calm(): void {
    const { history, clock } = this.stage;
    for (const { loads } of history.apps)
      for (const list of Object.values(loads))
        list.push({ at: clock.now(), level: list.at(-1)?.level ?? 0, noise: 0 });
  }

  #admit(resource: string, object: Doc, before: Doc | undefined, replica: string | undefined): void {
    const workload = this.#tenants.get(object.metadata.name)?.workload;
    if (before && workload?.resource === resource)
      workload.admit(object as Scalable, before as Scalable, replica);
    if (resource !== HPAS) return;
    const { spec } = object as Hpa;
    spec.behavior &&= withDefaults(spec.behavior.scaleUp, spec.behavior.scaleDown);
  }

  #record(change: Change): void {
    const { resource, type, object, call } = change;
    const { api, clock, trace } = this.stage;
    const [at, { name }] = [clock.now(), object.metadata];
    api.calls.splice(0, api.calls.length - CALLS_KEPT);
    const { regarding, reason, note } = object as Event;
    // The names of Events and Jobs are random, and are no decision.
    const isNamed = !["events", "jobs", "pods"].includes(resource);
    const content =
      resource === "leases" ? "" : JSON.stringify(isNamed ? object : [reason, note, object.status]);
    this.#digest.update(`${at} ${call?.by} ${type} ${resource} ${content}\n`);
    if (call && resource !== "leases")
      trace?.(
        `${call.by} writes ${resource}/${regarding?.name ?? name}: ${note ?? JSON.stringify(resource === HPAS ? [object.metadata.annotations, object.spec] : object.status)}`,
      );

    if (resource === "jobs") for (const controller of this.#jobControllers) controller(change);
    if (resource === "events") this.#tenants.get(regarding.name)?.past.events.push({ at, reason, note });
    if (resource === HPAS && type === "DELETED")
      this.#tenants.get(name.replace("keda-hpa-", ""))?.past.hpaEnds.push({ at });
    if (resource !== "scaledobjects") return;
    const { status }: WithConditions = object;
    const conditions = status?.conditions ?? [];
    const isOn = conditions.some((one) => one.type === "Fallback" && one.status === "True");
    const { fallbacks = [] } = this.#tenants.get(name)?.past ?? {};
    if (isOn !== fallbacks.at(-1)?.isOn) fallbacks.push({ at, isOn, replica: call?.by });
  }
}

function emptyHistory(story: Story): History {
  const sourced = (name: string, a: number, b: number): Sourced => ({
    name,
    loads: { a: [{ at: 0, level: a, noise: 0 }], b: [{ at: 0, level: b, noise: 0 }] },
    readings: { a: [], b: [] },
  });
  const apps = story.apps.map((app): AppHistory => {
    const lists = { intents: [], scales: [], changes: [], syncs: [], hpaEnds: [], rollouts: [], events: [] };
    return {
      ...sourced(app.name, ...app.loads),
      ...lists,
      app,
      scaleCalls: [],
      fallbacks: [{ at: 0, isOn: false, replica: undefined }],
    };
  });
  const jobs = story.jobs.map((app): JobHistory => ({
    ...sourced(app.name, app.load, 0),
    app,
    intents: [],
    starts: [],
    kills: [],
  }));
  return { story, apps, jobs, troubles: [], lives: [] };
}
