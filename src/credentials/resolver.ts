import { isDeepStrictEqual } from "node:util";
import { CLUSTER_TRIGGER_AUTHENTICATIONS, pathOf, TRIGGER_AUTHENTICATIONS } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import type { Credentials } from "../model/credentials.ts";
import { keyOf, type KubeObject, type Resource } from "../model/object.ts";
import { ALLOW_SOURCE_ANNOTATION } from "../model/plan.ts";
import type { TriggerAuthenticationSpec } from "../model/schemas/trigger-authentication.ts";
import { authorsParameters } from "../model/shared-credentials.ts";
import type { TargetReference } from "../model/workload.ts";
import { unusable } from "../net/errors.ts";
import { turn } from "../net/turns.ts";
import type { Logger } from "../telemetry/logger.ts";
import { Gate } from "./gate.ts";
import { boundAddresses } from "./binding.ts";
import { containerOf, Environment, type Container, type PodTemplate } from "./environment.ts";
import { readParameterFile } from "./file.ts";
import { isUnusable, kubeFailure, ObjectReader } from "./objects.ts";
import { OwnSecrets, type OwnIdentity } from "./own-secrets.ts";
import { accountsOf, readRows, rowsOf, workloadRole, type Places, type Row } from "./parameters.ts";
import { Stores, type StoreOptions } from "./stores/index.ts";

export type { Credentials, PodTemplate };

export type AuthenticationKind = "TriggerAuthentication" | "ClusterTriggerAuthentication";

export interface ResolverOptions extends StoreOptions {
  kube: KubeApi;
  log: Logger;
  own: OwnIdentity;
  clusterSecretNamespace: string;
  filePathRoot: string | undefined;
  podTemplateOf(namespace: string, target: TargetReference): Promise<PodTemplate | undefined>;
}

export interface CredentialRequest {
  namespace: string;
  target: TargetReference;
  reference: { kind: AuthenticationKind; name: string } | undefined;
  envSourceContainerName: string | undefined;
  variables: readonly string[];
}

export interface Authentication {
  kind: AuthenticationKind;
  namespace: string | undefined;
  name: string;
  resourceVersion: string;
  finalizers: readonly string[];
  deleting: boolean;
}

interface Kept extends Authentication {
  spec: TriggerAuthenticationSpec;
  allowSource: string | undefined;
}

type Raw = KubeObject & { spec?: TriggerAuthenticationSpec };

/** Turns a trigger's `authenticationRef` and `…FromEnv` keys into values. */
export class CredentialResolver {
  readonly synced: Promise<void>;
  readonly #options: ResolverOptions;
  readonly #own: OwnSecrets;
  readonly #reader: ObjectReader;
  readonly #secretStores: Stores;
  /** Reads under way, which all the triggers of an object share. */
  readonly #templates = new Map<string, Promise<PodTemplate | undefined>>();
  readonly #stores: Record<AuthenticationKind, Store<Raw, Kept>>;

