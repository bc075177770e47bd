// A trigger type from one table of its settings. The table gives its metadata keys, its `…FromEnv` keys, its
// parameters, the checks on all three, and the values that `connect` gets.
import type { ExternalMetric, ExternalMetricType } from "../../model/plan.ts";
import { isError, type Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import {
  parsed,
  parseFields,
  problemAt,
  usableTarget,
  type ConfigOf,
  type Field,
  type Fields,
} from "../fields.ts";
import { fromEnv, Settings, variablesOf, type Place } from "../settings.ts";
import type { Credentials, ParseContext, Scaler, Source, Surroundings } from "../types.ts";
import { metricOf, zeroTargetProblems } from "./metric.ts";

export interface Setting extends Field {
  /** Where it may stand. The first place that has a value wins. Default: the metadata alone. */
  readonly from?: readonly Place[];
}

/** Declare it `as const satisfies Table`. */
export type Table = Readonly<Record<string, Setting>>;

/** What the manifest alone says. */
export interface Written<T extends Table> {
  config: Partial<ConfigOf<T>>;
  /** Whether any of these is not in the metadata, and may still come from a parameter or a variable. */
  later: (...keys: (keyof T & string)[]) => boolean;
  context: ParseContext;
}

export interface Definition<T extends Table> extends Pick<Scaler, "type" | "kedaName" | "parameters"> {
  settings: T;
  /** Beyond what the table says. It sees only valid values. */
  problems?(written: Written<T>): Problem[];
  /** Whether the metrics' names or targets are known only from the credentials, or from the source. */
  namedLater?(written: Written<T>): boolean;
  /** With KEDA's names, which need not be normalised here. */
  metrics(config: ConfigOf<T>): [name: string, target: number | undefined][];
  activation(config: ConfigOf<T>): number;
  metricType?(config: ConfigOf<T>): ExternalMetricType | undefined;
  connect(
    config: ConfigOf<T> & { isRemote: boolean },
    credentials: Credentials,
    surroundings: Surroundings,
  ): Source;
}

type Config = Readonly<Record<string, unknown>> & { isRemote: boolean };

export function namedMetric(name: string, target: number | undefined): ExternalMetric {
  return metricOf(name, usableTarget(target ?? 0));
}

function metadataFields(table: Table): Fields {
  return Object.fromEntries(
    Object.entries(table).flatMap(([key, { from, ...field }]): [string, Field][] => {
      if (!from) return [[key, field]];
      const also = from.includes("parameters") ? " Also a parameter." : "";
      const written = { ...field, required: false, description: field.description + also };
      const variable = { ...fromEnv(key), aliases: (field.aliases ?? []).map((alias) => `${alias}FromEnv`) };
      return [
        ...(from.includes("metadata") ? [[key, written] as [string, Field]] : []),
        ...(from.includes("environment") ? [[`${key}FromEnv`, variable] as [string, Field]] : []),
      ];
    }),
  );
}

function absenceProblems(table: Table, { config, later, context }: Written<Table>): Problem[] {
  return Object.entries(table).flatMap(([key, { kind, required, from, default: usual }]) => {
    if (config[key] !== undefined || later(key) || (kind === "target" && context.underFormula)) return [];
    if (kind === "target" && usual) return zeroTargetProblems(key, undefined);
    if (!required || !from) return [];
    const ways = {
      metadata: "it to the metadata",
      environment: `${key}FromEnv`,
      parameters: "an authenticationRef",
    };
    return problemAt("error", key, `is required; add ${from.map((place) => ways[place]).join(", or ")}`);
  });
}

/** The config with each setting that has several places taken from the first of them. */
function resolve(table: Table, config: Config, credentials: Credentials): Config {
  const values = Object.entries(table).flatMap(([key, { from, ...field }]) => {
    if (!from) return [];
    // An authentication object may be shared, and have a parameter of this name that is meant for another type.
    const visible = from.includes("parameters")
      ? credentials
      : { parameters: {}, environment: credentials.environment };
    const settings = new Settings(config.written as Config, visible);
    const needed = field.required && !(field.kind === "target" && config.underFormula);
    const text = needed ? settings.required(from, key) : settings.optional(from, key);
    const fields = { [key]: { ...field, required: false } };
    const { config: read } = parseFields(
      fields,
      { [key]: text ?? "" },
      { underFormula: Boolean(config.underFormula) },
    );
    // The usual message would quote the value, which may be a secret under the wrong name.
    const wanted = field.oneOf ? `one of ${field.oneOf.join(", ")}` : `a valid ${field.kind}`;
    if (!read) unusable(`${key} is not ${wanted}; correct its parameter or variable`);
    return [[key, read[key]] as const];
  });
  return { ...config, ...Object.fromEntries(values) };
}

export function defineTrigger<const T extends Table>(definition: Definition<T>): Scaler<Config> {
  const { type, kedaName, settings: table } = definition;
  const fields = metadataFields(table);
  const typed = (config: object): ConfigOf<T> => config as ConfigOf<T>;
  const metricsOf = (config: object): ExternalMetric[] =>
    definition.metrics(typed(config)).map(([name, target]) => namedMetric(name, target));
  const asParameters = Object.keys(table).filter((key) => table[key]?.from?.includes("parameters"));
  return {
    type,
    kedaName,
    fields,
    parameters: [...asParameters, ...(definition.parameters ?? [])],

    parse(metadata, context) {
      const { config, problems } = parseFields(fields, metadata, { underFormula: context.underFormula });
      if (!config) return { problems };
      const texts = Object.entries(fields).flatMap(([key, { aliases = [] }]) => {
        const text = [key, ...aliases].map((spelling) => metadata[spelling]?.trim()).find(Boolean);
        return text && (table[key]?.from ?? key.endsWith("FromEnv")) ? [[key, text] as const] : [];
      });
      const given = Object.fromEntries(texts);
      const later = (...keys: string[]): boolean =>
        keys.some(
          (key) =>
            !given[key] &&
            (given[`${key}FromEnv`] ?? (context.hasAuthentication && asParameters.includes(key))),
        );
      const written = { config: typed(config), later, context };
      const lacks = absenceProblems(table, written);
      const all = [...problems, ...(lacks.length > 0 ? lacks : (definition.problems?.(written) ?? []))];
      if (all.some(isError)) return { problems: all };
      const isRemote = Boolean(definition.namedLater?.(written)) || metricsOf(config).length > 1;
      return parsed({ ...config, written: given, underFormula: context.underFormula, isRemote }, all);
    },

    describe: (config) =>
      config.isRemote
        ? { kind: "remote" }
        : {
            kind: "external",
            metric: metricsOf(config)[0] as ExternalMetric,
            activationThreshold: definition.activation(typed(config)),
          },

    metricType: (config) => definition.metricType?.(typed(config)),
    variables: variablesOf,

    connect(written, credentials, surroundings) {
      const config = resolve(table, written, credentials);
      const source = definition.connect(
        { ...typed(config), isRemote: config.isRemote },
        credentials,
        surroundings,
      );
      if (!config.isRemote) return source;
      const [metrics, above] = [metricsOf(config), definition.activation(typed(config))];
      return {
        describe: () => Promise.resolve(metrics),
        ...source,
        key: digest(source.key, metrics, above),
        async read(signal, asked) {
          const sample = await source.read(signal, asked);
          return { active: sample.values.some((value) => value > above), ...sample };
        },
      };
    },
  };
}
