// The tracks as a tree of functions. A box is a range in one ordering of the tracks, so that running
// sums give its size in any view at once. Its children are sorted out when they are first needed.
import { tracks } from "./tracks.js";
import { AFTER, BEFORE, BLOCKS, BYTES, COLUMNS, VARIANCE } from "./weights.js";

/**
 * `frame` is -1 if it stands for several lines, and `callee` is -1 for the root. Down to the depth
 * `shared`, all its tracks have the same frames.
 * @typedef {{callee: number, frame: number, depth: number, shared: number, first: number, end: number,
 *            parent: Box | null, children: Box[] | null}} Box
 * @typedef {{inverted: boolean, threads: boolean, own: boolean}} TreeShape
 */

/** Looking through more tracks for the line of each label would slow a redraw down. */
const MOST_SEARCHED = 2000;

export class CallTree {
  /** @param {TreeShape} shape */
  constructor(shape) {
    const isPlain = !shape.inverted && !shape.threads && !shape.own;
    this.firstFrame = isPlain ? tracks.firstFrame : new Uint32Array(tracks.count + 1);
    this.paths = isPlain ? tracks.stacks : new Uint32Array(tracks.stacks.length + tracks.count);
    if (!isPlain) this.layPaths(shape);
    this.order = new Uint32Array(tracks.count).map((_, track) => track);
    this.sums = new Float64Array(COLUMNS * (tracks.count + 1));
    /** @type {Float64Array} */
    this.rows = new Float64Array(0);
    this.childOf = new Int32Array(tracks.functions.length).fill(-1);
    /** @type {Box} */
    this.root = { callee: -1, frame: -1, depth: 0, shared: 0, first: 0, end: tracks.count, parent: null, children: null };
  }

  /** @param {TreeShape} shape */
  layPaths({ inverted, threads, own }) {
    const { stacks, firstFrame, functions, calleeOf } = tracks;
    const { paths } = this;
    const { count, threadFrame } = tracks;
    const isShown = calleeOf.map((callee) => (own ? functions[callee][2] : 1));
    const step = inverted ? -1 : 1;
    for (let track = 0, length = 0; track < count; this.firstFrame[++track] = length) {
      if (threads) paths[length++] = threadFrame[track];
      const first = firstFrame[track];
      const end = firstFrame[track + 1];
      const start = length;
      for (let at = inverted ? end - 1 : first; at >= first && at < end; at += step) {
        if (isShown[stacks[at]]) paths[length++] = stacks[at];
      }
      // A stack with none of the user's frames goes by the allocator's caller.
      if (length === start && end > first) {
        const endsInAllocator = end - first > 1 && ["allocator", "class"].includes(functions[calleeOf[stacks[end - 1]]][1]);
        paths[length++] = stacks[end - (endsInAllocator ? 2 : 1)];
      }
    }
  }

