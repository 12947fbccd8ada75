// What each track weighs in the chosen view, and how it changed between two moments.
import { isDiff, isTimed, lastMoment, report, times } from "./data.js";
import { formatBlocks, formatBytes, formatChange, formatMoment, formatRange, formatRate } from "./format.js";
import { halfwayTo } from "./state.js";
import { tracks } from "./tracks.js";

export const [BYTES, BLOCKS, BEFORE, AFTER, VARIANCE, COLUMNS] = [0, 1, 2, 3, 4, 5];

/**
 * @typedef {{bytes: number, blocks: number, before: number, after: number, variance: number}} Sum
 * @typedef {{view: string, from: number, to: number, rows: Float64Array}} Weights a row of COLUMNS for each track
 */

/**
 * Counted from the start, everything has grown. So but for the growth view, change is that of the later half.
 * @param {import("./state.js").State} state
 * @returns {[from: number, to: number]}
 */
export function rangeOf({ view, at, from, to }) {
  if (isDiff) return [0, 1];
  if (view === "growth") return [from, to];
  const moment = view === "live" ? at : view === "peak" ? report.timeline.peak : lastMoment;
  return [halfwayTo(moment), moment];
}

/**
 * @param {string} view
 * @returns {(before: number, after: number, total: number) => number}
 */
function measureOf(view) {
  if (view === "leaks" || view === "allocated") return (_before, _after, total) => total;
  if (view === "growth") return (before, after) => Math.max(0, after - before);
  if (view === "change") return (before, after) => Math.max(before, after);
  return view === "before" ? (before) => before : (_before, after) => after;
}

/**
 * @param {import("./state.js").State} state
 * @param {Uint8Array | null} [isShown] by track; by default all are
 * @returns {Weights}
 */
export function weigh(state, isShown = null) {
  const [from, to] = rangeOf(state);
  const measure = measureOf(state.view);
  const total = state.view === "allocated" ? 2 : 0;
  const { bytes, blocks, totals } = tracks;
  const rows = new Float64Array(COLUMNS * tracks.count);
  for (let track = 0, row = 0; track < tracks.count; track++, row += COLUMNS) {
    if ((state.view === "leaks" && totals[4 * track] === 0) || isShown?.[track] === 0) continue;
    const first = tracks.pointAt(track, from);
    const second = tracks.pointAt(track, to);
    const before = (rows[row + BEFORE] = first < 0 ? 0 : bytes[first]);
    const after = (rows[row + AFTER] = second < 0 ? 0 : bytes[second]);
    rows[row + BYTES] = measure(before, after, totals[4 * track + total]);
    rows[row + BLOCKS] = measure(first < 0 ? 0 : blocks[first], second < 0 ? 0 : blocks[second], totals[4 * track + total + 1]);
    const sampled = first === second ? 0 : tracks.neverFrees[track] ? Math.abs(after - before) : before + after;
    rows[row + VARIANCE] = tracks.variancePerByte[track] * sampled;
  }
  return { view: state.view, from, to, rows };
}

/**
 * @param {Weights} weights
 * @param {ArrayLike<number>} members
 * @returns {Sum}
 */
export function sumOf({ rows }, members) {
  const sum = { bytes: 0, blocks: 0, before: 0, after: 0, variance: 0 };
  for (let member = 0; member < members.length; member++) {
    const row = COLUMNS * members[member];
    sum.bytes += rows[row + BYTES];
    sum.blocks += rows[row + BLOCKS];
    sum.before += rows[row + BEFORE];
    sum.after += rows[row + AFTER];
    sum.variance += rows[row + VARIANCE];
  }
  return sum;
}

/**
 * @param {Sum} sum
 * @returns {number} in bytes; 0 within the 95% interval
 */
export function clearChange({ before, after, variance }) {
  return Math.abs(after - before) > 1.96 * Math.sqrt(Math.max(0, variance)) ? after - before : 0;
}

/** @param {Weights} weights */
export function describeRange({ from, to }) {
  return isDiff ? "" : ` ${formatRange(times[from], times[to])}`;
}

/**
 * @param {number} bytes
 * @param {Weights} weights
 */
function describeRate(bytes, { from, to }) {
  return times[to] > times[from] ? ` (${formatRate(bytes, times[to] - times[from], times[lastMoment])})` : "";
}

/** @param {Sum} sum */
export function describeSize({ bytes, blocks }) {
  return formatBytes(bytes) + (blocks > 0 ? ` in ${formatBlocks(blocks)}` : "");
}

/**
 * @param {Sum} sum
 * @param {Weights} weights
 */
export function describeChange(sum, weights) {
  const { before, after } = sum;
  if (weights.from === weights.to || isTimed) return "";
  if (before === after) return `unchanged${describeRange(weights)}`;
  const course = isDiff ? `, from ${formatBytes(before)} to ${formatBytes(after)}` : describeRange(weights) + describeRate(after - before, weights);
  return `${formatChange(after - before)}${course}${clearChange(sum) === 0 ? ", within sampling error" : ""}`;
}

/**
 * @param {Weights} weights
 * @param {Sum} total
 */
export function describeView(weights, total) {
  const { view, to } = weights;
  if (view === "change") return "Each box is as wide as the larger of before and after";
  const size = describeSize(total);
  if (isTimed) return `${report.titles.live}${view === "growth" ? describeRange(weights) : ` up to ${formatMoment(times[to])}`}: ${size}`;
  if (view === "growth") {
    const net = total.after - total.before;
    const gained = `Gained${describeRange(weights)}: ${size}`;
    if (total.bytes - net < 1) return gained + describeRate(net, weights);
    return `${gained}. Other stacks shrank, so the net change is ${formatChange(net)}${describeRate(net, weights)}`;
  }
  if (isDiff) return `Live ${view}: ${size}`;
  if (view === "live" && to !== lastMoment) return `Live after ${formatMoment(times[to])}: ${size}`;
  return `${view === "live" && report.timeline.omitsShutdown ? "Live before the process shut down" : report.titles[view]}: ${size}`;
}
