import { hasCode } from "../../src/kube/errors.ts";
import { eventually } from "../machine/wait.ts";
import type { ChaosApp } from "./app.ts";
import type { Dice } from "./dice.ts";
import type { Disturbances, Turn } from "./disturbance.ts";
import type { Intent } from "./justification.ts";
import { LOADS, THRESHOLDS } from "./world.ts";

/** Users try again while kube-apiserver is away. `done` is the refusal that shows an earlier try got through. */
export async function insist(write: () => Promise<unknown>, done?: number): Promise<void> {
  const attempt = (): Promise<unknown> =>
    write().catch((error: unknown) => {
      if (done === undefined || !hasCode(error, done)) throw error;
    });
  await eventually(attempt, { seconds: 240, everyMs: 1000 });
}

function someApp({ world, dice, note }: Turn, among = world.apps): ChaosApp {
  const app = dice.pick(among.length > 0 ? among : world.apps);
  note(`${app.ns.name}/${app.name}`);
  return app;
}

function edit(
  choose: (dice: Dice) => Partial<Intent>,
  only?: (app: ChaosApp) => boolean,
): Disturbances[string] {
  return (turn) => {
    const app = someApp(turn, only && turn.world.apps.filter(only));
    const change = choose(turn.dice);
    turn.note(JSON.stringify(change));
    app.ask(change);
    return insist(() => app.ns.patch(app.name, app.manifest(null)));
  };
}

const resume = edit(
  () => ({ paused: false }),
  ({ intent }) => intent.paused !== false,
);

export const USER_ACTIONS: Disturbances = {
  "loads change"({ world: { apps }, dice }) {
    for (const app of dice.shuffle(apps).slice(0, Math.ceil(apps.length / 5))) app.load = dice.pick(LOADS);
    return Promise.resolve();
  },
  "bounds are edited": edit((dice) => ({ min: dice.between(0, 2), max: dice.between(2, 8) })),
  "a threshold is edited": edit((dice) => ({ threshold: dice.pick(THRESHOLDS) })),
  "an app is paused": edit((dice) => ({ paused: dice.pick([true, 0, 1, 3, 6]) })),
  "an app is resumed": resume,

  "an HPA is deleted"(turn) {
    const { ns, name } = someApp(turn);
    return insist(() => turn.world.cluster.api("DELETE", ns.hpaPath(name)), 404);
  },

  async "a ScaledObject is replaced"(turn) {
    const app = someApp(turn);
    await insist(() => app.ns.deleteObject(app.name), 404);
    await insist(() => app.ns.create(app.manifest()), 409);
  },
};
