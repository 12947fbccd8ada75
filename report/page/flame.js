// Draws the call tree on a canvas, from the top down.
import { isDiff, isTimed } from "./data.js";
import { byId, colourOf, element, showTooltip, startPainting, swatch } from "./dom.js";
import { formatBytes, formatShare } from "./format.js";
import { tracks } from "./tracks.js";
import { functionOf, pathOf } from "./tree.js";
import { BLOCKS, BYTES, clearChange, describeChange, describeRange, describeSize } from "./weights.js";

/**
 * @typedef {import("./tree.js").Box} FlameBox
 * @typedef {{box: FlameBox, x: number, width: number}} Placed
 * @typedef {{state: import("./state.js").State, tree: import("./tree.js").CallTree,
 *            weights: import("./weights.js").Weights, isMatch: Uint8Array, rootName: string}} Scene
 */

const ROW_HEIGHT = 20;
const FEWEST_ROWS = 6;
const NARROWEST = 2;
const LABEL_PADDING = 5;
const SHADES = 8;
const HAS_LIBRARIES = tracks.functions.some(([, kind, isOwn]) => !isOwn && kind !== "allocator" && kind !== "class");
const KINDS = { java: "Java", native: "native", jvm: "JVM", kernel: "kernel", allocator: "allocator", class: "class or state", thread: "thread" };
const KINDS_SHOWN = new Set(tracks.functions.map(([, kind]) => kind));

/**
 * @param {Scene} scene
 * @param {FlameBox} box
 */
function isMatched({ isMatch }, box) {
  return Boolean(box.parent && (isMatch[tracks.frames.length + box.callee] || isMatch[box.frame]));
}

/**
 * @param {Scene} scene
 * @param {FlameBox} box
 */
function fillOf(scene, box) {
  const { state, tree } = scene;
  if (isMatched(scene, box)) return colourOf("match");
  if (state.colour === "kind") return colourOf(box.parent ? tracks.functions[box.callee][1] : "neutral");
  const sum = tree.sumOf(box);
  const change = clearChange(sum);
  if (change === 0) return colourOf("neutral");
  // A steady leak gains half of its size in the later half of the time.
  const share = Math.min(1, ((isDiff ? 1 : 2) * Math.abs(change)) / Math.max(sum.before, sum.after));
  return colourOf(change > 0 ? "grew" : "shrank", Math.ceil(share * SHADES) / SHADES);
}

/**
 * @param {Scene} scene
 * @param {FlameBox} box
 * @param {number} room in characters
 */
function labelOf({ tree, rootName }, box, room) {
  const name = box.parent ? functionOf(box) : rootName;
  if (name.length > room) return `…${name.slice(1 - room)}`;
  const withLine = box.parent ? tree.describe(box) : name;
  return withLine.length > room ? name : withLine;
}

/**
 * @param {Scene} scene
 * @param {import("./weights.js").Sum} sum
 * @param {FlameBox} [box] that it is the sum of
 * @returns {string} its size and its share; for time, also how much of that is in the box's own code
 */
export function describeShare({ state, tree }, sum, box) {
  const whole = tree.total(tree.root, BYTES);
  const total = `${describeSize(sum)} (${formatShare(sum.bytes, whole)})`;
  if (!isTimed) return total;
  if (!box?.parent || state.inverted || ["class", "thread"].includes(tracks.functions[box.callee][1])) return `Total ${total}`;
  const self = tree.selfOf(box);
  return `Total ${total}, self ${formatBytes(self)} (${formatShare(self, whole)})`;
}

