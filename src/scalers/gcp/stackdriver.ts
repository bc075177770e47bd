import { defineTrigger, type Table } from "../base/define.ts";
import { activation, errorIf, problemAt } from "../fields.ts";
import {
  identityProblems,
  MONITORING_PARAMETERS,
  MONITORING_SETTINGS,
  monitoringSource,
} from "./monitoring.ts";

const BOTH =
  "none mean min max sum stddev count count_true count_false fraction_true percentile_99 percentile_95 percentile_50 percentile_05";
const CHOICES = {
  alignmentAligner: `${BOTH} delta rate interpolate next_older percent_change`.split(" "),
  alignmentReducer: BOTH.split(" "),
};

const SETTINGS = {
  projectId: { kind: "string", required: true, description: "The project." },
  filter: {
    kind: "string",
    required: true,
    description: "A Cloud Monitoring filter that gives one series, once reduced.",
  },
  targetValue: { kind: "target", default: "5", description: "The value per replica." },
  activationTargetValue: activation(),
  filterDuration: { kind: "integer", description: "How many minutes to look back; 2 if absent." },
  alignmentPeriodSeconds: {
    kind: "integer",
    description: "At least 60. Without it, nothing is aligned or reduced.",
  },
  alignmentAligner: { kind: "string", description: "How each series is aligned, such as mean or rate." },
  alignmentReducer: { kind: "string", description: "How the series are combined, such as sum." },
  ...MONITORING_SETTINGS,
} as const satisfies Table;

export const gcpStackdriver = defineTrigger({
  type: "gcp-stackdriver",
  kedaName: "stackdriverScaler",
  settings: SETTINGS,
  parameters: MONITORING_PARAMETERS,
  problems({ config, context }) {
    const period = config.alignmentPeriodSeconds;
    const ofAlignment = (["alignmentAligner", "alignmentReducer"] as const).flatMap((key) => {
      const given = config[key]?.toLowerCase();
      if (given && !period)
        return problemAt("ignored-setting", key, "is ignored without alignmentPeriodSeconds; add that");
      return errorIf(
        given && !CHOICES[key].includes(given),
        key,
        `must be one of ${CHOICES[key].join(", ")}`,
      );
    });
    const ofPeriod = errorIf(period && period < 60, "alignmentPeriodSeconds", "must be at least 60");
    return [...ofAlignment, ...ofPeriod, ...identityProblems(config, context)];
  },
  metrics: ({ projectId, targetValue }) => [[`gcp-stackdriver-${projectId}`, targetValue]],
  activation: (config) => config.activationTargetValue,

  connect(config, credentials, { network }) {
    const {
      alignmentPeriodSeconds: seconds,
      alignmentAligner = "none",
      alignmentReducer = "none",
      filterDuration = 0,
    } = config;
    const question = {
      project: config.projectId,
      filter: config.filter,
      horizonMs: (filterDuration > 0 ? filterDuration : 2) * 60_000,
      alignment: seconds ? { seconds, aligner: alignmentAligner, reducer: alignmentReducer } : undefined,
    };
    return monitoringSource(question, config, credentials, network);
  },
});
