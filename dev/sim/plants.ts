/** A fault that the simulator must find, as edits of the source: each file, a text in it, and what replaces that. */
export type Plant = readonly (readonly [file: string, text: string, replacement: string])[];

const [RANGE, TOLD, EARLY] = ["range", "told", "early-step"].map(
  (name) => `src/policy/object/${name}.ts`,
) as [string, string, string];

/** Most of them were once faults of upbeat. */
export const PLANTS: Record<string, Plant> = {
  "formula-mixes-times": [["src/readings/readings.ts", "list.modifiers && plans", "false && plans"]],
  "stale-polled-count": [[TOLD, "range.holds && isUnsure(target)", "false"]],
  "stale-proxied-count": [["src/policy/claims/proxy.ts", "replicas: proxy.spec.replicas } }", "} }"]],
  "restart-loses-step": [[RANGE, "current > hpaMinimum &&", "false &&"]],
  "hpa-overwrites-step": [
    [EARLY, "const isUndone = ", "const isUndone = false && "],
    [EARLY, "isOpen ? SLOW_SYNC_MS : SYNC_IN_FLIGHT_MS", "SYNC_IN_FLIGHT_MS"],
  ],
  "step-holds-hpa-after-dip": [
    [
      "src/policy/object/scale-up-policy.ts",
      "recent[0]?.from ?? current",
      "Math.min(current, ...recent.map(({ from }) => from))",
    ],
  ],
  "no-zero-after-window": [
    ["src/policy/object/replicas.ts", 'behavior?.scaleDown?.selectPolicy !== "Disabled" &&', ""],
    ["src/policy/object/replicas.ts", "+ waitsMs &&", "+ Infinity &&"],
  ],
  "window-ends-in-a-drop": [[RANGE, "if (window)", "if (false)"]],
  "lone-leader-falls-back": [["src/collector/poller.ts", "unconfirmed: true", "unconfirmed: false"]],
  "minimum-swings": [["src/policy/object/lacked-minimum.ts", "minimum > minimumOf(hpa)", "false"]],
  "minimum-outlives-stream": [["src/fleet/shared-steps.ts", "STANDS_MS = 40_000", "STANDS_MS = 300_000"]],
  "edit-goes-unheard": [["src/policy/object/edits.ts", "return named !== undefined &&", "return false &&"]],
  "surge-adds-up": [
    [TOLD, "proposalOf(one) <= most &&", ""],
    [TOLD, "(milli(whole) - milli(metric.target) + 1) / 1000", "whole"],
  ],
  "step-outlives-zero": [
    ["src/policy/object/memory.ts", "to === 0 ? undefined : memory.step", "memory.step"],
  ],
  "wrong-limit-named": [
    [
      "src/policy/object/grounds.ts",
      '(asked > to ? "TooManyReplicas" : "TooFewReplicas")',
      '"TooManyReplicas"',
    ],
  ],
  "jobs-pass-maximum": [["src/policy/jobs/count.ts", "free = room - busy", "free = room"]],
  "lower-bound-lowers": [[RANGE, 'state.kind === "value" && state.isLowerBound', "false"]],
};
