// The strip above the flame graph: the selected frame, the chosen site or what the search found, with its own curve.
import { hasTimeline, isDiff, isTimed, lastMoment, report, times } from "./data.js";
import { button, byId, curveChart, element } from "./dom.js";
import { describeShare } from "./flame.js";
import { formatBytes } from "./format.js";
import { views } from "./state.js";
import { sites, tracks } from "./tracks.js";
import { functionOf } from "./tree.js";
import { BYTES, COLUMNS, describeChange, sumOf, weigh } from "./weights.js";

/**
 * @typedef {{name: string, members: ArrayLike<number>, curve: Float64Array, box?: import("./tree.js").Box,
 *            isHidden?: boolean}} Picked `isHidden` says that the tree lacks all the frames that match
 */

const MOST_LINES = 3;

/** @type {string[] | undefined} */
let searchTexts;

/**
 * @param {string} site as the state has it
 * @returns {import("./tracks.js").Site | undefined}
 */
function chosenSite(site) {
  return site ? sites[Number(site)] : undefined;
}

/**
 * @param {import("./state.js").State} state whose search is any part of a function or its place, or a whole function in quotes
 * @returns {Uint8Array} which frames match and, after those, which functions
 */
export function matchFrames({ search, site }) {
  const isMatch = new Uint8Array(tracks.frames.length + tracks.functions.length);
  const named = chosenSite(site)?.callee ?? -1;
  if (named >= 0) isMatch[tracks.frames.length + named] = 1;
  const wanted = search.trim().toLowerCase();
  if (!wanted) return isMatch;
  const exact = /^"(.+)"$/.exec(search.trim())?.[1];
  const texts = (searchTexts ??= tracks.frames.map((_, frame) => tracks.describe(frame).toLowerCase()));
  tracks.calleeOf.forEach((callee, frame) => {
    const [name] = tracks.functions[callee];
    if (exact ? name !== exact : !texts[frame].includes(wanted)) return;
    isMatch[frame] = 1;
    if (exact || texts[frame].indexOf(wanted) + wanted.length <= name.length) isMatch[tracks.frames.length + callee] = 1;
  });
  return isMatch;
}

/**
 * @param {import("./tree.js").CallTree} tree
 * @param {import("./state.js").State} state
 * @param {Uint8Array} isMatch
 * @returns {Picked | null}
 */
export function pick(tree, { selected, search, site }, isMatch) {
  /** @type {(name: string, members: ArrayLike<number>) => Picked} */
  const picked = (name, members) => ({ name, members, curve: tracks.curveOf(members) });
  const [box, chosen] = [tree.find(selected), chosenSite(site)];
  if (box.parent) return { ...picked(functionOf(box), tree.membersOf(box)), box };
  if (chosen) return picked(chosen.name, chosen.members);
  if (!search.trim()) return null;
  const members = tracks.matching(isMatch);
  return { ...picked(`${members.length > 0 ? "Matches of" : "No match for"} ${search}`, members), isHidden: !tree.hasAny(isMatch) };
}

/**
 * @param {import("./state.js").State} state
 * @param {ArrayLike<number>} members
 * @returns {{changes: Partial<import("./state.js").State>, bytes: number} | undefined} a view in which they weigh anything
 */
export function findElsewhere(state, members) {
  const curve = tracks.curveOf(members);
  const highest = curve.indexOf(Math.max(...curve));
  const moments = isDiff ? [] : [lastMoment, highest].map((at) => ({ view: "live", at }));
  for (const changes of [...moments, ...views.map((view) => ({ view }))]) {
    const { bytes } = sumOf(weigh({ ...state, ...changes }), members);
    if (bytes > 0 && views.includes(changes.view)) return { changes, bytes };
  }
  return undefined;
}

/**
 * @param {import("./flame.js").Scene} scene
 * @param {import("./tree.js").Box} box
 */
