// A zoom names a box, and another shape of the tree has other boxes. So when the shape changes, the
// zoom becomes a limit on the stacks that are shown. `within` lists those as "shape:path,shape:path".
import { tracks } from "./tracks.js";
import { CallTree, functionOf } from "./tree.js";

/** @typedef {{isShown: Uint8Array, name: string}} Scope */

const MOST_SCOPES = 8;

export const NO_ZOOM = { zoom: "", selected: "", within: "" };

/** @param {import("./tree.js").TreeShape} shape */
function codeOf({ inverted, threads, own }) {
  return (inverted ? "i" : "") + (threads ? "t" : "") + (own ? "h" : "");
}

/**
 * @param {import("./state.js").State} state
 * @param {keyof import("./tree.js").TreeShape} key
 * @returns {Partial<import("./state.js").State>} the changes that flip it, and keep the same stacks in view
 */
export function reshaped(state, key) {
  const scopes = state.within.split(",").filter(Boolean);
  const prefix = `${codeOf({ ...state, [key]: !state[key] })}:`;
  if (state.zoom) scopes.push(`${codeOf(state)}:${state.zoom}`);
  const zoom = scopes.at(-1)?.startsWith(prefix) ? (scopes.pop() ?? "").slice(prefix.length) : "";
  return { [key]: !state[key], zoom, selected: zoom, within: scopes.join() };
}

/**
 * @param {string} within
 * @returns {Scope | null} which tracks lie in all of those zooms, and the function of the last
 */
export function scopeOf(within) {
  const scopes = within.split(",").filter(Boolean).slice(-MOST_SCOPES);
  const counts = new Uint8Array(scopes.length > 0 ? tracks.count : 0);
  let name = "";
  for (const scope of scopes) {
    const [code, path = ""] = scope.split(":");
    const tree = new CallTree({ inverted: code.includes("i"), threads: code.includes("t"), own: code.includes("h") });
    const box = tree.find(path);
    for (const track of tree.membersOf(box)) counts[track]++;
    name = functionOf(box);
  }
  return name ? { isShown: counts.map((count) => Number(count === scopes.length)), name } : null;
}
