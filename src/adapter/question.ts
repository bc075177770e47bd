import { OBJECT_NAME_LABEL, type MetricSpec } from "../model/hpa.ts";
import { spellSelector } from "../model/label-selector.ts";
import type { CustomRead } from "../model/plain-hpa.ts";
import { quoted } from "../model/text.ts";
import { splitApiVersion } from "../model/workload.ts";
import type { Kinds, ResourceKind } from "./kinds.ts";
import type { Scope } from "./rules/query.ts";
import { parseTerms, spellTerms, type Terms } from "./selector.ts";

export const EVERY_OBJECT = "*";

/** No quote, backslash, bar or bracket, since a template may insert a name anywhere. */
const SAFE_NAME = /^[\w.:@-]{1,253}$/;

/** A metric's name, and the kind of object that it describes. An external metric describes none. */
export interface Subject {
  metric: string;
  kind: ResourceKind | undefined;
}

/** One read, spelt alike whether it comes from a request or from an HPA's spec. */
export interface Question extends Subject, Scope {
  key: string;
  /** An object's name, or `*` for those that `selector` picks. Empty for an external metric. */
  name: string;
  selector: Terms;
}

/** The namespace whose HPAs may ask it. A namespace's own metric is asked outside any. */
export function homeOf({ namespace, name }: Question): string {
  return namespace || name;
}

/** Why there is no such question. */
export class NoQuestion extends Error {
  readonly kind: "unknown" | "invalid";

  constructor(kind: NoQuestion["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

type Asked = Omit<CustomRead, "reader" | "resource">;

function questionOf(kind: ResourceKind | undefined, asked: Asked): Question {
  const { namespace, name, metric } = asked;
  for (const one of [namespace, name])
    if (one && one !== EVERY_OBJECT && !SAFE_NAME.test(one))
      throw new NoQuestion("unknown", `no object has the name ${quoted(one)}`);
  const [selector, metricSelector] = [
    termsOf(name === EVERY_OBJECT ? asked.selector : ""),
    termsOf(asked.metricSelector),
  ];
  const key = JSON.stringify([
    namespace,
    kind?.id,
    name,
    spellTerms(selector),
    metric,
    spellTerms(metricSelector),
  ]);
  return { key, namespace, kind, name, selector, metric, metricSelector };
}

function termsOf(text: string): Terms {
  try {
    return parseTerms(text);
  } catch (error) {
    throw new NoQuestion("invalid", (error as Error).message);
  }
}

/** Throws `NoQuestion`, as do the two below. */
export function externalQuestion(namespace: string, metric: string, metricSelector: string): Question {
  return questionOf(undefined, { namespace, name: "", selector: "", metric, metricSelector });
}

export function customQuestion(kind: ResourceKind, asked: Asked): Question {
  if (kind.namespaced && !asked.namespace)
    throw new NoQuestion("unknown", `${kind.id} are in namespaces; ask below namespaces/NAME`);
  // An HPA asks below its namespace for any kind. The adapter answers that for all but these three.
  if (asked.namespace && ["namespaces", "nodes", "persistentvolumes"].includes(kind.id))
    throw new NoQuestion("unknown", `${kind.id} are in no namespace, so no HPA can read their metrics`);
  return questionOf(kind, asked);
}

/** Whether rules have a part in this metric of an HPA. */
export function comesFromRules({ pods, object, external }: MetricSpec): boolean {
  return Boolean(pods ?? object ?? (external && !external.metric.selector?.matchLabels?.[OBJECT_NAME_LABEL]));
}

/** What the HPA controller asks for a metric. `podSelector` is that of the HPA's target. */
export function questionOfHpa(
  namespace: string,
  { pods, object, external }: MetricSpec,
  podSelector: string,
  kinds: Pick<Kinds, "ofKind">,
): Question {
  const { name: metric = "", selector } = (pods ?? object ?? external)?.metric ?? {};
  const metricSelector = spellSelector(selector);
  if (external) return externalQuestion(namespace, metric.toLowerCase(), metricSelector);
  const {
    apiVersion = "",
    kind: kindName,
    name,
  } = object?.describedObject ?? { kind: "Pod", name: EVERY_OBJECT };
  const kind = kinds.ofKind(splitApiVersion(apiVersion).group, kindName);
  if (!kind) {
    const what = `${quoted(kindName)} in ${quoted(apiVersion || "v1")}`;
    throw new NoQuestion("unknown", `the cluster has no kind ${what}; correct describedObject`);
  }
  // Whatever name it gives, an HPA gets the metric of its own namespace.
  const place = kind.id === "namespaces" ? { namespace: "", name: namespace } : { namespace, name };
  return customQuestion(kind, { ...place, selector: podSelector, metric, metricSelector });
}

/** The request that asks it. */
export function pathOfQuestion(question: Question): string {
  const { namespace, kind, name, selector, metric, metricSelector } = question;
  const parameters = kind
    ? { labelSelector: spellTerms(selector), metricLabelSelector: spellTerms(metricSelector) }
    : { labelSelector: spellTerms(metricSelector) };
  const search = new URLSearchParams(Object.entries(parameters).filter(([, text]) => text)).toString();
  const object = !kind ? [] : kind.id === "namespaces" ? [kind.id, name, "metrics"] : [kind.id, name];
  const segments = [...(namespace ? ["namespaces", namespace] : []), ...object, metric];
  const root = `/apis/${kind ? "custom" : "external"}.metrics.k8s.io/v1beta1`;
  return `${root}/${segments.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}
