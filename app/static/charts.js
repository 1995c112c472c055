// Draws every <canvas data-chart> with Chart.js. The attribute holds a Chart, as lending/reporting/charts.py describes it.
"use strict";

// Neighbours differ in lightness as well as hue, so that they stay apart without colour vision.
const COLOURS = ["#1b6b4a", "#e08a1e", "#2f6fbd", "#c2453a", "#8a6bbf", "#45b0b8", "#6b5138", "#d67fb1"];
const RISKS = ["#14503a", "#3f9a6b", "#86b6d6", "#e3bb3a", "#e08a1e", "#c2453a", "#5e1d33"]; // from safe to risky
const NAMED = new Map(Object.entries({ Gold: "#d9a514", Silver: "#9aa4ab", Bronze: "#8f5a2b" }));
const DASHES = [[5, 3], [1.5, 2], [14, 4]];
const GUIDE = "#53625b";
const GRID = "#e8ece9";

const numbers = (options) => new Intl.NumberFormat("en-US", { signDisplay: "negative", ...options }).format;
const money = (currency, options) => numbers(currency ? { style: "currency", currency, ...options } : options);
const monthName = new Intl.DateTimeFormat("en-US", { month: "short", year: "numeric", timeZone: "UTC" }).format;
const inFull = ({ currency }) => ({
  number: numbers({ maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" }),
  integer: numbers({ maximumFractionDigits: 0 }),
  percent: numbers({ style: "percent", maximumFractionDigits: 2 }),
  money: money(currency, { trailingZeroDisplay: "stripIfInteger" }),
  month: (iso) => monthName(new Date(`${iso}-01T00:00Z`)),
  text: String,
});
const onAxis = (spec) => ({
  ...inFull(spec),
  integer: numbers({ notation: "compact", maximumFractionDigits: 2 }),
  money: money(spec.currency, { notation: "compact", maximumSignificantDigits: 3 }),
});

// The colour of one of `count` ranks, blended between the two nearest of RISKS.
function riskColour(place, count) {
  const at = (place * (RISKS.length - 1)) / Math.max(count - 1, 1);
  const [below, above] = [RISKS[Math.floor(at)], RISKS[Math.ceil(at)]].map((colour) => Chart.helpers.color(colour));
  return below.mix(above, 1 - (at % 1)).hexString();
}

// What each style sets on a Chart.js dataset. A lower order is drawn on top.
const STYLES = {
  line: () => ({}),
  step: () => ({ stepped: "before" }),
  dashed: (colour, dash) => ({ borderDash: dash, borderWidth: 1.5 }),
  faint: (colour) => ({ borderColor: `${colour}30`, borderWidth: 1, pointHoverRadius: 0, order: 4 }),
  points: (colour) => ({ showLine: false, pointRadius: 3, borderWidth: 0, backgroundColor: `${colour}99`, order: 2 }),
  marker: () => ({ showLine: false, pointRadius: 7, pointHoverRadius: 8, borderColor: "#fff", order: 0 }),
  band: (colour) => ({ borderWidth: 0, backgroundColor: `${colour}2e`, pointRadius: 0, pointHoverRadius: 0, order: 5 }),
  bar: () => ({ type: "bar", borderWidth: 0, maxBarThickness: 56, categoryPercentage: 0.86, order: 3 }),
};

const isLabelled = (spec) => ["month", "text"].includes(spec.x_format);
const isAlone = (ys, i) => (ys[i - 1] ?? null) === null && (ys[i + 1] ?? null) === null; // no line would show it
const isDots = (series) => ["points", "marker"].includes(series.style);

const namesOf = (spec) => [...new Set(spec.series.map((series) => series.name))];

// Series that share a name share a look. Beside others, faint and dashed lines are grey, and each dash is different.
function looks(spec) {
  const names = namesOf(spec);
  const only = (style) =>
    names.filter((name) => spec.series.every((series) => series.name !== name || series.style === style));
  const [dashed, bands] = [only("dashed"), only("band")];
  const grey = [...dashed.slice(0, DASHES.length), ...only("faint")];
  const plain = names.filter((name) => !grey.includes(name) && !bands.includes(name));
  return (name) => {
    // Bands with names of their own are counted apart, so the first takes the colour of the first line.
    const peers = bands.includes(name) ? bands : plain;
    const place = peers.indexOf(name);
    const own = () => (spec.ranked ? riskColour(place, peers.length) : COLOURS[place % COLOURS.length]);
    const colour = NAMED.get(name) ?? (place < 0 ? GUIDE : own());
    return { colour, dash: DASHES[dashed.indexOf(name)] ?? DASHES[0] };
  };
}

function datasets(spec) {
  const lookOf = looks(spec);
  return spec.series.flatMap((series) => {
    const { colour, dash } = lookOf(series.name);
    const points = (ys) => series.x.map((x, i) => (spec.horizontal ? { x: ys[i], y: x } : { x, y: ys[i] }));
    const dataset = {
      series,
      type: "line",
      label: series.name,
      data: points(series.y),
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 2,
      pointRadius: series.y.map((_, i) => (isAlone(series.y, i) ? 3 : 0)),
      order: 1,
      ...STYLES[series.style](colour, dash),
    };
    if (series.style === "band") return [dataset, { ...dataset, data: points(series.y_high), fill: "-1", upper: true }];
    if (spec.stacked && series.style === "line") dataset.fill = "stack";
    return [dataset];
  });
}

// A long label becomes several lines, since Chart.js would cut it off.
const wrap = (text, width) => text.match(new RegExp(`\\S.{0,${width}}(?=\\s|$)|\\S+`, "g")) ?? "";

function axis(spec, label, format) {
  const words = onAxis(spec)[format];
  return {
    type: "linear",
    stacked: Boolean(spec.stacked),
    title: { display: Boolean(label), text: label },
    grid: { offset: false, color: (line) => (line.tick?.value === 0 ? "#b9c3bd" : GRID) },
    border: { display: false },
    ticks: { callback: (value) => words(value).replace(/^-/, "−"), maxTicksLimit: 8, maxRotation: 0 },
  };
}

function xAxis(spec) {
  const x = axis(spec, spec.horizontal ? "" : spec.x_label, spec.x_format);
  if (spec.x_format === "integer") x.ticks.precision = 0;
  if (!isLabelled(spec)) {
    const curves = !spec.series.some((series) => isDots(series) || series.style === "bar");
    // Curves run from edge to edge if they start at 0 or 1. From any other start, the ticks would not be round numbers.
    const start = Math.min(...spec.series.flatMap((series) => series.x));
    if (!curves || (start !== 0 && start !== 1)) return x;
    return { ...x, bounds: "data", beginAtZero: true, ticks: { ...x.ticks, includeBounds: false } };
  }
  const labels = [...new Set(spec.series.flatMap((series) => series.x))];
  const { month } = inFull(spec);
  const ticks = { maxRotation: 0, autoSkipPadding: 14, callback: (i) => month(labels[i]) };
  if (spec.x_format === "month") {
    const januaries = labels.sort().filter((label) => label.endsWith("-01"));
    if (januaries.length >= 3) ticks.callback = (i) => (januaries.includes(labels[i]) ? labels[i].slice(0, 4) : null);
  } else {
    ticks.autoSkip = !spec.horizontal && labels.length > 8;
    ticks.maxRotation = ticks.autoSkip ? 0 : 60;
    ticks.callback = function (i) {
      return wrap(String(labels[i]), spec.horizontal ? Math.round(this.chart.width / 17) : 12);
    };
  }
  return { ...x, type: "category", offset: true, labels, ticks, grid: { display: false } };
}

function yAxis(spec) {
  const y = axis(spec, spec.y_label, spec.y_format);
  if (spec.y_format === "integer") y.ticks.precision = 0;
  y.suggestedMin = spec.y_min;
  y.beginAtZero = spec.x_format === "month" || spec.stacked || spec.series.some((series) => series.style === "bar");
  if (spec.stacked && spec.y_format === "percent") {
    // Rounded shares can add up to a hair over 100%, which would stretch the axis to 120%.
    y.afterDataLimits = (scale) => {
      if (Math.abs(scale.max - 1) < 0.01) scale.max = 1;
    };
  }
  return y;
}

function legend(spec) {
  const names = namesOf(spec);
  const members = (chart, name) => chart.data.datasets.filter((dataset) => dataset.label === name);
  const entry = (chart, name) => {
    const dataset = members(chart, name).reduce((top, other) => (other.order < top.order ? other : top));
    const isLine = dataset.borderWidth > 0 && !isDots(dataset.series) && !dataset.fill;
    return {
      text: name,
      hidden: dataset.hidden,
      fontColor: Chart.defaults.color,
      pointStyle: isLine ? "line" : isDots(dataset.series) ? "circle" : "rect",
      fillStyle: dataset.backgroundColor,
      strokeStyle: isLine ? dataset.backgroundColor : "transparent",
      lineWidth: dataset.borderWidth,
      lineDash: dataset.borderDash ?? [],
    };
  };
  return {
    display: names.length > 1,
    position: "bottom",
    labels: { usePointStyle: true, boxHeight: 9, padding: 14, generateLabels: (chart) => names.map((name) => entry(chart, name)) },
    onClick(event, item, { chart }) {
      for (const dataset of members(chart, item.text)) dataset.hidden = !dataset.hidden;
      chart.update();
    },
  };
}

function tooltip(spec) {
  const { [spec.x_format]: formatX, [spec.y_format]: format } = inFull(spec);
  return {
    filter: ({ dataset, dataIndex }) =>
      dataset.series.style !== "faint" && !dataset.upper && dataset.series.y[dataIndex] !== null,
    callbacks: {
      title: ([item]) => item && `${spec.x_label}: ${formatX(item.dataset.series.x[item.dataIndex])}`,
      label({ dataset: { series }, dataIndex: i }) {
        const ends = series.y_high ? [series.y[i], series.y_high[i]] : [series.y[i]];
        return `${series.name}: ${ends.map((end) => format(end)).join(" to ")}`;
      },
    },
  };
}

function draw(canvas) {
  const spec = JSON.parse(canvas.dataset.chart);
  const [x, y] = [xAxis(spec), yAxis(spec)];
  const along = spec.horizontal ? "y" : "x";
  if (spec.horizontal && x.labels) {
    const bars = spec.stacked ? 1 : spec.series.length;
    canvas.parentElement.style.height = `${90 + x.labels.length * Math.max(32, 14 * bars)}px`;
  } else if (namesOf(spec).length > 4) {
    canvas.parentElement.classList.add("tall"); // the legend takes several lines
  }
  new Chart(canvas, {
    data: { datasets: datasets(spec) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: along,
      scales: spec.horizontal ? { x: y, y: x } : { x, y },
      interaction: { mode: "nearest", intersect: false, axis: spec.series.some(isDots) ? "xy" : along },
      plugins: { legend: legend(spec), tooltip: tooltip(spec) },
    },
  });
}

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.color = "#53625b";
document.querySelectorAll("canvas[data-chart]").forEach(draw);