export class FlameGraph {
  /** @param {import("./state.js").Update} update */
  constructor(update) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
    /** @type {Placed[][]} */
    this.rows = [];
    this.rowCount = 0;
    /** @type {Scene | null} */
    this.scene = null;
    this.canvas.addEventListener("pointermove", (event) => showTooltip(event, this.explain(this.boxAt(event))));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) update({ zoom: pathOf(box), selected: pathOf(box) });
    });
    this.canvas.addEventListener("keydown", (event) => {
      const box = this.neighbour(event.key);
      if (!box) return;
      event.preventDefault();
      update(event.key === "Enter" ? { zoom: pathOf(box) } : { selected: pathOf(box) });
    });
  }

  /**
   * @param {Scene} scene
   * @param {number} width
   * @param {boolean} keepsHeight so that the page holds still while time passes
   */
  draw(scene, width, keepsHeight) {
    const { state, tree } = (this.scene = scene);
    // A zoom from another view or moment may lead to nothing here. It holds again when that is back.
    let focus = tree.find(state.zoom);
    while (focus.parent && tree.total(focus, state.unit === "bytes" ? BYTES : BLOCKS) <= 0) focus = focus.parent;
    const slivers = this.place(scene, focus, width);
    this.rowCount = Math.max(this.rows.length, keepsHeight ? this.rowCount : FEWEST_ROWS);
    const context = startPainting(this.canvas, width, ROW_HEIGHT * this.rowCount);
    const font = (context.font = `12px ${getComputedStyle(this.canvas).fontFamily}`);
    const characterWidth = context.measureText("m").width;

    let isBold = false;
    context.fillStyle = colourOf("sliver");
    for (const { box, x, width } of slivers) context.fillRect(x, (box.depth + 1) * ROW_HEIGHT, width - 1, ROW_HEIGHT - 1);
    this.rows.forEach((row, depth) => {
      const y = depth * ROW_HEIGHT;
      context.globalAlpha = depth < focus.depth ? 0.5 : 1;
      let fill = "";
      for (const { box, x, width } of row) {
        const colour = fillOf(scene, box);
        if (colour !== fill) context.fillStyle = fill = colour;
        context.fillRect(Math.round(x), y, Math.round(x + width) - Math.round(x) - 1, ROW_HEIGHT - 1);
      }
      context.fillStyle = colourOf("label");
      for (const { box, x, width } of row) {
        const room = Math.floor((width - 2 * LABEL_PADDING) / characterWidth);
        if (room < 4) continue;
        const isOwn = HAS_LIBRARIES && tracks.functions[box.callee]?.[2] === 1;
        if (isOwn !== isBold) context.font = isOwn ? `bold ${font}` : font;
        isBold = isOwn;
        context.fillText(labelOf(scene, box, room), x + LABEL_PADDING, y + ROW_HEIGHT / 2 + 0.5, width);
      }
    });
    context.globalAlpha = 1;
    const chosen = state.selected && this.placeOf(tree.find(state.selected));
    if (chosen) {
      Object.assign(context, { strokeStyle: colourOf("text"), lineWidth: 2 });
      context.strokeRect(Math.round(chosen.x) + 1, chosen.box.depth * ROW_HEIGHT + 1, chosen.width - 3, ROW_HEIGHT - 3);
    }
    byId("empty").hidden = this.rows.length > focus.depth;
    this.showLegend(scene);
  }

  /**
   * @param {Scene} scene
   * @param {FlameBox} focus the box that fills the width
   * @param {number} fullWidth
   * @returns {Placed[]} for each box, where its children lie that are too narrow to tell apart
   */
  place({ state, tree }, focus, fullWidth) {
    const column = state.unit === "bytes" ? BYTES : BLOCKS;
    const whole = tree.total(focus, column);
    const slivers = [];
    this.rows = [];
    for (let box = focus.parent; box; box = box.parent) this.rows.unshift([{ box, x: 0, width: fullWidth }]);
    for (let row = whole > 0 ? [{ box: focus, x: 0, width: fullWidth }] : []; row.length > 0; ) {
      this.rows.push(row);
      const below = [];
      for (const parent of row) {
        let [x, rest] = [parent.x, 0];
        for (const box of tree.childrenOf(parent.box)) {
          const width = (fullWidth * tree.total(box, column)) / whole;
          if (width < NARROWEST) {
            rest += width;
          } else {
            below.push({ box, x, width });
            x += width;
          }
        }
        if (rest >= NARROWEST) slivers.push({ box: parent.box, x, width: rest });
      }
      row = below;
    }
    if (slivers.at(-1)?.box.depth === this.rows.length - 1) this.rows.push([]);
    return slivers;
  }

  /** @param {Scene} scene */
  showLegend({ state, weights, isMatch }) {
    const kinds = Object.entries(KINDS).filter(([kind]) => (kind === "thread" ? state.threads : KINDS_SHOWN.has(kind)));
    const changes = [["grew", `grew${describeRange(weights)}`], ["neutral", "no clear change"], ["shrank", "shrank"]];
    const entries = [...(state.colour === "kind" ? kinds : changes), ["sliver", "too narrow to show"]];
    if (isMatch.includes(1)) entries.push(["match", "chosen, or matches the search"]);
    const keys = entries.map(([colour, label]) => element("span", "", swatch(colour), label));
    byId("legend").replaceChildren(...keys, HAS_LIBRARIES ? element("b", "", "your code is bold") : "");
  }

  /**
   * @returns {number} how far down the canvas the widest match ends, or else the first few rows
   */
  depthOfInterest() {
    const matches = this.rows.flat().filter(({ box }) => this.scene && isMatched(this.scene, box));
    const widest = matches.reduce((best, placed) => (placed.width >= best.width ? placed : best), matches[0]);
    return ROW_HEIGHT * Math.max(FEWEST_ROWS, widest ? widest.box.depth + 3 : 0);
  }

  /** @param {FlameBox} box */
  placeOf(box) {
    return this.rows[box.depth]?.find((placed) => placed.box === box);
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    return this.rows[Math.floor(offsetY / ROW_HEIGHT)]?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  /**
   * @param {string} key
   * @returns {FlameBox | undefined} where it leads from the selected box, if it is one of the flame graph's keys
   */
  neighbour(key) {
    if (!this.scene) return undefined;
    const box = this.scene.tree.find(this.scene.state.selected);
    const row = this.rows[box.depth] ?? [];
    const at = row.findIndex((placed) => placed.box === box);
    /** @type {Record<string, FlameBox | null | undefined>} */
    const targets = {
      ArrowUp: box.parent,
      ArrowDown: this.rows[box.depth + 1]?.find((placed) => placed.box.parent === box)?.box,
      ArrowLeft: row[at - 1]?.box,
      ArrowRight: row[at + 1]?.box,
      Enter: box,
    };
    return key in targets ? (targets[key] ?? box) : undefined;
  }

  /** @param {FlameBox | undefined} box */
  explain(box) {
    if (!box || !this.scene) return [];
    const { tree, weights } = this.scene;
    const sum = tree.sumOf(box);
    return [
      element("div", "site", box.parent ? tree.describe(box) : this.scene.rootName),
      element("div", "", weights.view === "change" ? "" : describeShare(this.scene, sum, box)),
      element("div", "muted", describeChange(sum, weights)),
    ];
  }
}
