import { createHash } from "node:crypto";
import library from "uplot/dist/uPlot.iife.min.js?raw";
import libraryStyle from "uplot/dist/uPlot.min.css?raw";
import licence from "uplot/LICENSE?raw";
import { sampleCount } from "../../replay/types.ts";
import drawing from "./page/charts.js?raw";
import style from "./page/style.css?raw";
import { peaksOf, type Line, type PageContent } from "./report.ts";

/** Of one line: thirty days at 15 s. A longer one is thinned to its peaks. */
const MAX_POINTS = 180_000;

/** Users' text enters the page only as JSON, and its script sets that as text. */
export function pageOf({ span, loads, counts, needed, ...texts }: PageContent): string {
  const points = Math.min(sampleCount(span), MAX_POINTS);
  const thinned = ({ label, values }: Line): object => ({
    label,
    values: peaksOf(values, points).map((value) => Number(value.toPrecision(6))),
  });
  const data = {
    ...texts,
    from: span.from / 1000,
    step: ((span.stepMs / 1000) * sampleCount(span)) / points,
    points,
    loads: loads.map(thinned),
    counts: counts.map(thinned),
    needed: [thinned({ label: "needed", values: needed })],
  };
  const script = `/* uPlot\n${licence}*/\n${library}\n${drawing}`.replaceAll("\r", "");
  const hash = createHash("sha256").update(script).digest("base64");
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash}'">
<title>upbeat replay</title>
<style>${libraryStyle}\n${style}</style>
<h1></h1>
<p id="summary"></p>
<table></table>
<ul></ul>
<main></main>
<p>Drag across a chart to zoom in, and double-click to zoom out. Click a name to hide its line. Times are in UTC.</p>
<pre></pre>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</html>
`;
}
