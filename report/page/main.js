// Keeps the state, and redraws all that depends on it.
import { Controls } from "./controls.js";
import { hasTimeline, isDiff, report } from "./data.js";
import { byId, forgetColours } from "./dom.js";
import { showFindings } from "./findings.js";
import { FlameGraph } from "./flame.js";
import { matchFrames, pick, showSelection } from "./selection.js";
import { readState, views, writeState } from "./state.js";
import { SiteTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { tracks } from "./tracks.js";
import { CallTree } from "./tree.js";
import { describeView, rangeOf, weigh } from "./weights.js";

/** Browsers limit how often the URL may change. */
const SETTLING_MILLISECONDS = 200;

/**
 * @template T
 * @param {() => unknown[]} inputs
 * @param {() => T} compute
 * @returns {() => T} computes it again only if an input has changed
 */
function remembered(inputs, compute) {
  /** @type {[unknown[], T] | undefined} */
  let last;
  return () => {
    const now = inputs();
    if (!last || last[0].some((input, at) => input !== now[at])) last = [now, compute()];
    return last[1];
  };
}

let current = readState();
let settling = 0;
const currentTree = remembered(() => [current.inverted, current.threads, current.own], () => new CallTree(current));
const currentWeights = remembered(() => [current.view, ...rangeOf(current)], () => weigh(current));
const currentMatches = remembered(() => [current.search], () => matchFrames(current.search));
const currentPick = remembered(
  () => [currentTree(), current.selected, current.search],
  () => pick(currentTree(), current, currentMatches()),
);
const controls = new Controls(current, change);
const flame = new FlameGraph(change);
const timeline = new Timeline(change);
const table = new SiteTable(change);

function redraw(isPassing = false) {
  const width = flame.canvas.clientWidth;
  controls.show(current);
  const scene = { state: current, tree: currentTree(), weights: currentWeights(), isMatch: currentMatches() };
  scene.tree.weigh(scene.weights);
  flame.draw(scene, width, isPassing);
  if (hasTimeline) timeline.draw(current, width, currentPick()?.curve ?? null);
  showSelection(scene, currentPick());
  byId("title").textContent = describeView(scene.weights, scene.tree.sumOf(scene.tree.root));
  table.draw(current, scene.weights);
}

/** @type {import("./state.js").Update} */
function change(changes, isPassing = false) {
  if (changes.theme) forgetColours();
  current = { ...current, ...changes };
  redraw(isPassing);
  clearTimeout(settling);
  if (isPassing) settling = setTimeout(() => writeState(current), SETTLING_MILLISECONDS);
  else writeState(current);
}

/** @param {import("./data.js").Finding} finding */
function showFinding({ level, function: callee }) {
  const view = isDiff ? "change" : (level === "leak" || level === "growing") && views.includes("leaks") ? "leaks" : "live";
  change({ view, at: report.timeline.end, search: `"${callee}"`, zoom: "", selected: "" });
  byId("graph").scrollIntoView({ block: "nearest" });
}

showFindings(showFinding);
byId("explorer").hidden = byId("table").hidden = tracks.count === 0 && !hasTimeline;
redraw();
addEventListener("hashchange", () => change(readState()));
// Also when a scroll bar appears.
new ResizeObserver(remembered(() => [flame.canvas.clientWidth], () => redraw(true))).observe(byId("graph"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => change({ theme: current.theme }));
