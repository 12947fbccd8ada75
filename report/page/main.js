// Keeps the state, and redraws all that depends on it.
import { Controls } from "./controls.js";
import { hasTimeline, isDiff, isTimed, lastMoment } from "./data.js";
import { byId, forgetColours } from "./dom.js";
import { showFindings } from "./findings.js";
import { FlameGraph } from "./flame.js";
import { Keys } from "./keys.js";
import { PageHistory } from "./navigation.js";
import { showOverview } from "./overview.js";
import { findElsewhere, matchFrames, pick, showSelection } from "./selection.js";
import { readState, views } from "./state.js";
import { describeHottest, SiteTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { sites, tracks } from "./tracks.js";
import { CallTree } from "./tree.js";
import { describeView, rangeOf, sumOf, weigh } from "./weights.js";
import { NO_ZOOM, scopeOf } from "./zoom.js";

const MARGIN_PIXELS = 8;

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
const currentTree = remembered(() => [current.inverted, current.threads, current.own], () => new CallTree(current));
const currentScope = remembered(() => [current.within], () => scopeOf(current.within));
const currentView = remembered(
  () => [current.view, ...rangeOf(current), currentScope()],
  () => {
    const scope = currentScope();
    const weights = weigh(current, scope?.isShown);
    // A zoom that leaves nothing in this view does not count here.
    return !scope || weights.rows.some(Boolean) ? { weights, scope } : { weights: weigh(current), scope: null };
  },
);
const currentMatches = remembered(() => [current.search, current.site], () => matchFrames(current));
const currentPick = remembered(
  () => [currentTree(), current.selected, currentMatches()],
  () => pick(currentTree(), current, currentMatches()),
);
const pageHistory = new PageHistory();
const controls = new Controls(current, change);
const flame = new FlameGraph(change);
const timeline = new Timeline(change, showSite, scrollToResult);
const table = new SiteTable(change, showSite, showFunction);

function redraw(isPassing = false) {
  const width = flame.canvas.clientWidth;
  controls.show(current);
  const { weights, scope } = currentView();
  const rootName = scope ? `stacks through ${scope.name}` : "all";
  const scene = { state: current, tree: currentTree(), weights, isMatch: currentMatches(), rootName };
  scene.tree.weigh(weights);
  flame.draw(scene, width, isPassing);
  if (hasTimeline) timeline.draw(current, width, currentPick()?.members.length ? (currentPick()?.curve ?? null) : null);
  showSelection(scene, currentPick(), change, showSite);
  byId("title").textContent = describeView(weights, scene.tree.sumOf(scene.tree.root)) + (scope ? `, in ${rootName}` : "");
  table.draw(current, weights);
}

/** @type {import("./state.js").Update} */
function change(changes, isPassing = false) {
  if (changes.theme) forgetColours();
  byId("tooltip").hidden = true;
  pageHistory.record(current, changes, isPassing);
  current = { ...current, ...changes };
  redraw(isPassing);
}

/** Brings what was chosen on screen, with the timeline above it if there is room for both. */
function scrollToResult() {
  const { top } = byId("explorer").getBoundingClientRect();
  const bottom = flame.canvas.getBoundingClientRect().top + flame.depthOfInterest();
  if (top < 0 || bottom > innerHeight) scrollBy(0, Math.max(top - MARGIN_PIXELS, bottom - innerHeight));
}

/**
 * @param {number} site
 * @param {Partial<import("./state.js").State>} [preferred] view; another is taken if the site has nothing there
 */
function showSite(site, preferred = {}) {
  const [state, { members }] = [{ ...current, ...preferred }, sites[site]];
  const other = sumOf(weigh(state), members).bytes > 0 ? undefined : findElsewhere(state, members);
  change({ ...preferred, ...other?.changes, ...NO_ZOOM, search: "", site: String(site) });
  scrollToResult();
}

/** @param {string} name */
function showFunction(name) {
  change({ ...NO_ZOOM, search: `"${name}"`, site: "" });
  scrollToResult();
}

/** @param {import("./data.js").Finding} finding */
function showFinding({ level, site }) {
  const isSuspect = (level === "leak" || level === "growing") && views.includes("leaks");
  showSite(site, { view: isDiff ? "change" : isSuspect ? "leaks" : "live", at: lastMoment });
}

new Keys(controls);
showFindings(showFinding);
showOverview();
if (isTimed) byId("lead").append(...describeHottest(weigh({ ...current, view: "live", at: lastMoment })));
byId("explorer").hidden = byId("table").hidden = tracks.count === 0 && !hasTimeline;
redraw();
addEventListener("popstate", () => {
  pageHistory.forget();
  forgetColours();
  current = readState();
  redraw();
});
addEventListener("scroll", () => (byId("tooltip").hidden = true));
// Also when a scroll bar appears.
new ResizeObserver(remembered(() => [flame.canvas.clientWidth], () => redraw(true))).observe(byId("graph"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => change({ theme: current.theme }));
