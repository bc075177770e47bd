import { figure } from "../model/text.ts";
import type { Grounds } from "../policy/object/grounds.ts";
import { valueInWords } from "../policy/object/words.ts";

/** Why the HPA went from one count to another. The decision comes first, since a long note is cut short. */
export function describeGrounds({ asks, deciding, limitedBy }: Grounds, from: number, to: number): string {
  const values = asks.map(({ name, value, target, basis, trigger, wasRead, latest, given }) => {
    const remarks = [
      `target ${figure(target)}`,
      basis === "fallback" && "in fallback",
      given !== undefined && `given to the HPA as ${figure(given)}`,
      latest !== undefined &&
        value !== undefined &&
        figure(value) !== figure(latest) &&
        `now ${figure(latest)}`,
      !wasRead && "as last queried; the HPA may have read another",
    ];
    return `${name} ${value === undefined ? "has no value" : valueInWords(figure(value), trigger?.outcome)} (${remarks.filter(Boolean).join(", ")})`;
  });
  const why =
    deciding?.replicas === undefined ? withoutMetric() : following(deciding.name, deciding.replicas);
  return `the HPA ${why}; ${values.join(", ")}`;

  function withoutMetric(): string {
    const wasRead = asks.every((ask) => ask.wasRead);
    if (!limitedBy) return wasRead ? "followed what it read" : "followed a value that upbeat has not seen";
    return `moved it to its ${to > from ? "minimum" : "maximum"}`;
  }

  function following(name: string, asked: number): string {
    const way = asked > to ? "scale-up" : "scale-down";
    const limits = {
      bounds: asked > to ? "its maximum" : "its minimum",
      policy: `its ${way} policy`,
      stabilization: `its ${way} stabilization window`,
      failure: "a failing metric",
    };
    const isGiven = asks.some((ask) => ask === deciding && ask.given !== undefined);
    return `followed ${isGiven ? "the value that upbeat gave for " : ""}${name}, which asks for ${asked}${limitedBy ? `, limited by ${limits[limitedBy]}` : ""}`;
  }
}
