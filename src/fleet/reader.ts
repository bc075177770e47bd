import {
  isHpaController,
  isKnownHpaController,
  type MetricRead,
  type MetricReader,
  type Served,
} from "../model/metric-read.ts";
import { isFullyPaused } from "../model/scaled-object.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Clock } from "../model/time.ts";
import { asksForLater, EDIT_UNSEEN } from "../policy/object/edits.ts";
import { serveMetric, type ReadFacts } from "../policy/object/serve.ts";
import type { Readings } from "../readings/readings.ts";
import type { Caches } from "./fleet.ts";

export interface FleetReaderOptions extends Pick<Caches, "objects" | "scope" | "fleet" | "steps"> {
  readings: Pick<Readings, "noteRead">;
  clock: Clock;
}

/** Answers reads of ScaledObjects' metrics, from memory. */
export class FleetReader implements MetricReader {
  readonly #options: FleetReaderOptions;
  #likelyControllerSeen = false;

  constructor(options: FleetReaderOptions) {
    this.#options = options;
  }

  read({ namespace, metric, objectName, selector, reader }: MetricRead): Served {
    if (objectName === undefined)
      return {
        kind: "unknown",
        message: "the label selector names no ScaledObject; add scaledobject.keda.sh/name=NAME",
      };
    const key = `${namespace}/${objectName}`;
    const facts = this.#options.fleet.readFacts(key);
    const served: Served = !facts
      ? this.#whyNotServed(key)
      : asksForLater(facts.object, selector)
        ? { kind: "unavailable", message: EDIT_UNSEEN }
        : this.#serve(facts, metric, reader);
    return served.kind === "values"
      ? served
      : { kind: served.kind, message: `ScaledObject ${key}: ${served.message}` };
  }

  #serve(facts: ReadFacts, metric: string, reader: string): Served {
    const { readings, steps, clock } = this.#options;
    const {
      object: { key },
      assessment,
    } = facts;
    const moment = clock();
    // Some clusters run the HPA controller under a name of their own, so until a likely one reads, anyone counts.
    const isLikely = isHpaController(reader);
    const toHpa = isLikely || !this.#likelyControllerSeen;
    this.#likelyControllerSeen ||= isLikely;
    const { served, proposal, value, actual } = serveMetric(metric, toHpa, facts, moment);
    if (served.kind === "unknown" || !toHpa) return served;
    if (isKnownHpaController(reader))
      steps.noteRead({ key, metric, value, proposal, actual, replicas: facts.memory.replicas }, moment.now);
    // A trigger's first metric stands for it: a rate-limited HPA reads them well apart, and each would look like a round.
    const trigger = assessment.triggers.find(
      ({ metrics }) => metrics?.[0]?.name.toLowerCase() === metric.toLowerCase(),
    );
    if (assessment.plan.modifiers || trigger) readings.noteRead(key, trigger?.plan.index, moment.now);
    return served;
  }

  #whyNotServed(key: ObjectKey): Served {
    const { objects, scope } = this.#options;
    const object = objects.get(key);
    if (!object) return { kind: "unknown", message: "it does not exist" };
    if (!scope.runs(object.namespace))
      return { kind: "unknown", message: "--watch-namespace leaves its namespace out" };
    const stopped = object.deleting
      ? "it is being deleted"
      : isFullyPaused(object)
        ? "it is paused"
        : object.problem;
    return { kind: "unavailable", message: stopped ?? "upbeat is starting" };
  }
}
