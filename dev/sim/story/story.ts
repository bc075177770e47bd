// A story is plain data, so that it can be drawn from a seed, shrunk, told and saved. Its times are in seconds.

export interface Policy {
  type: "Pods" | "Percent";
  value: number;
  periodSeconds: number;
}

/** One direction of `behavior`. */
export interface Rules {
  stabilizationWindowSeconds?: number;
  selectPolicy?: "Max" | "Min" | "Disabled";
  policies?: Policy[];
}

export type FallbackBehavior =
  "static" | "currentReplicas" | "currentReplicasIfHigher" | "currentReplicasIfLower";

/** What a user writes in a ScaledObject. */
export interface Spec {
  /**
   * The triggers `a` and `b`. `one` has only `a`, and `value` gives it the type Value. `two` has both. `sum` is the
   * formula `a + b`. `difference` is `a - b`, of two counters that grow together and stay the load apart.
   */
  shape: "one" | "value" | "two" | "sum" | "difference";
  threshold: number;
  min: number;
  max: number;
  polling: number;
  cooldown: number;
  /** 100 asks another query, whose values and threshold are that many times higher. */
  unit?: 100;
  activation?: number;
  idle?: number;
  cached?: true;
  noEarlySteps?: true;
  /** Minutes of the hour. */
  cron?: { start: number; end: number; replicas: number };
  fallback?: { failureThreshold: number; replicas: number; behavior: FallbackBehavior };
  up?: Rules;
  down?: Rules;
}

/** A Pool's `/scale` has no selector, so its HPA goes through a ScaleProxy. */
export type Kind = "Deployment" | "StatefulSet" | "Rollout" | "Pool";

export interface App {
  name: string;
  kind: Kind;
  replicas: number;
  /** The first values of `a` and `b`. */
  loads: [number, number];
  podStartSeconds: number;
  spec: Spec;
}

export interface JobSpec {
  strategy: "default" | "accurate" | "eager";
  max: number;
  polling: number;
  image: string;
  rollout?: "gradual" | "immediate";
}

export interface JobApp {
  name: string;
  load: number;
  spec: JobSpec;
}

export type Removable = "unit" | "up" | "down" | "fallback";
export type Who = "leader" | "follower" | "all";
export type Series = "a" | "b";
export type Pause = number | "all" | "in" | "out";
export type SourceFault = "slow" | "down" | "hangs" | "flaky" | "partial" | "blind";
export type ApiFault = "slow" | "down" | "conflicts" | "throttles" | "losesReplies" | "dropsWatches" | "lags";

type Lasting = { seconds: number };

export type UserAct = { app: string } & (
  | { kind: "load"; series: Series; level: number; noise?: number }
  | { kind: "edit"; change: Partial<Spec> }
  /** A saved story would lose an edit to `undefined`. */
  | { kind: "remove"; field: Removable }
  | { kind: "editJob"; change: Partial<JobSpec> }
  | { kind: "scale"; replicas: number }
  | { kind: "deleteHpa" | "recreate" }
  | (Lasting & { kind: "pause"; how: Pause })
  | (Lasting & { kind: "window"; min: number; max?: number })
  | (Lasting & { kind: "surge" | "stall" })
);

export type Fault = Lasting &
  (
    | { kind: "source"; how: SourceFault; who: Who; app?: string; series?: Series }
    | { kind: "api"; how: ApiFault; who: Who }
    | { kind: "crash" | "freeze"; who: Who }
    | { kind: "skew"; who: Who; by: number }
    | { kind: "cut" | "roll" | "hpaSlow" | "hpaRestart" | "hpaRefused" }
  );

export type Happening = { at: number } & (UserAct | Fault);

export interface Story {
  /** Decides every delay. */
  seed: number;
  replicas: number;
  /** How often the HPA controller visits an HPA. It is 50 s for 1,000 HPAs at its stock rate limit. */
  syncSeconds: number;
  /** upbeat may not watch Rollouts and Pools, and so polls them. */
  polled: boolean;
  apps: App[];
  jobs: JobApp[];
  happenings: Happening[];
  /** From here on nothing happens, the loads are steady, and every fault is over. */
  calmAt: number;
}

/** Long enough for the slowest policy after the longest window. */
export const CALM_SECONDS = 960;
/** After the calm, every object is deleted, and this much time passes. */
export const EPILOGUE_SECONDS = 120;
