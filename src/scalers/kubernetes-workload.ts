import type { Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";
import { digest } from "../net/digest.ts";
import { activation, flag, parsed, parseFields, problemAt, type ConfigOf, type Fields } from "./fields.ts";
import { DEFAULT_TIMEOUT_MS } from "./http-fields.ts";
import { KUBE_ORIGIN, listItems, type Listing } from "./kube-list.ts";
import { described, targetProblems } from "./base/metric.ts";
import type { Scaler } from "./types.ts";
import { METADATA_LIST } from "../kube/types.ts";

export const MAX_SELECTOR_LENGTH = 4096;

const FIELDS = {
  podSelector: {
    kind: "string",
    required: true,
    description: "A label selector, such as app=web,tier!=canary.",
  },
  value: { kind: "target", description: "Matching pods per replica; optional under a formula." },
  activationValue: activation("The trigger is active above this count."),
  groupByNode: flag("Count the pods' nodes, not the pods."),
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS> & { namespace: string };

const NAME = String.raw`[a-z\d](?:[\w.-]{0,61}[a-z\d])?`;
const KEY = String.raw`(?:[a-z\d.-]{1,253}/)?${NAME}`;
const VALUES = String.raw`\( ?(?:${NAME} ?)?(?:, ?(?:${NAME} ?)?)*\)`;
const REQUIREMENT = new RegExp(
  String.raw`^(?:! ?${KEY}|${KEY}(?: ?(?:==?|!=) ?(?:${NAME})?| ?[<>] ?\d+| (?:in|notin) ?${VALUES})?)$`,
  "i",
);

/** A comma within brackets belongs to its set of values. */
function requirementsOf(selector: string): string[] {
  const requirements: string[] = [];
  let [from, inSet] = [0, false];
  for (let at = 0; at < selector.length; at++) {
    if (selector[at] === "(" || selector[at] === ")") inSet = selector[at] === "(";
    if (inSet || selector[at] !== ",") continue;
    requirements.push(selector.slice(from, at));
    from = at + 1;
  }
  return [...requirements, selector.slice(from)];
}

function selectorProblems(selector: string): Problem[] {
  if (selector.length > MAX_SELECTOR_LENGTH) {
    return [problemAt("error", "podSelector", `is over ${MAX_SELECTOR_LENGTH} characters long; shorten it`)];
  }
  const requirements = requirementsOf(selector.replace(/\s+/g, " "));
  const wrong = requirements.find((requirement) => !REQUIREMENT.test(requirement.trim()));
  if (wrong === undefined) return [];
  const message = `must be a label selector such as app=web,tier in (a,b), but has ${quoted(wrong.trim())}`;
  return [problemAt("error", "podSelector", message)];
}

function listingOf({ namespace, podSelector, groupByNode }: Config): Listing {
  return {
    groupVersionPath: "/api/v1",
    resource: "pods",
    namespace,
    query: { labelSelector: podSelector, fieldSelector: "status.phase!=Succeeded,status.phase!=Failed" },
    component: "pods",
    // A count needs no pod's spec or status.
    accept: groupByNode ? undefined : METADATA_LIST,
  };
}

export const kubernetesWorkload: Scaler<Config> = {
  type: "kubernetes-workload",
  kedaName: "kubernetesWorkloadScaler",
  fields: FIELDS,

  parse(metadata, context) {
    const { config, problems } = parseFields(FIELDS, metadata, { underFormula: context.underFormula });
    if (!config) return { problems };
    return parsed({ ...config, namespace: context.namespace }, [
      ...problems,
      ...selectorProblems(config.podSelector),
      ...targetProblems("value", config.value, context),
    ]);
  },

  describe: ({ namespace, value, activationValue }) =>
    described(`workload-${namespace}`, value, activationValue),

  connect(config, _credentials, { kube }) {
    const listing = listingOf(config);
    return {
      key: digest(listing),
      origin: KUBE_ORIGIN,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      async read(signal) {
        let pods = 0;
        const nodes = new Set<string>();
        for await (const { spec } of listItems<{ spec?: { nodeName?: string } }>(kube, listing, signal)) {
          pods++;
          if (spec?.nodeName) nodes.add(spec.nodeName);
        }
        return { values: [config.groupByNode ? nodes.size : pods] };
      },
    };
  },
};
