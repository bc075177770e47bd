import type { AppHistory, Intent, JobHistory } from "../history.ts";
import { annotationsOf, NAMESPACE, scaledJobSpec, scaledObjectSpec } from "../story/manifests.ts";
import type { JobSpec, UserAct } from "../story/story.ts";
import { EPOCH_MS } from "../time/kernel.ts";
import { HPAS } from "./hpa-controller.ts";
import type { Stage } from "./stage.ts";
import type { Workload } from "./workloads.ts";

/** The team that owns one workload. Its writes always land, at once. */
export class Owner {
  readonly #stage: Stage;
  readonly #past: AppHistory;
  readonly #workload: Workload;

  constructor(stage: Stage, past: AppHistory, workload: Workload) {
    this.#stage = stage;
    this.#past = past;
    this.#workload = workload;
    past.intents.push({ at: 0, spec: past.app.spec, pause: undefined, window: undefined, exists: true });
    this.#apply({});
  }

  get #intent(): Intent {
    return this.#past.intents.at(-1) as Intent;
  }

  play(act: UserAct): void {
    const { api, clock } = this.#stage;
    const { name } = this.#past;
    const { spec, pause, window, exists } = this.#intent;
    if (act.kind === "edit") this.#apply({ spec: { ...spec, ...act.change } });
    else if (act.kind === "remove") this.#apply({ spec: { ...spec, [act.field]: undefined } });
    else if (act.kind === "scale") this.#workload.setCount(act.replicas, "user");
    else if (act.kind === "surge" || act.kind === "stall") this.#workload.roll(act.kind, act.seconds * 1000);
    else if (act.kind === "deleteHpa") api.delete(HPAS, `keda-hpa-${name}`);
    else if (act.kind === "pause" && pause === undefined) {
      this.#apply({ pause: act.how });
      clock.after(act.seconds * 1000, () => this.#apply({ pause: undefined }));
    } else if (act.kind === "window" && !window) this.#openWindow(act);
    else if (act.kind === "recreate" && exists) {
      this.#apply({ exists: false });
      const again = (): unknown =>
        api.get("scaledobjects", name) ? clock.after(1000, again) : this.#apply({ exists: true });
      clock.after(1000, again);
    }
  }

  deleteAll(): void {
    this.#apply({ exists: false });
    this.#stage.api.delete("scalingschedules", this.#past.name);
  }

  #openWindow({ min, max, seconds }: UserAct & { kind: "window" }): void {
    const { api, clock } = this.#stage;
    const { name } = this.#past;
    const [from, until] = [0, seconds].map((offset) =>
      new Date(EPOCH_MS + clock.now() + offset * 1000).toISOString(),
    );
    const spec = {
      selector: { matchLabels: { app: name } },
      windows: [{ from, until, minReplicas: min, maxReplicas: max }],
    };
    if (!api.edit("scalingschedules", name, (live) => (live.spec = spec)))
      api.create("scalingschedules", { metadata: { namespace: NAMESPACE, name }, spec });
    this.#apply({ window: { min, max } });
    clock.after(seconds * 1000, () => this.#apply({ window: undefined }));
  }

  #apply(change: Partial<Intent>): void {
    const { api, clock } = this.#stage;
    const { name, app, intents } = this.#past;
    const intent = { ...this.#intent, ...change, at: clock.now() };
    intents.push(intent);
    if (!intent.exists) return void api.delete("scaledobjects", name);
    const [spec, annotations] = [
      scaledObjectSpec(name, app.kind, intent.spec),
      annotationsOf(intent.spec, intent.pause),
    ];
    const edited = api.edit("scaledobjects", name, (live) => {
      live.spec = spec;
      live.metadata.annotations = annotations;
    });
    if (!edited)
      api.create("scaledobjects", {
        metadata: { namespace: NAMESPACE, name, labels: { app: name }, annotations },
        spec,
      });
  }
}

export function applyScaledJob(
  { api, clock }: Stage,
  { name, app, intents }: JobHistory,
  change: Partial<JobSpec>,
): void {
  const wanted = { ...(intents.at(-1)?.spec ?? app.spec), ...change };
  intents.push({ at: clock.now(), spec: wanted });
  const spec = scaledJobSpec(name, wanted);
  if (!api.edit("scaledjobs", name, (live) => (live.spec = spec)))
    api.create("scaledjobs", { metadata: { namespace: NAMESPACE, name }, spec });
}
