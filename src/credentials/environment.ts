import { unusable } from "../net/errors.ts";
import { absent, valueIn, type DataKind, type ObjectReader } from "./objects.ts";

/** Of the variables with `$(VAR)` references that one trigger uses, in all, once they are expanded. */
export const MAX_EXPANDED_LENGTH = 64 * 1024;
/** Of variables, references and `envFrom` entries, for one trigger. */
export const MAX_VARIABLE_LOOKUPS = 1000;
/** Searching this many entries of `env` counts as one more look-up. */
const ENTRIES_PER_LOOKUP = 1000;

interface Reference {
  name: string;
  optional?: boolean;
}

export interface Container {
  name: string;
  env?: readonly {
    name: string;
    value?: string;
    valueFrom?: { secretKeyRef?: Reference & { key: string }; configMapKeyRef?: Reference & { key: string } };
  }[];
  envFrom?: readonly { prefix?: string; secretRef?: Reference; configMapRef?: Reference }[];
}

/** The part of a workload's `spec.template` that credentials can come from. */
export interface PodTemplate {
  spec?: { serviceAccountName?: string; containers?: readonly Container[] };
}

/** The named container, or the first. */
export function containerOf(
  template: PodTemplate | undefined,
  name: string | undefined,
): Container | undefined {
  const containers = template?.spec?.containers ?? [];
  if (!name || containers.length === 0) return containers[0];
  const found = containers.find((container) => container.name === name);
  if (!found) unusable(`the target has no container ${name}; correct the container's name`);
  return found;
}

/** A container's variables. Only what a wanted variable depends on is read, so the rest may be broken. */
export class Environment {
  readonly #container: Container;
  readonly #namespace: string;
  readonly #reader: ObjectReader;
  readonly #values = new Map<number, string | undefined>();
  #lookups = 0;
  #expanded = 0;

  constructor(container: Container, namespace: string, reader: ObjectReader) {
    this.#container = container;
    this.#namespace = namespace;
    this.#reader = reader;
  }

  /** A reference sees only the entries of `env` that come `before` its own. */
  async get(name: string, before = this.#container.env?.length ?? 0): Promise<string | undefined> {
    this.#count(1 + Math.floor(before / ENTRIES_PER_LOOKUP));
    for (let at = before - 1; at >= 0; at--) {
      if (this.#container.env?.[at]?.name !== name) continue;
      if (!this.#values.has(at)) this.#values.set(at, await this.#entry(at));
      const value = this.#values.get(at);
      if (value !== undefined) return value;
      this.#count();
    }
    return this.#imported(name);
  }

  #count(lookups = 1): void {
    if ((this.#lookups += lookups) <= MAX_VARIABLE_LOOKUPS) return;
    unusable(
      `the variables in use take over ${MAX_VARIABLE_LOOKUPS} $(VAR) references and envFrom look-ups; use fewer`,
    );
  }

  async #entry(at: number): Promise<string | undefined> {
    const { name = "", value = "", valueFrom } = this.#container.env?.[at] ?? {};
    if (value || !valueFrom) return this.#expand(name, value, at);
    const kind: DataKind = valueFrom.secretKeyRef ? "Secret" : "ConfigMap";
    const reference = valueFrom.secretKeyRef ?? valueFrom.configMapKeyRef;
    // A field reference has a value only in a running pod.
    if (!reference) return undefined;
    if (!reference.optional) return this.#reader.value(kind, this.#namespace, reference);
    const object = await this.#reader.find(kind, this.#namespace, reference.name);
    return object && valueIn(kind, object, reference.key);
  }

  async #expand(name: string, text: string, at: number): Promise<string> {
    if (!/\$[$(]/.test(text)) return text;
    const spend = (length: number): void => {
      if ((this.#expanded += length) <= MAX_EXPANDED_LENGTH) return;
      unusable(
        `the variable ${name} expands to over ${MAX_EXPANDED_LENGTH} characters, with the others in use; shorten it`,
      );
    };
    spend(text.length);
    let result = "";
    // The odd parts are `$$` and `$(NAME)`.
    for (const [index, part] of text.split(/(\$\$|\$\([^()]*\))/).entries()) {
      if (index % 2 === 0) result += part;
      else if (part === "$$") result += "$";
      else {
        const value = (await this.get(part.slice(2, -1), at)) ?? part;
        spend(value.length);
        result += value;
      }
    }
    return result;
  }

  async #imported(name: string): Promise<string | undefined> {
    let lost: Error | undefined;
    for (const { prefix = "", secretRef, configMapRef } of this.#container.envFrom?.toReversed() ?? []) {
      const kind: DataKind = secretRef ? "Secret" : "ConfigMap";
      const reference = secretRef ?? configMapRef;
      this.#count();
      if (!reference || !name.startsWith(prefix)) continue;
      const object = await this.#reader.find(kind, this.#namespace, reference.name);
      if (!object && !reference.optional) lost ??= absent(kind, this.#namespace, reference.name);
      const value = object && valueIn(kind, object, name.slice(prefix.length));
      if (value !== undefined) return value;
    }
    if (lost) throw lost;
    return undefined;
  }
}
