// The strip above the flame graph: the selected frame, or what the search found, with its own curve.
import { hasTimeline, times } from "./data.js";
import { byId, curveChart, element } from "./dom.js";
import { formatBytes, formatShare } from "./format.js";
import { tracks } from "./tracks.js";
import { functionOf } from "./tree.js";
import { BYTES, COLUMNS, describeChange, describeSize, sumOf } from "./weights.js";

/** @typedef {{name: string, members: ArrayLike<number>, box?: import("./tree.js").Box, curve: Float64Array}} Picked */

const MOST_LINES = 3;

/** @type {string[] | undefined} */
let searchTexts;

/**
 * @param {string} search any part of a function or its place; in quotes, a whole function
 * @returns {Uint8Array} which frames match and, after those, which functions
 */
export function matchFrames(search) {
  const isMatch = new Uint8Array(tracks.frames.length + tracks.functions.length);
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
export function pick(tree, { selected, search }, isMatch) {
  const box = tree.find(selected);
  if (!box.parent && !search.trim()) return null;
  const members = box.parent ? tree.membersOf(box) : tree.tracksWith(isMatch);
  const curve = tracks.curveOf(members);
  return box.parent ? { name: functionOf(box), members, box, curve } : { name: `Matches of ${search}`, members, curve };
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
 * @param {Picked | null} picked
 */
export function showSelection(scene, picked) {
  const { tree, weights } = scene;
  byId("picked").textContent = picked?.box ? tree.describe(picked.box) : (picked?.name ?? "");
  byId("picked-curve").replaceChildren(picked && hasTimeline ? curveChart(picked.curve, times) : "");
  if (!picked) {
    byId("picked-figures").textContent = `Click a frame to zoom in${hasTimeline ? " and see its own curve" : ""}.`;
    return;
  }
  const sum = sumOf(weights, picked.members);
  const hasSize = weights.view !== "change";
  const figures = [
    hasSize && `${describeSize(sum)} (${formatShare(sum.bytes, tree.total(tree.root, BYTES))})`,
    describeChange(sum, weights),
  ];
  if (picked.box && hasSize) byId("picked").append(element("span", "muted", describeLines(scene, picked.box)));
  byId("picked-figures").textContent = figures.filter(Boolean).join(" · ");
}
