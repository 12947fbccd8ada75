// What a card shows of why its site is a suspect: its bytes over time, what holds them, and its source.
import { lastMoment, report, times } from "./data.js";
import { curveChart, element, emptyChart, svgElement } from "./dom.js";
import { formatBytes, formatMoment, formatRange } from "./format.js";

/**
 * @param {import("./data.js").Strata} strata
 * @param {number} top the bytes at the upper edge
 */
function strataChart({ seconds, layers }, top) {
  const chart = emptyChart("strata");
  const end = seconds[seconds.length - 1];
  const outline = (/** @type {number[]} */ bytes) => {
    return bytes.map((each, at) => `${((100 * seconds[at]) / end).toFixed(1)},${(100 - (100 * each) / top).toFixed(1)}`);
  };
  let floor = seconds.map(() => 0);
  layers.forEach(({ from, to, bytes }, rank) => {
    const ceiling = floor.map((below, at) => below + bytes[at]);
    const story = `Allocated ${formatRange(from, to)}: at most ${formatBytes(Math.max(...bytes))}, and ${formatBytes(bytes[bytes.length - 1])} still live`;
    const points = [...outline(ceiling), ...outline(floor).reverse()].join(" ");
    const opacity = (0.95 - (0.75 * rank) / Math.max(1, layers.length - 1)).toFixed(2);
    chart.append(svgElement("polygon", { points, "fill-opacity": opacity }, svgElement("title", {}, story)));
    floor = ceiling;
  });
  return chart;
}

/**
 * @param {SVGElement} chart
 * @param {number} top
 * @param {number} end in seconds
 * @param {string} caption
 */
function figure(chart, top, end, caption) {
  const axis = element("div", "axis", element("span", "", formatMoment(0)), element("span", "", formatMoment(end)));
  return element("figure", "", element("div", "axis", formatBytes(top)), chart, axis, element("figcaption", "", caption));
}

/** @param {import("./data.js").Finding} finding */
export function evidenceFigure({ strata, curve, level }) {
  if (strata) {
    const { seconds, layers, process } = strata;
    const top = Math.max(1, ...seconds.map((_, at) => layers.reduce((sum, { bytes }) => sum + bytes[at], 0)));
    const lesson = level === "leak" ? "A leak shows as layers that never wear away." : "Old layers wear away once a cache is full.";
    const caption = `Live bytes${process && ` in ${process}`}, in layers by when they were allocated, oldest at the bottom. ${lesson}`;
    return figure(strataChart(strata, top), top, seconds[seconds.length - 1], caption);
  }
  const [chart, end] = [curveChart(curve), times[lastMoment]];
  const { ends } = report.timeline;
  for (const { seconds, name } of ends) {
    const x = (100 * seconds) / end;
    chart.append(svgElement("line", { x1: x, x2: x, y1: 0, y2: 100 }, svgElement("title", {}, name)));
  }
  const caption = ends.length > 0 ? "Its size over time. At each dashed line a recording ends, and its last size is carried on." : "Its size over time.";
  return figure(chart, Math.max(0, ...curve), end, caption);
}

/** @param {string[]} holders from the root to what points to the blocks */
export function holderPath(holders) {
  return element("div", "holders", element("span", "muted", "Held by"), element("ol", "", ...holders.map((name) => element("li", "", name))));
}

/** @param {import("./data.js").Source} source */
export function sourceListing({ title, firstLine, siteLine, lines }) {
  const rows = lines.map((line, at) => {
    return element(firstLine + at === siteLine ? "mark" : "div", "", element("span", "muted", String(firstLine + at)), line);
  });
  return element("div", "source", element("div", "muted", title), element("pre", "", ...rows));
}
