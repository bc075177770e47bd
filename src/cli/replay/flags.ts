/** Those that `tune` takes too. */
export interface HistoryFlags {
  from: number;
  to: number;
  prometheus?: string;
  header?: string[];
  token?: string;
  name?: string;
  capacity?: string[];
  query?: string[];
  startup: number;
  replicas?: number;
  gaps: "checked" | "empty" | "outage";
  earlyScaleUp: "on" | "off";
  hpaPeriod: number;
  downscaleWindow: number;
  step?: number;
  html?: string;
  output: "text" | "json";
}

export interface ReplayFlags extends HistoryFlags {
  set?: string[];
}
