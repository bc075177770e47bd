import type { Intent } from "../model/plan.ts";
import { notice, type Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";

export const INTENT_ANNOTATIONS = {
  pausedReplicas: "autoscaling.keda.sh/paused-replicas",
  paused: "autoscaling.keda.sh/paused",
  scaleInPaused: "autoscaling.keda.sh/paused-scale-in",
  scaleOutPaused: "autoscaling.keda.sh/paused-scale-out",
  forceActivation: "autoscaling.keda.sh/force-activation",
  earlyScaleUp: "upbeat.sh/early-scale-up",
} as const;

type Annotations = Readonly<Record<string, string>>;

const MAX_COUNT = 2 ** 31 - 1;
const FALSE = /^\s*(0|f|false|n|no|off)\s*$/i;
const TRUE = /^(1|t|T|true|True|TRUE)$/;

const NOTHING_ASKED: Intent = Object.freeze({
  pause: Object.freeze({ kind: "none" }),
  pausedBy: [],
  scaleInPaused: false,
  scaleOutPaused: false,
  forceActivation: false,
  earlyScaleUp: undefined,
});

/** Any text but a spelling of false switches a flag on, as in KEDA, which knows fewer spellings. */
export function isOn(text: string | undefined): boolean {
  return text !== undefined && !FALSE.test(text);
}

function readPause(annotations: Annotations): Intent["pause"] {
  const text = annotations[INTENT_ANNOTATIONS.pausedReplicas];
  if (text === undefined) return { kind: isOn(annotations[INTENT_ANNOTATIONS.paused]) ? "inPlace" : "none" };
  if (/^\+?\d+$/.test(text.trim()) && Number(text) <= MAX_COUNT) {
    return { kind: "atCount", replicas: Number(text) };
  }
  const message = `${INTENT_ANNOTATIONS.pausedReplicas} is ${quoted(text)}, which is no replica count; write a whole number such as "0", or remove the annotation`;
  return { kind: "unreadable", message };
}

export function readIntent(annotations: Annotations | undefined): Intent {
  if (!annotations || !Object.values(INTENT_ANNOTATIONS).some((key) => key in annotations)) {
    return NOTHING_ASKED;
  }
  const { pausedReplicas, paused } = INTENT_ANNOTATIONS;
  const pause = readPause(annotations);
  const early = annotations[INTENT_ANNOTATIONS.earlyScaleUp];
  return {
    pause,
    pausedBy: [pausedReplicas, paused].filter((key) =>
      key === paused ? isOn(annotations[key]) : pause.kind === "atCount",
    ),
    scaleInPaused: isOn(annotations[INTENT_ANNOTATIONS.scaleInPaused]),
    scaleOutPaused: isOn(annotations[INTENT_ANNOTATIONS.scaleOutPaused]),
    forceActivation: isOn(annotations[INTENT_ANNOTATIONS.forceActivation]),
    // Text such as "off" must not switch it on.
    earlyScaleUp: early === undefined ? undefined : TRUE.test(early.trim()),
  };
}

/** Annotations that will not do what their author probably meant. */
export function intentProblems(annotations: Annotations = {}): Problem[] {
  const { pause } = readIntent(annotations);
  return Object.values(INTENT_ANNOTATIONS).flatMap((key) => {
    const text = annotations[key];
    const path = ["metadata", "annotations", key];
    if (key === INTENT_ANNOTATIONS.pausedReplicas) {
      return pause.kind === "unreadable" ? [notice("doubtful-annotation", path, pause.message)] : [];
    }
    if (text === undefined || TRUE.test(text) || FALSE.test(text)) return [];
    const { earlyScaleUp } = readIntent({ [key]: text });
    return [
      notice(
        "doubtful-annotation",
        path,
        `${quoted(text)} counts as ${earlyScaleUp ?? true}; write "true" or "false"`,
      ),
    ];
  });
}
