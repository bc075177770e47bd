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

const styled = (lines, lookOf) =>
  lines.map((line, index) => ({ ...line, look: lookOf(COLOURS[index % COLOURS.length]) }));

document.title = document.querySelector("h1").textContent = replay.title;
replay.table.forEach((cells, index) => {
  const row = add(document.querySelector("table"), "tr");
  for (const cell of cells) add(row, index === 0 ? "th" : "td", cell);
});
for (const note of replay.notes) add(document.querySelector("ul"), "li", note);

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
