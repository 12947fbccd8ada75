// All that the user has chosen. It is kept in the URL, so that a link shows the same.
import { hasTimeline, isDiff, isTimed, lastMoment, nearest, report, times } from "./data.js";
import { tracks } from "./tracks.js";

export const views = isDiff
  ? ["change", "growth", "before", "after"]
  : ["leaks", "growth", "live", "peak", "allocated"].filter((view) => {
      return view === "growth" ? hasTimeline : view in report.titles && (view !== "leaks" || tracks.hasLeaks);
    });

const ledgerTells = !tracks.hasLeaks && report.findings.some((finding) => finding.remedy && finding.site < 0);
const canGrow = isDiff || hasTimeline;

/** The first of each is the default. */
export const choices = {
  view: [views.includes(report.chosen) ? report.chosen : "live", ...views],
  unit: tracks.hasBlocks ? ["bytes", "blocks"] : ["bytes"],
  colour: canGrow && !isTimed ? ["growth", "kind"] : ["kind"],
  layers: report.timeline.balances.seconds.length < 2 ? ["sites"] : ledgerTells ? ["ledger", "sites"] : ["sites", "ledger"],
  sort: isDiff ? ["change", "name", "before", "after"] : [...(report.event.isByFunction ? ["self"] : []), "bytes", "name", "blocks", "change"],
  theme: ["auto", "light", "dark"],
};

/** @param {number} moment */
export function halfwayTo(moment) {
  return Math.max(0, Math.min(moment - 1, nearest(times, times[moment] / 2)));
}

const defaults = {
  view: choices.view[0],
  unit: choices.unit[0],
  colour: choices.colour[0],
  layers: choices.layers[0],
  sort: choices.sort[0],
  theme: choices.theme[0],
  reversed: false,
  inverted: false,
  threads: report.byThread,
  own: false,
  search: "",
  // Boxes go by the numbers of the functions that lead to them: "0.4.2".
  zoom: "",
  selected: "",
  // Zooms that were made in other shapes of the tree, as zoom.js writes them.
  within: "",
  // The number of the chosen site.
  site: "",
  // Moments: that of the live view, and the range of the growth view.
  at: lastMoment,
  from: halfwayTo(lastMoment),
  to: lastMoment,
};

/** @typedef {typeof defaults} State */
/** @typedef {(changes: Partial<State>, isPassing?: boolean) => void} Update */

/** @returns {State} with the default for whatever makes no sense in the URL */
export function readState() {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @type {Record<string, string[]>} */
  const allowed = choices;
  const entries = Object.entries(defaults).map(([key, fallback]) => {
    const text = fields.get(key);
    if (text === null) return [key, fallback];
    if (typeof fallback === "boolean") return [key, text === "1"];
    if (typeof fallback === "number") return [key, nearest(times, Number(text) - report.timeline.origin)];
    return [key, !allowed[key] || allowed[key].includes(text) ? text : fallback];
  });
  const state = Object.fromEntries(entries);
  return state.from < state.to ? state : { ...state, from: defaults.from, to: defaults.to };
}

/** @param {State} state */
export function hashOf(state) {
  const fields = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    if (value === defaults[/** @type {keyof State} */ (key)]) continue;
    const time = typeof value === "number" && Number((report.timeline.origin + times[value]).toFixed(6));
    fields.set(key, typeof value === "string" ? value : value === true ? "1" : String(time));
  }
  return `#${fields}`;
}