  constructor(options: ResolverOptions) {
    const { kube, log } = options;
    const store = (kind: AuthenticationKind, resource: Resource): Store<Raw, Kept> =>
      new Store({ kube, log, path: pathOf(resource), keep: (raw) => keep(kind, raw) });
    this.#options = options;
    this.#own = new OwnSecrets(options.own);
    this.#reader = new ObjectReader(kube, this.#own);
    this.#secretStores = new Stores(options, () => kube.clock.now());
    this.#stores = {
      TriggerAuthentication: store("TriggerAuthentication", TRIGGER_AUTHENTICATIONS),
      ClusterTriggerAuthentication: store("ClusterTriggerAuthentication", CLUSTER_TRIGGER_AUTHENTICATIONS),
    };
    this.synced = Promise.all(Object.values(this.#stores).map(({ synced }) => synced)).then(() => undefined);
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(Object.values(this.#stores).map((store) => store.run(signal)));
  }

  /** Calls back when an object comes, goes or is edited, but not for its status. */
  onChange(listener: (kind: AuthenticationKind, namespace: string | undefined, name: string) => void): void {
    for (const store of Object.values(this.#stores)) {
      store.onChange((_key, current, previous) => {
        const object = current ?? previous;
        const same = isDeepStrictEqual(
          { ...current, resourceVersion: "" },
          { ...previous, resourceVersion: "" },
        );
        if (object && !same) listener(object.kind, object.namespace, object.name);
      });
    }
  }

  /** A ClusterTriggerAuthentication's key has no namespace. */
  authentication(key: string): Authentication | undefined {
    return this.#stores.TriggerAuthentication.get(key) ?? this.#stores.ClusterTriggerAuthentication.get(key);
  }

  *authentications(): Iterable<Authentication> {
    for (const store of Object.values(this.#stores)) yield* store.values();
  }

  /** Equal for requests that resolve alike, so that a thousand triggers with one Secret read it once. */
  sharingKey(request: CredentialRequest): string {
    const { reference, variables } = request;
    if (!reference || variables.length > 0) return JSON.stringify(request);
    const namespace = reference.kind === "TriggerAuthentication" ? request.namespace : undefined;
    const spec = this.#stores[reference.kind].get(keyOf({ namespace, name: reference.name }))?.spec;
    const { provider, identityOwner } = spec?.podIdentity ?? {};
    const owners = [identityOwner, spec?.awsSecretManager?.podIdentity?.identityOwner];
    const readsTarget = spec?.env?.length || provider === "aws-eks" || owners.includes("workload");
    return JSON.stringify(readsTarget ? request : [namespace, reference.name]);
  }

  /**
   * Rejects with a `SourceError`: "credentials" if something must be mended, "connection" if kube-apiserver or a
   * secret store could not say. `doubted` says that a source has just refused the values.
   */
  async resolve(request: CredentialRequest, doubted = false): Promise<Credentials> {
    const { namespace, target, reference } = request;
    let template: Promise<PodTemplate | undefined> | undefined;
    const environments = new Map<Container, Environment>();
    const places: Places = {
      reader: this.#reader,
      namespace,
      home:
        reference?.kind === "ClusterTriggerAuthentication" ? this.#options.clusterSecretNamespace : namespace,
      gate: new Gate(this.#own),
      template: () => (template ??= this.#templateOf(namespace, target)),
      async environment(containerName): Promise<Environment | undefined> {
        const container = containerOf(await this.template(), containerName);
        if (container && !environments.has(container)) {
          environments.set(container, new Environment(container, namespace, this.reader));
        }
        return container && environments.get(container);
      },
    };
    const authenticated = reference
      ? await this.#authenticate(reference, places, doubted)
      : { parameters: {} };
    const environment = await variablesOf(request, places);
    // The caller now connects with them, which can take milliseconds for a private key.
    await turn(namespace);
    return { ...authenticated, environment };
  }

  async #templateOf(namespace: string, target: TargetReference): Promise<PodTemplate | undefined> {
    const key = JSON.stringify([namespace, target]);
    let read = this.#templates.get(key);
    if (!read) {
      read = this.#options.podTemplateOf(namespace, target).finally(() => this.#templates.delete(key));
      this.#templates.set(key, read);
    }
    const template = await read.catch((error: unknown) =>
      kubeFailure(error, `read the pod template of ${target.kind} ${target.name}`, "get on that kind"),
    );
    await turn(namespace);
    return template;
  }

  async #authenticate(
    { kind, name }: { kind: AuthenticationKind; name: string },
    places: Places,
    doubted: boolean,
  ): Promise<Omit<Credentials, "environment">> {
    const namespace = kind === "TriggerAuthentication" ? places.namespace : undefined;
    const title = `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
    await this.#stores[kind].synced;
    await turn(places.namespace);
    const object = this.#stores[kind].get(keyOf({ namespace, name }));
    if (!object) unusable(`${title} does not exist; create it or correct the authenticationRef`);
    try {
      const { spec } = object;
      const rows = spec.filePath
        ? await this.#fileRows(kind, spec.filePath)
        : rowsOf(
            spec,
            places,
            await this.#secretStores.rowsOf(spec, places, { isShared: !namespace, doubted }),
          );
      const role = await workloadRole(spec, places);
      const { parameters, missing } = await readRows(
        role ? [...rows, ["awsRoleArn", () => role]] : rows,
        places.gate,
      );
      const podIdentity = spec.podIdentity?.provider === "none" ? undefined : spec.podIdentity;
      const [why] = Object.values(missing);
      if (why && !podIdentity && Object.keys(parameters).length === 0) unusable(why);
      const authored = spec.filePath ? rows.map(([parameter]) => parameter) : authorsParameters(spec);
      // A TriggerAuthentication holds only what its namespace's authors have anyway.
      const allowedSources = namespace ? undefined : boundAddresses(object.allowSource, authored, parameters);
      const boundTo = accountsOf(spec, places);
      return {
        parameters,
        ...(boundTo && { boundTo }),
        ...(why && { missing }),
        ...(podIdentity && { podIdentity }),
        ...(allowedSources && { allowedSources }),
      };
    } catch (error) {
      if (isUnusable(error)) unusable(`${title}: ${error.message}`);
      throw error;
    }
  }

  async #fileRows(kind: AuthenticationKind, path: string): Promise<Row[]> {
    if (kind !== "ClusterTriggerAuthentication") {
      unusable("filePath works only in a ClusterTriggerAuthentication; use one, or a Secret");
    }
    const content = await readParameterFile(this.#options.filePathRoot, path);
    return Object.entries(content).map(([name, value]) => [name, () => value]);
  }
}

function keep(kind: AuthenticationKind, { metadata, spec = {} }: Raw): Kept {
  const { namespace, name, resourceVersion, finalizers = [], deletionTimestamp, annotations } = metadata;
  // A tenant's own annotation must not count as an administrator's consent.
  const allowSource =
    kind === "ClusterTriggerAuthentication" ? annotations?.[ALLOW_SOURCE_ANNOTATION] : undefined;
  return {
    kind,
    namespace,
    name,
    resourceVersion,
    finalizers,
    deleting: Boolean(deletionTimestamp),
    spec,
    allowSource,
  };
}

async function variablesOf(
  { variables, envSourceContainerName }: CredentialRequest,
  places: Places,
): Promise<Record<string, string>> {
  const environment = variables.length > 0 && (await places.environment(envSourceContainerName));
  if (!environment) return {};
  const found: [string, string][] = [];
  for (const name of new Set(variables)) {
    const value = await environment.get(name);
    if (value !== undefined) found.push([name, await places.gate.admit(name, value)]);
  }
  return Object.fromEntries(found);
}
