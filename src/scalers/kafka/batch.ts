import { grouped } from "../../model/lists.ts";

/** Under load, a broker gets one request of each kind this often. A lone question does not wait. */
export const BATCH_SPACING_MS = 200;

interface Waiting<Question, Answer> {
  question: Question;
  resolve(answer: Promise<Answer>): void;
}

export interface BatchRules<Question, Answer> {
  /** The most subjects in one request. */
  size: number;
  /** Questions on one subject count once, and travel together. By default, equal questions do. */
  subjectOf?: (question: Question) => string;
  /** Sends one request. Its result gives a question's own answer, or throws that question's own failure. */
  send(questions: Question[]): Promise<(question: Question) => Answer>;
}

/** Combines the questions that triggers ask at about the same time into few requests. */
export class Batch<Question, Answer> {
  readonly #rules: BatchRules<Question, Answer>;
  #waiting: Waiting<Question, Answer>[] = [];
  #sentAt = -Infinity;

  constructor(rules: BatchRules<Question, Answer>) {
    this.#rules = rules;
  }

  /** The answer comes from a request that is sent after this call, so it is never older than the question. */
  ask(question: Question): Promise<Answer> {
    if (this.#waiting.length === 0) {
      const spacing = this.#rules.size > 1 ? BATCH_SPACING_MS : 0;
      setTimeout(() => this.#flush(), Math.max(0, this.#sentAt + spacing - performance.now()));
    }
    return new Promise((resolve) => this.#waiting.push({ question, resolve }));
  }

  #flush(): void {
    const { size, subjectOf } = this.#rules;
    const subjects = grouped(this.#waiting, ({ question }) => subjectOf?.(question) ?? question);
    this.#waiting = [];
    this.#sentAt = performance.now();
    for (let at = 0; at < subjects.length; at += size) {
      const members = subjects.slice(at, at + size).flat();
      const reply = this.#rules.send(members.map(({ question }) => question));
      for (const one of members) one.resolve(reply.then((answerTo) => answerTo(one.question)));
    }
  }
}
