import type { Priority } from "../kube/queue.ts";
import { CLUSTER_TRIGGER_AUTHENTICATIONS, TRIGGER_AUTHENTICATIONS } from "../kube/resources.ts";
import { KEDA_FINALIZER, keyOf, type ObjectKey } from "../model/object.ts";
import type { Scope } from "../objects/scope.ts";
import type { Enqueue, Reconciler, Revisit } from "./controller.ts";
import type { Writer } from "./writer.ts";

/** KEDA's going is announced by no change of these objects. */
const KEDA_CHECK_MS = 2000;

interface Authentication {
  namespace?: string | undefined;
  name: string;
  resourceVersion: string;
  finalizers: readonly string[];
}

export interface AuthenticationReconcilerOptions {
  scope: Pick<Scope, "runs" | "kedaLive">;
  credentials: {
    authentications(): Iterable<Authentication>;
    authentication(key: ObjectKey): Authentication | undefined;
    onChange(listener: (kind: unknown, namespace: string | undefined, name: string) => void): void;
  };
}

/** Releases the finalizer that KEDA left on authentication objects, which would otherwise hang their deletion. */
export class AuthenticationReconciler implements Reconciler {
  readonly kind = "Authentication";
  readonly #options: AuthenticationReconcilerOptions;

  constructor(options: AuthenticationReconcilerOptions) {
    this.#options = options;
  }

  watch(enqueue: Enqueue): void {
    this.#options.credentials.onChange((_, namespace, name) =>
      enqueue(keyOf({ namespace, name }), "routine"),
    );
  }

  *sweep(): Iterable<[ObjectKey, Priority]> {
    for (const one of this.#options.credentials.authentications()) yield [keyOf(one), "routine"];
  }

  reconcile(key: ObjectKey, writer: Writer): Promise<Revisit> | "gone" {
    const { credentials, scope } = this.#options;
    const object = credentials.authentication(key);
    if (!object?.finalizers.includes(KEDA_FINALIZER) || (object.namespace && !scope.runs(object.namespace)))
      return "gone";
    // A KEDA that runs other namespaces still looks after the cluster-scoped ones, and would put it back.
    if (!object.namespace && scope.kedaLive)
      return Promise.resolve({ afterMs: KEDA_CHECK_MS, urgent: false });
    const resource = object.namespace ? TRIGGER_AUTHENTICATIONS : CLUSTER_TRIGGER_AUTHENTICATIONS;
    const finalizers = object.finalizers.filter((finalizer) => finalizer !== KEDA_FINALIZER);
    return writer.patchMetadata(resource, object, { finalizers }).then(() => undefined);
  }
}
