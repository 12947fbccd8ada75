// Every stack and its sizes over time, unpacked into flat arrays.
import { report, times } from "./data.js";

const BLOCK_PARTS = 256;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/**
 * @param {string} packed
 * @returns {() => number} gives one number after another
 */
function numberReader(packed) {
  const values = new Uint8Array(128);
  for (let digit = 0; digit < DIGITS.length; digit++) values[DIGITS.charCodeAt(digit)] = digit;
  const bytes = new TextEncoder().encode(packed);
  let at = 0;
  return () => {
    let number = 0;
    for (let scale = 1; ; scale *= 32) {
      const digit = values[bytes[at++]];
      number += (digit & 31) * scale;
      if (!(digit >= 32)) return number;
    }
  };
}

/** @param {number} code */
function unzigzag(code) {
  return code & 1 ? -(code + 1) / 2 : code / 2;
}

class Tracks {
  /** @param {import("./data.js").Tables} tables */
  constructor({ functions, frames, threads, counts: [count, frameCount, pointCount], packed }) {
    this.count = count;
    // A thread is a function and a frame too, for the view by thread.
    this.functions = functions.concat(threads.map((name) => [name || "unknown thread", "thread", 1]));
    this.frames = frames.concat(threads.map((_, at) => [functions.length + at, ""]));
    this.calleeOf = Uint32Array.from(this.frames, ([callee]) => callee);

    this.site = new Uint32Array(count);
    this.threadFrame = new Uint32Array(count);
    this.neverFrees = new Uint8Array(count);
    this.variancePerByte = new Float64Array(count);
    /** For each track: leaked bytes and blocks, allocated bytes and blocks. */
    this.totals = new Float64Array(4 * count);
    this.peak = new Float64Array(count);
    this.firstFrame = new Uint32Array(count + 1);
    this.stacks = new Uint32Array(frameCount);
    this.firstPoint = new Uint32Array(count + 1);
    this.moments = new Uint16Array(pointCount);
    this.bytes = new Float64Array(pointCount);
    this.blocks = new Float64Array(pointCount);

    const next = numberReader(packed);
    for (let track = 0; track < count; track++) this.unpack(track, next, frames.length);
    this.hasBlocks = this.blocks.some((blocks) => blocks > 0) || this.totals.some((total, at) => at % 2 && total > 0);
    this.hasLeaks = this.totals.some((total, at) => at % 4 === 0 && total > 0);
  }

  /**
   * @param {number} track
   * @param {() => number} next
   * @param {number} firstThreadFrame
   */
  unpack(track, next, firstThreadFrame) {
    this.site[track] = next();
    this.threadFrame[track] = firstThreadFrame + next();
    this.neverFrees[track] = next();
    this.variancePerByte[track] = next();
    for (let at = 0; at < 4; at++) this.totals[4 * track + at] = next() / (at % 2 ? BLOCK_PARTS : 1);
    const frameEnd = (this.firstFrame[track + 1] = this.firstFrame[track] + next());
    for (let at = this.firstFrame[track]; at < frameEnd; at++) this.stacks[at] = next();
    const pointEnd = (this.firstPoint[track + 1] = this.firstPoint[track] + next());
    let [moment, bytes, blocks, peak] = [0, 0, 0, 0];
    for (let at = this.firstPoint[track]; at < pointEnd; at++) {
      this.moments[at] = moment += next();
      this.bytes[at] = bytes += unzigzag(next());
      this.blocks[at] = blocks += unzigzag(next()) / BLOCK_PARTS;
      if (bytes > peak) peak = bytes;
    }
    this.peak[track] = peak;
  }

  /**
   * @param {number} track
   * @param {number} moment
   * @returns {number} the point that holds then, or -1 before the first
   */
  pointAt(track, moment) {
    const first = this.firstPoint[track];
    let low = first;
    for (let high = this.firstPoint[track + 1]; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.moments[middle] <= moment) low = middle + 1;
      else high = middle;
    }
    return low === first ? -1 : low - 1;
  }

  /**
   * @param {ArrayLike<number>} members
   * @returns {Float64Array} their bytes at each moment
   */
  curveOf(members) {
    const { firstPoint, moments, bytes } = this;
    const curve = new Float64Array(times.length);
    for (let member = 0; member < members.length; member++) {
      const end = firstPoint[members[member] + 1];
      for (let at = firstPoint[members[member]], previous = 0; at < end; previous = bytes[at++]) {
        curve[moments[at]] += bytes[at] - previous;
      }
    }
    for (let moment = 1; moment < curve.length; moment++) curve[moment] += curve[moment - 1];
    return curve;
  }

  /** @param {number} frame */
  describe(frame) {
    const [callee, place] = this.frames[frame];
    return this.functions[callee][0] + place;
  }

  /**
   * @param {number} track
   * @returns {number} its innermost function, or -1. A thread's state or a class is not one.
   */
  leafOf(track) {
    for (let at = this.firstFrame[track + 1]; at-- > this.firstFrame[track]; ) {
      const callee = this.calleeOf[this.stacks[at]];
      if (this.functions[callee][1] !== "class") return callee;
    }
    return -1;
  }

  /**
   * @param {Uint8Array} isMatch by frame
   * @returns {number[]} the tracks that have such a frame, or are on such a thread
   */
  matching(isMatch) {
    const { stacks, firstFrame, threadFrame } = this;
    const members = [];
    for (let track = 0; track < this.count; track++) {
      let at = firstFrame[track];
      while (at < firstFrame[track + 1] && !isMatch[stacks[at]]) at++;
      if (at < firstFrame[track + 1] || isMatch[threadFrame[track]]) members.push(track);
    }
    return members;
  }
}

export const tracks = new Tracks(report.tables);

/** @typedef {{name: string, kind: string, level: string, callee: number, members: number[]}} Site */
/** @type {Site[]} */
export const sites = report.tables.sites.map(([name, kind, level, frame]) => {
  return { name, kind, level, callee: frame < 0 ? -1 : tracks.calleeOf[frame], members: [] };
});
tracks.site.forEach((site, track) => sites[site].members.push(track));