  /** @param {import("./weights.js").Weights} weights */
  weigh({ rows }) {
    if (rows === this.rows) return;
    this.rows = rows;
    this.addUp(0, tracks.count);
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  addUp(first, end) {
    const { sums, rows, order } = this;
    for (let at = first; at < end; at++) {
      const row = COLUMNS * order[at];
      const sum = COLUMNS * at;
      const next = sum + COLUMNS;
      sums[next + BYTES] = sums[sum + BYTES] + rows[row + BYTES];
      sums[next + BLOCKS] = sums[sum + BLOCKS] + rows[row + BLOCKS];
      sums[next + BEFORE] = sums[sum + BEFORE] + rows[row + BEFORE];
      sums[next + AFTER] = sums[sum + AFTER] + rows[row + AFTER];
      sums[next + VARIANCE] = sums[sum + VARIANCE] + rows[row + VARIANCE];
    }
  }

  /**
   * @param {Box} box
   * @param {number} column
   */
  total({ first, end }, column) {
    return this.sums[COLUMNS * end + column] - this.sums[COLUMNS * first + column];
  }

  /**
   * @param {Box} box
   * @returns {import("./weights.js").Sum}
   */
  sumOf(box) {
    return {
      bytes: this.total(box, BYTES),
      blocks: this.total(box, BLOCKS),
      before: this.total(box, BEFORE),
      after: this.total(box, AFTER),
      variance: this.total(box, VARIANCE),
    };
  }

  /** @param {Box} box */
  membersOf({ first, end }) {
    return this.order.subarray(first, end);
  }

  /**
   * @param {number} track
   * @param {number} depth of the box that it lies in
   * @returns {number} its frame there, or -1 if it is not that deep
   */
  frameAt(track, depth) {
    const at = this.firstFrame[track] + depth - 1;
    return at < this.firstFrame[track + 1] ? this.paths[at] : -1;
  }

  /**
   * @param {Box} box
   * @returns {Box[]} by their peaks, so that they keep their places as time passes
   */
  childrenOf(box) {
    if (box.children) return box.children;
    if (box.shared <= box.depth) return (box.children = this.split(box));
    const frame = this.frameAt(this.order[box.first], box.depth + 1);
    return (box.children = [{ ...box, callee: tracks.calleeOf[frame], frame, depth: box.depth + 1, parent: box }]);
  }

  /** @param {Box} box */
  split(box) {
    const { childOf, order, paths, firstFrame } = this;
    const { calleeOf, peak } = tracks;
    const depth = box.depth + 1;
    const members = this.membersOf(box).slice();
    const owners = new Int32Array(members.length).fill(-1);
    /** @type {Box[]} */
    const found = [];
    /** @type {number[][]} */
    const [leaders, peaks] = [[], []];
    for (let at = 0; at < members.length; at++) {
      const start = firstFrame[members[at]];
      const length = firstFrame[members[at] + 1] - start;
      if (length < depth) continue;
      const frame = paths[start + depth - 1];
      const callee = calleeOf[frame];
      if (childOf[callee] < 0) {
        childOf[callee] = found.length;
        found.push({ callee, frame, depth, shared: length, first: 0, end: 0, parent: box, children: null });
        leaders.push(start);
        peaks.push(0);
      }
      const owner = (owners[at] = childOf[callee]);
      const child = found[owner];
      let shared = depth;
      while (shared < child.shared && shared < length && paths[start + shared] === paths[leaders[owner] + shared]) shared++;
      child.shared = shared;
      child.end++;
      if (child.frame !== frame) child.frame = -1;
      peaks[owner] += peak[members[at]];
    }
    const children = [...found.keys()].sort((a, b) => peaks[b] - peaks[a]).map((owner) => found[owner]);
    let free = box.first;
    for (const child of children) {
      childOf[child.callee] = -1;
      child.first = free;
      free += child.end;
      child.end = child.first;
    }
    for (let at = 0; at < members.length; at++) order[owners[at] < 0 ? free++ : found[owners[at]].end++] = members[at];
    if (found.length > 1 || owners.includes(-1)) this.addUp(box.first, box.end);
    return children;
  }

  /**
   * @param {Box} box
   * @returns {string} with its line, if only one weighs anything
   */
  describe(box) {
    let only = box.frame;
    const isOpen = box.frame < 0 && box.parent && box.end - box.first <= MOST_SEARCHED;
    for (let at = box.first; isOpen && at < box.end; at++) {
      const track = this.order[at];
      if (this.rows[COLUMNS * track + BYTES] === 0) continue;
      const frame = this.frameAt(track, box.depth);
      if (only >= 0 && only !== frame) return functionOf(box);
      only = frame;
    }
    return only < 0 ? functionOf(box) : tracks.describe(only);
  }

  /**
   * @param {string} path
   * @returns {Box} the last that there is on the way
   */
  find(path) {
    let box = this.root;
    for (const step of path.split(".")) {
      const child = this.childrenOf(box).find(({ callee }) => String(callee) === step);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * @param {Uint8Array} isMatch by frame
   * @returns {boolean} whether any such frame is in the tree
   */
  hasAny(isMatch) {
    return this.paths.subarray(0, this.firstFrame[tracks.count]).some((frame) => isMatch[frame]);
  }

  /**
   * @param {Box} box of a tree that is not inverted
   * @returns {number} what was spent in its own code, and not in what it calls
   */
  selfOf(box) {
    let self = 0;
    for (const track of this.membersOf(box)) {
      const below = this.frameAt(track, box.depth + 1);
      const isLast = below < 0 || tracks.functions[tracks.calleeOf[below]][1] === "class";
      if (isLast && tracks.leafOf(track) === box.callee) self += this.rows[COLUMNS * track + BYTES];
    }
    return self;
  }
}

/** @param {Box} box */
export function pathOf(box) {
  const steps = [];
  for (let step = box; step.parent; step = step.parent) steps.push(step.callee);
  return steps.reverse().join(".");
}

/** @param {Box} box */
export function functionOf({ callee }) {
  return callee < 0 ? "all" : tracks.functions[callee][0];
}
