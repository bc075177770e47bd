/* global document, window, uPlot */
// Runs in the page that `--html` writes.

const COLOURS = ["#0b66c3", "#d4620a", "#2a8a4a", "#8a4fc2", "#b3314f"];
const TIME = "{YYYY}-{MM}-{DD} {HH}:{mm}:{ss}";
const replay = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const times = Array.from({ length: replay.points }, (_, index) => replay.from + index * replay.step);
const charts = [];

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function draw(title, height, lines) {
  add(main, "h2", title);
  const options = {
    width: main.clientWidth,
    height,
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    cursor: { sync: { key: "replay" }, y: false },
    scales: { y: { range: (_, least, most) => [Math.min(0, least), most * 1.05 || 1] } },
    axes: [
      {
        space: 80,
        values: [
          [86400, "{MMM} {D}", null, null, null, null, null, null, 1],
          [60, "{HH}:{mm}", null, null, "\n{MMM} {D}", null, null, null, 1],
          [0.001, "{HH}:{mm}:{ss}", null, null, "\n{MMM} {D}", null, null, null, 1],
        ],
      },
      { size: 70 },
    ],
    series: [
      { label: "time", value: TIME },
      ...lines.map(({ label, look }) => ({
        label,
        paths: uPlot.paths.stepped({ align: 1 }),
        points: { show: false },
        ...look,
      })),
    ],
  };
  charts.push(new uPlot(options, [times, ...lines.map(({ values }) => values)], main));
}

/** A curve's large point is the choice itself, and its small ones are other thresholds. */
function drawCurves(curves) {
  add(main, "h2", "Shortage against cost, as each choice's threshold changes");
  const columns = (points) => {
    const rising = [...new Map(points)].sort(([a], [b]) => a - b);
    return [rising.map(([cost]) => cost), rising.map(([, short]) => short)];
  };
  const value = (_, amount) => (amount === null ? "--" : Number(amount.toPrecision(4)));
  const lines = curves
    .map(({ label, points, marked }, index) => {
      const stroke = COLOURS[index % COLOURS.length];
      const dot = { show: true, size: 13, fill: stroke };
      return [
        {
          data: columns(points),
          look: { label, stroke, value, spanGaps: true, points: { show: true, size: 5, fill: stroke } },
        },
        { data: columns([points[marked]]), look: { label, stroke, class: "mark", points: dot } },
      ];
    })
    .flat();
  const options = {
    width: main.clientWidth,
    height: 300,
    cursor: { drag: { x: true, y: true } },
    scales: { x: { time: false }, y: { range: (_, least, most) => [0, most * 1.05 || 1] } },
    axes: [{ label: "replica-hours" }, { label: "replica-hours short", size: 50 }],
    series: [{ label: "replica-hours", value }, ...lines.map(({ look }) => look)],
  };
  charts.push(new uPlot(options, uPlot.join(lines.map(({ data }) => data)), main));
}

const styled = (lines, lookOf) =>
  lines.map((line, index) => ({ ...line, look: lookOf(COLOURS[index % COLOURS.length]) }));

document.title = document.querySelector("h1").textContent = replay.title;
replay.table.forEach((cells, index) => {
  const row = add(document.querySelector("table"), "tr");
  for (const cell of cells) add(row, index === 0 ? "th" : "td", cell);
});
for (const note of replay.notes) add(document.querySelector("ul"), "li", note);

document.getElementById("summary").textContent = replay.summary ?? "";
for (const line of replay.diff?.split("\n") ?? [])
  add(document.querySelector("pre"), "div", line).className = { "+": "added", "-": "removed" }[line[0]] ?? "";

if (replay.curves) drawCurves(replay.curves);
// Each query has its own unit, and so its own chart.
for (const load of styled(replay.loads, () => ({ stroke: "#59636e", fill: "#59636e22" })))
  draw("Load", 170, [load]);
draw("Replicas", 260, [
  ...styled(replay.needed, () => ({ stroke: "#59636e88", fill: "#59636e22" })),
  ...styled(replay.counts, (stroke) => ({ stroke, width: 2 })),
]);

window.addEventListener("resize", () => {
  for (const chart of charts) chart.setSize({ width: main.clientWidth, height: chart.height });
});
