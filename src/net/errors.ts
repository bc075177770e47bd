import type { FailureKind } from "../model/result.ts";

export function failureKind(status: number): FailureKind {
  if (status === 401) return "unauthorized";
  if (status === 429) return "throttled";
  return status >= 500 ? "serverError" : "rejected";
}

/** Why a source gave no value. The message is shown to users, so it never holds a secret or a reply's body. */
export class SourceError extends Error {
  readonly kind: FailureKind;
  /** The HTTP status, if there was one. */
  readonly status: number | undefined;
  /**
   * Set where a caller can add advice: `untrusted` is a certificate from no CA that we know, and `identity` is a use
   * of the cloud identity that needs a flag.
   */
  readonly errorCode: "untrusted" | "identity" | undefined;

  constructor(kind: FailureKind, message: string, status?: number, errorCode?: SourceError["errorCode"]) {
    super(message);
    this.errorCode = errorCode;
    this.kind = kind;
    this.status = status;
  }

  /** Whether an immediate second attempt could succeed. */
  get mayPass(): boolean {
    return this.kind === "connection" || this.kind === "serverError" || this.kind === "unauthorized";
  }
}

/** A trigger needs a setting or a parameter that nothing gives it. */
export class MissingSetting extends SourceError {
  constructor(message: string) {
    super("credentials", message);
  }
}

/** For settings or credentials that will not do, and that show it only once they are resolved. */
export function unusable(message: string): never {
  throw new SourceError("credentials", message);
}

export function badReply(message: string): never {
  throw new SourceError("badReply", message);
}
