export class ApiError extends Error {
  readonly code: number;
  readonly retryAfterMs: number | undefined;

  constructor(code: number, message: string, retryAfterMs?: number) {
    super(message);
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Undefined if kube-apiserver refuses the work with this code. */
export function unless<T>(code: number, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: Error) => (hasCode(error, code) ? undefined : Promise.reject(error)));
}
