import { isHpaController, type MetricRead, type Served } from "../model/metric-read.ts";
import type { CustomRead, CustomServed } from "../model/plain-hpa.ts";
import { quoted } from "../model/text.ts";
import type { Clock } from "../model/time.ts";
import { messageOf } from "../telemetry/logger.ts";
import { failed, quantityOf, unknown, type Answer } from "./answer.ts";
import type { FollowedHpas } from "./followed-hpas.ts";
import type { Kinds, ResourceKind } from "./kinds.ts";
import type { OnDemand } from "./on-demand.ts";
import { RULE_QUERY_TIMEOUT_MS } from "./prometheus.ts";
import { customQuestion, EVERY_OBJECT, externalQuestion, NoQuestion, type Question } from "./question.ts";
import { asLabelSelector } from "./selector.ts";

/** The HPA controller has few workers. It asks for what no HPA is known to name only just after a change. */
export const STRANGE_READ_MS = 2000;
/** A read of a resource that is not known has the cluster's resources read again, at most this often. */
const KINDS_RETRY_MS = 10_000;

export interface ReaderParts {
  clock: Clock;
  kinds: Pick<Kinds, "spelt" | "refresh">;
  followed: Pick<FollowedHpas, "kept" | "noteStranger">;
  onDemand: Pick<OnDemand, "answer">;
}

type Refused = Exclude<Served, { kind: "values" }>;
type Values = Extract<Answer, { kind: "values" }>;

export function readCustom(parts: ReaderParts, read: CustomRead): CustomServed | Promise<CustomServed> {
  const readOf = (kind: ResourceKind | undefined): CustomServed | Promise<CustomServed> => {
    if (!kind) return unknown(`the cluster has no resource ${quoted(read.resource)}`);
    return serve(
      parts,
      read.reader,
      () => customQuestion(kind, read),
      ({ items, ageMs }, { metricSelector }): CustomServed => ({
        kind: "values",
        // The adapter writes /v1 for the core group.
        described: { kind: kind.kind, apiVersion: `${kind.group}/${kind.version}` },
        selector: asLabelSelector(metricSelector),
        items: items.map(({ name, value }) => ({ name, value: quantityOf(value) })),
        ageMs,
      }),
    );
  };
  const known = parts.kinds.spelt(read.resource);
  if (known) return readOf(known);
  return parts.kinds.refresh(KINDS_RETRY_MS).then(
    () => readOf(parts.kinds.spelt(read.resource)),
    (error: unknown) => failed(`upbeat cannot read the cluster's resources: ${messageOf(error)}`),
  );
}

export function readExternal(parts: ReaderParts, read: MetricRead): Served | Promise<Served> {
  const { namespace, metric, selector, reader } = read;
  return serve(
    parts,
    reader,
    () => externalQuestion(namespace, metric, selector),
    ({ items, ageMs }): Served => ({
      kind: "values",
      items: items.map(({ labels, value }) => ({
        metricName: metric,
        metricLabels: labels,
        value: quantityOf(value),
        ageMs,
      })),
    }),
  );
}

function serve<T>(
  { clock, followed, onDemand }: ReaderParts,
  reader: string,
  ask: () => Question,
  present: (values: Values, question: Question) => T,
): T | Refused | Promise<T | Refused> {
  let question: Question;
  try {
    question = ask();
  } catch (error) {
    if (error instanceof NoQuestion) return { kind: error.kind, message: error.message };
    throw error;
  }
  const give = (answer: Answer): T | Refused =>
    answer.kind === "values" ? present(answer, question) : answer;
  const [kept, isController, now] = [followed.kept(question), isHpaController(reader), clock.now()];
  if (kept) {
    if (isController) kept.noteRead(now);
    return give(kept.answer(now));
  }
  if (isController && question.name === EVERY_OBJECT) followed.noteStranger(question);
  return onDemand.answer(question, isController ? STRANGE_READ_MS : RULE_QUERY_TIMEOUT_MS).then(give);
}
