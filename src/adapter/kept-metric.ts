import { spellLabels } from "../model/label-selector.ts";
import type { MetricTrace } from "../model/plain-hpa.ts";
import { answerFrom, failed, noObjects, obstacleTo, type Answer } from "./answer.ts";
import { isTooOld, mayServePartial, WHOLE_RESULT_KEPT_MS, type Use } from "./doubt.ts";
import type { Feeds, Member, Seat } from "./feeds.ts";
import type { Name, NameListener, Names } from "./names.ts";
import type { Pods } from "./pods.ts";
import { EVERY_OBJECT, homeOf, pathOfQuestion, type Question } from "./question.ts";
import type { Reply } from "./round.ts";
import { queryFor } from "./rules/query.ts";

export const PARTIAL = "Prometheus says that the result is partial";

export interface Keeping {
  names: Pick<Names, "follow" | "unfollow">;
  feeds: Pick<Feeds, "keyFor" | "join">;
  pods: Pick<Pods, "select" | "isSynced">;
  /** `--partial-result`. */
  partialResult: string;
}

/** One question that HPAs ask, kept fresh for as long as they do. */
export class KeptMetric implements Member, NameListener {
  readonly question: Question;
  readonly uses = new Set<Use>();
  /** When the HPA controller last read it from this replica. */
  readAt = -Infinity;
  readonly #keeping: Keeping;
  readonly #name: Name;
  #seat: Seat | undefined;
  /** After an edit of the rule, the old query serves until the new one has answered. */
  #former: Seat | undefined;
  #whole: { reply: Reply; askedAt: number } | undefined;

  constructor(question: Question, keeping: Keeping) {
    this.question = question;
    this.#keeping = keeping;
    this.#name = keeping.names.follow(question, homeOf(question), this);
    this.onName();
  }

  /** Whether its first answer, good or bad, is still to come. */
  get isPending(): boolean {
    if (this.#name.state.phase === "pending") return true;
    const latest = (this.#former ?? this.#seat)?.latest();
    return latest !== undefined && latest.result?.ok !== false && !latest.reply;
  }

  get isLost(): boolean {
    return this.#name.state.phase === "lost";
  }

  names(): readonly string[] {
    const { namespace, name, selector } = this.question;
    return name === EVERY_OBJECT ? this.#keeping.pods.select(namespace, selector) : name ? [name] : [];
  }

  onName(): void {
    const { feeds } = this.#keeping;
    const { state } = this.#name;
    const binding = state.phase === "found" && !obstacleTo(this.question, state) ? state.binding : undefined;
    if (binding && feeds.keyFor(binding, this.question) === this.#seat?.feedKey) return;
    const old = this.#seat;
    this.#former?.leave();
    this.#former = binding && old;
    if (!binding) old?.leave();
    this.#whole = undefined;
    this.#seat = binding && feeds.join(binding, this);
  }

  onReply(): void {
    const { result, reply } = this.#seat?.latest() ?? {};
    if (!result || (result.ok && !reply)) return;
    this.#former?.leave();
    this.#former = undefined;
    if (reply && !reply.partial && !reply.failure) this.#whole = { reply, askedAt: result.askedAt };
  }

  noteRead(now: number): void {
    this.readAt = now;
    this.#seat?.subscription.noteRead(now);
  }

  answer(now: number): Answer {
    const { question } = this;
    const obstacle = obstacleTo(question, this.#name.state);
    if (obstacle) return obstacle;
    if (question.name === EVERY_OBJECT && !this.#keeping.pods.isSynced)
      return failed("upbeat has not listed the pods yet; if that lasts, let it list and watch them");
    const names = this.names();
    if (question.kind && names.length === 0) return noObjects(question);
    const { result, reply } = (this.#former ?? this.#seat)?.latest() ?? {};
    if (result?.ok === false) return failed(result.error.message);
    if (!result || !reply) return failed("Prometheus is being asked; read again shortly");
    const ageMs = now - result.askedAt;
    if (isTooOld(ageMs, result.latencyMs))
      return failed(`Prometheus last answered ${Math.round(ageMs / 1000)} s ago, which is too long`);
    const answer = answerFrom(question, names, reply, ageMs);
    return reply.partial && answer.kind === "values" ? this.#inDoubt(answer, names, now) : answer;
  }

  trace(now: number): MetricTrace {
    const { question } = this;
    const { state } = this.#name;
    const found = state.phase === "found" ? state : undefined;
    const { result, reply } = (this.#former ?? this.#seat)?.latest() ?? {};
    const answer = this.answer(now);
    const items = answer.kind === "values" ? answer.items : [];
    const names = this.names();
    const byName = new Map(items.map(({ name, value }) => [name, value]));
    const canAsk = found && this.#seat && (!question.kind || names.length > 0);
    const others = (reply?.askers.length ?? 1) - 1;
    return {
      path: pathOfQuestion(question),
      rule: found?.binding.rule.title,
      series: found?.binding.series,
      query: reply?.query || (canAsk ? queryFor(found.binding, question, names) : undefined),
      sharedWith: others > 0 ? others : undefined,
      rivals: found?.rivals.length ? [...found.rivals] : undefined,
      ageSeconds: result && Math.round(now - result.askedAt) / 1000,
      latencySeconds: result && Math.round(result.latencyMs) / 1000,
      values: question.kind
        ? names.map((name) => ({ name, value: byName.get(name) }))
        : items.map(({ labels, value }) => ({ name: spellLabels(labels ?? {}), value })),
      state: this.isLost ? "lost" : items.length > 0 ? "served" : this.isPending ? "pending" : "failed",
      problem:
        answer.kind !== "values"
          ? answer.message
          : items.length === 0
            ? "the query gives no sample"
            : undefined,
      remarks: answer.kind === "values" ? answer.remarks : [],
    };
  }

  close(): void {
    this.#keeping.names.unfollow(this.question, this);
    this.#former?.leave();
    this.#seat?.leave();
  }

  #inDoubt(answer: Extract<Answer, { kind: "values" }>, names: readonly string[], now: number): Answer {
    const { partialResult } = this.#keeping;
    if (partialResult === "error") return failed(`${PARTIAL}, which --partial-result=error refuses`);
    const last = this.#whole && now - this.#whole.askedAt < WHOLE_RESULT_KEPT_MS ? this.#whole : undefined;
    const whole = last && answerFrom(this.question, names, last.reply, 0);
    if (mayServePartial(answer.items, whole?.kind === "values" ? whole.items : [], [...this.uses]))
      return { ...answer, remarks: [...answer.remarks, `${PARTIAL}, so the true values may be higher`] };
    return failed(`${PARTIAL}, and its values could lower the count`);
  }
}