function describeLines({ tree, weights }, box) {
  /** @type {Map<number, number>} */
  const lines = new Map();
  for (const track of box.frame < 0 ? tree.membersOf(box) : []) {
    const frame = tree.frameAt(track, box.depth);
    lines.set(frame, (lines.get(frame) ?? 0) + weights.rows[COLUMNS * track + BYTES]);
  }
  const heaviest = [...lines].filter(([, bytes]) => bytes > 0).sort((a, b) => b[1] - a[1]).slice(0, MOST_LINES);
  return heaviest.length < 2 ? "" : heaviest.map(([frame, bytes]) => `${tracks.frames[frame][1]} ${formatBytes(bytes)}`).join(",");
}

/**
 * @param {import("./flame.js").Scene} scene
 * @param {Picked} picked
 * @param {import("./state.js").Update} update
 * @returns {(string | Node)[]} its figures or, if it is not in view, where it is
 */
function describePicked(scene, picked, update) {
  const { state, weights } = scene;
  if (picked.members.length === 0) return ["No function, file or thread in this report has that in its name."];
  const sum = sumOf(weights, picked.members);
  const change = describeChange(sum, weights);
  if (sum.bytes <= 0) {
    const other = findElsewhere(state, picked.members);
    if (!other) return ["It has nothing in any view."];
    const view = other.changes.view ?? "";
    const place = view === state.view ? (state.within ? "outside the zoom" : "at another moment") : isTimed ? "since the start" : `under ${view[0].toUpperCase()}${view.slice(1)}`;
    const show = button("link", "Show it", () => update({ ...other.changes, zoom: "", within: "" }));
    return [`${sum.after === sum.before ? "It has nothing in this view" : change}, but ${formatBytes(other.bytes)} ${place}. `, show];
  }
  const figures = [weights.view !== "change" && describeShare(scene, sum, picked.box), change].filter(Boolean).join(" · ");
  if (!picked.isHidden) return [figures];
  return state.own
    ? [`${figures}. It is in library frames, which are hidden. `, button("link", "Show libraries", () => update({ own: false, zoom: "" }))]
    : [`${figures}. It is the name of a thread. `, button("link", "Show threads", () => update({ threads: true, zoom: "" }))];
}

/**
 * @param {import("./flame.js").Scene} scene
 * @param {(site: number) => void} showSite
 * @returns {(string | Node)[]} the site that has gained most in a range, or else a hint
 */
function describeNoPick({ weights }, showSite) {
  const sizes = weights.view === "growth" ? sites.map(({ members }) => sumOf(weights, members).bytes) : [];
  const largest = sizes.reduce((best, size, site) => (size > sizes[best] ? site : best), 0);
  if (!(sizes[largest] > 0)) return [`Click a frame to zoom in${hasTimeline ? " and see its own curve" : ""}.`];
  return [`The most, ${formatBytes(sizes[largest])}, is at `, button("link site", sites[largest].name, () => showSite(largest))];
}

/**
 * @param {import("./flame.js").Scene} scene
 * @param {Picked | null} picked
 * @param {import("./state.js").Update} update
 * @param {(site: number) => void} showSite
 */
export function showSelection(scene, picked, update, showSite) {
  const { state, tree, weights } = scene;
  byId("picked").textContent = picked?.box ? tree.describe(picked.box) : (picked?.name ?? "");
  if (picked?.box && weights.view !== "change") byId("picked").append(element("span", "muted", describeLines(scene, picked.box)));
  byId("picked-curve").replaceChildren(picked && picked.members.length > 0 && hasTimeline ? curveChart(picked.curve, times) : "");
  byId("picked-figures").replaceChildren(...(picked ? describePicked(scene, picked, update) : describeNoPick(scene, showSite)));
  const isPart = !isDiff && (state.view === "growth" || (state.view === "live" && state.at < lastMoment));
  byId("scope").hidden = !isPart || (report.findings.length === 0 && report.ledger.length === 0);
}
