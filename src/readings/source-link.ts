import { isDeepStrictEqual } from "node:util";
import type { Collector } from "../collector/collector.ts";
import type { Subscription } from "../collector/query.ts";
import type {
  CredentialRequest,
  CredentialResolver,
  Credentials as Resolved,
} from "../credentials/resolver.ts";
import type { TriggerPlan } from "../model/plan.ts";
import type { Result } from "../model/result.ts";
import { SourceError, type Credentials, type Source, type Surroundings } from "../scalers/index.ts";
import type { Scaler } from "../scalers/types.ts";
import { messageOf } from "../telemetry/logger.ts";

/** With the time that a read may take, a rotated Secret is in use within 30 s. */
const CREDENTIALS_INTERVAL_MS = 20_000;
const CREDENTIALS_TIMEOUT_MS = 10_000;

export const NO_CREDENTIALS: Credentials = { parameters: {}, environment: {} };

export interface LinkContext {
  collector: Collector;
  credentials: Pick<CredentialResolver, "resolve" | "sharingKey">;
  surroundings: Surroundings;
  scalerOf(trigger: TriggerPlan): Pick<Scaler, "connect" | "variables" | "selectsAlike">;
}

export function connect(
  trigger: TriggerPlan,
  credentials: Credentials,
  context: LinkContext,
): Source | SourceError {
  try {
    return (
      context.scalerOf(trigger).connect?.(trigger.config, credentials, context.surroundings) ??
      new SourceError("forbidden", "it has no source")
    );
  } catch (error) {
    return error instanceof SourceError ? error : new SourceError("credentials", messageOf(error));
  }
}

/** Each replica has its own token of a ServiceAccount, so the key that they share names the account instead. */
function sharedKey(trigger: TriggerPlan, credentials: Resolved, context: LinkContext): string | undefined {
  const { boundTo, parameters } = credentials;
  if (!boundTo) return undefined;
  const alike = Object.entries(parameters).map(([name, value]) => [name, boundTo[name] ?? value] as const);
  const source = connect(trigger, { ...credentials, parameters: Object.fromEntries(alike) }, context);
  return source instanceof SourceError ? undefined : JSON.stringify([boundTo, source.key]);
}

/** Keeps a trigger's credentials current, and hands on a new source whenever they change. */
export class SourceLink {
  readonly request: CredentialRequest;
  readonly #trigger: TriggerPlan;
  readonly #context: LinkContext;
  readonly #onSource: (source: Source | SourceError, key?: string) => void;
  #subscription: Subscription<Resolved> | undefined;
  #credentials: Credentials | undefined;

  constructor(
    trigger: TriggerPlan,
    request: CredentialRequest,
    context: LinkContext,
    onSource: (source: Source | SourceError, key?: string) => void,
  ) {
    this.request = request;
    this.#trigger = trigger;
    this.#context = context;
    this.#onSource = onSource;
  }

  /** Called again when the authentication object changes, which may change who shares the look-up. */
  open(): void {
    const { collector, credentials } = this.#context;
    const { request } = this;
    const old = this.#subscription;
    this.#subscription = collector.subscribe(
      {
        key: `credentials ${credentials.sharingKey(request)}`,
        origin: "credentials",
        local: true,
        timeoutMs: CREDENTIALS_TIMEOUT_MS,
        run: () => credentials.resolve(request),
      },
      {
        intervalMs: CREDENTIALS_INTERVAL_MS,
        followsReads: false,
        namespace: request.namespace,
        onResult: (result) => this.#take(result),
      },
    );
    old?.close();
    if (!old && this.#subscription.result) this.#take(this.#subscription.result);
  }

  refresh(): void {
    this.#subscription?.refresh();
  }

  /** A source with credentials read just now, for the retry after a 401. Faults are left for `refresh` to report. */
  async reconnect(): Promise<Source | undefined> {
    const { credentials } = this.#context;
    const resolved = await credentials.resolve(this.request, true).catch(() => undefined);
    const source = resolved && connect(this.#trigger, resolved, this.#context);
    return source instanceof SourceError ? undefined : source;
  }

  close(): void {
    this.#subscription?.close();
  }

  #take(result: Result<Resolved>): void {
    if (result.ok) {
      if (isDeepStrictEqual(result.value, this.#credentials)) return;
      this.#credentials = result.value;
      return this.#onSource(
        connect(this.#trigger, result.value, this.#context),
        sharedKey(this.#trigger, result.value, this.#context),
      );
    }
    const settled = result.error.kind === "credentials";
    // While kube-apiserver cannot answer, the credentials that we have go on serving.
    if (!settled && this.#credentials) return;
    this.#credentials = undefined;
    const message = settled ? result.error.message : `cannot read its credentials: ${result.error.message}`;
    this.#onSource(new SourceError("credentials", message));
  }
}
