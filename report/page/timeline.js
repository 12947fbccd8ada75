// Memory over time. A click picks a moment for the flame graph, and a drag picks a range.
import { isTimed, lastMoment, nearest, report, times } from "./data.js";
import { button, byId, colourOf, element, showTooltip, startPainting, swatch } from "./dom.js";
import { formatBytes, formatMoment, timeUnit } from "./format.js";
import { ledgerLayers, siteLayers } from "./layers.js";
import { rangeOf } from "./weights.js";

const PLOT = { left: 62, right: 8, top: 20, bottom: 176, height: 200 };
const SHORTEST_DRAG = 4;
/** A limit further above the memory than this would flatten the picture. */
const FURTHEST_LIMIT = 3;
const MARKS = [...report.timeline.marks, ...report.timeline.ends].sort((a, b) => a.seconds - b.seconds);

/**
 * @param {number} span
 * @param {number} most steps
 * @param {number} unit
 * @returns {number} 1, 2 or 5 times a power of ten of the unit
 */
function roundStep(span, most, unit) {
  const power = 10 ** Math.floor(Math.log10(span / most / unit));
  return unit * power * ([1, 2, 5].find((factor) => span / (unit * power * factor) <= most) ?? 10);
}

export class Timeline {
  /**
   * @param {import("./state.js").Update} update
   * @param {(site: number) => void} showSite
   * @param {() => void} showResult of a click or a drag
   */
  constructor(update, showSite, showResult) {
    this.showSite = showSite;
    this.showResult = showResult;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    this.update = update;
    this.resident = report.timeline.moments.map(([, resident]) => resident);
    /** @type {Record<string, import("./layers.js").Layers>} */
    this.stacks = {};
    this.selectionKey = element("span", "", element("i", "line picked"), "selected");
    this.shown = "";
    this.width = 0;
    this.top = 1;
    /** @type {number | null} */
    this.dragStart = null;
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.dragStart = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      showTooltip(event, this.dragStart === null ? this.explain(event.offsetX) : []);
      this.drag(event, true);
    });
    this.canvas.addEventListener("pointerup", (event) => this.drag(event, false));
    this.canvas.addEventListener("pointercancel", () => (this.dragStart = null));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
  }

  /** @param {number} seconds */
  x(seconds) {
    return PLOT.left + ((this.width - PLOT.left - PLOT.right) * seconds) / times[lastMoment];
  }

  /** @param {number} bytes */
  y(bytes) {
    return PLOT.bottom - ((PLOT.bottom - PLOT.top) * bytes) / this.top;
  }

  /** @param {number} x */
  secondsAt(x) {
    return (times[lastMoment] * (x - PLOT.left)) / (this.width - PLOT.left - PLOT.right);
  }

  /**
   * @param {PointerEvent} event
   * @param {boolean} goesOn
   */
  drag({ offsetX }, goesOn) {
    const start = this.dragStart;
    if (start === null) return;
    if (!goesOn) this.dragStart = null;
    const [from, to] = [Math.min(start, offsetX), Math.max(start, offsetX)].map((x) => nearest(times, this.secondsAt(x)));
    if (from < to && Math.abs(offsetX - start) >= SHORTEST_DRAG) this.update({ view: "growth", from, to }, goesOn);
    else if (!goesOn) this.update({ view: "live", at: to });
    if (!goesOn) this.showResult();
  }

  /** @param {string} name */
  chooseStack(name) {
    this.shown = name;
    const { seconds, layers } = (this.stacks[name] ??= name === "ledger" ? ledgerLayers() : siteLayers());
    const sums = seconds.map((_, at) => layers.reduce((sum, { bytes }) => sum + bytes[at], 0));
    const highest = Math.max(1024, ...sums, ...this.resident);
    const { limit, moments } = report.timeline;
    this.top = 1.04 * Math.max(highest, limit <= FURTHEST_LIMIT * highest ? limit : 0);

    const keys = layers.map(({ name, colour, site }) => {
      const key = site === undefined ? element("span", "", name) : button("", name, () => this.showSite(site));
      key.prepend(swatch(colour));
      return Object.assign(key, { title: name });
    });
    /** @type {[boolean, string, string][]} */
    const lines = [
      [this.resident.some(Boolean), "line", "resident"],
      [limit > 0, "line limit", `limit, ${formatBytes(limit)}${limit > this.top ? " (above the chart)" : ""}`],
      [moments[lastMoment][2] > moments[0][2], "tick", "garbage collections"],
      [report.timeline.ends.length > 0, "end", "a recording ends; its last size is carried on"],
    ];
    const lineKeys = lines.filter(([isThere]) => isThere).map(([, look, label]) => element("span", "", element("i", look), label));
    byId("layers").replaceChildren(...keys.reverse(), ...lineKeys, this.selectionKey);
  }

  /**
   * @param {import("./state.js").State} state
   * @param {number} width
   * @param {Float64Array | null} selection its curve
   */
  draw(state, width, selection) {
    if (state.layers !== this.shown) this.chooseStack(state.layers);
    const context = startPainting(this.canvas, (this.width = width), PLOT.height);
    context.font = `11px ${getComputedStyle(this.canvas).fontFamily}`;
    this.drawAxes(context);
    context.save();
    // The ledger may go on after the page's end.
    context.beginPath();
    context.rect(PLOT.left, 0, width - PLOT.left - PLOT.right, PLOT.height);
    context.clip();
    this.drawLayers(context);
    context.restore();
    if (this.resident.some(Boolean)) this.drawLine(context, this.resident, "text", []);
    if (report.timeline.limit > 0) this.drawLine(context, times.map(() => report.timeline.limit), "leak", [6, 4]);
    this.selectionKey.style.visibility = selection ? "" : "hidden";
    if (selection) this.drawLine(context, selection, "accent", [2, 3]);
    this.drawEvents(context);
    this.drawChoice(context, state);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxes(context) {
    const sizeStep = roundStep(this.top, 5, isTimed ? 1 : 1024 ** Math.floor(Math.log2(this.top / 2) / 10));
    context.textAlign = "right";
    for (let bytes = 0; bytes <= this.top; bytes += sizeStep) {
      context.fillStyle = colourOf("rule");
      context.fillRect(PLOT.left, Math.round(this.y(bytes)), this.width - PLOT.left - PLOT.right, 1);
      context.fillStyle = colourOf("muted");
      context.fillText(bytes === 0 ? "0" : formatBytes(bytes).replace(".0 ", " "), PLOT.left - 8, this.y(bytes));
    }
    const { origin, countsDumps } = report.timeline;
    const [unit, name] = countsDumps ? [1, ""] : timeUnit(origin + times[lastMoment]);
    const step = Math.max(countsDumps ? 1 : 0, roundStep(times[lastMoment], Math.max(2, this.width / 110), unit));
    context.textAlign = "center";
    for (let count = Math.ceil(origin / step); count * step <= origin + times[lastMoment]; count++) {
      const time = count * step;
      const label = countsDumps ? formatMoment(time - origin) : `${Number((time / unit).toPrecision(6))} ${name}`;
      const x = Math.min(this.x(time - origin), this.width - context.measureText(label).width / 2);
      context.fillText(label, x, PLOT.bottom + 17);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLayers(context) {
    const { seconds, layers } = this.stacks[this.shown];
    let floor = seconds.map(() => 0);
    for (const { colour, bytes } of layers) {
      const ceiling = floor.map((below, at) => below + bytes[at]);
      context.beginPath();
      seconds.forEach((time, at) => context.lineTo(this.x(time), this.y(ceiling[at])));
      for (let at = seconds.length; at-- > 0; ) context.lineTo(this.x(seconds[at]), this.y(floor[at]));
      context.fillStyle = colourOf(colour);
      context.fill();
      floor = ceiling;
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {ArrayLike<number>} bytes at each moment
   * @param {string} colour
   * @param {number[]} dashes
   */
  drawLine(context, bytes, colour, dashes) {
    context.beginPath();
    times.forEach((time, at) => context.lineTo(this.x(time), this.y(bytes[at])));
    Object.assign(context, { strokeStyle: colourOf(colour), lineWidth: 1.5, lineJoin: "round" });
    context.setLineDash(dashes);
    context.stroke();
  }

  /** @param {CanvasRenderingContext2D} context */
  drawEvents(context) {
    const { moments, ends } = report.timeline;
    moments.forEach(([seconds, , collections, full], at) => {
      if (at === 0 || collections <= moments[at - 1][2]) return;
      const isFull = full > moments[at - 1][3];
      context.fillStyle = colourOf(isFull ? "text" : "muted");
      context.fillRect(Math.round(this.x(seconds)), PLOT.bottom + 2, 1, isFull ? 7 : 4);
    });
    context.textAlign = "left";
    let free = 0;
    for (const mark of MARKS) {
      const { seconds, name } = mark;
      const x = Math.round(this.x(Math.min(seconds, times[lastMoment])));
      const [dash, gap] = ends.includes(mark) ? [3, 3] : [PLOT.bottom - 3, 0];
      context.fillStyle = colourOf("muted");
      for (let y = gap > 0 ? PLOT.top : 3; y < PLOT.bottom; y += dash + gap) context.fillRect(x, y, 1, dash);
      const label = name.length > 32 ? `${name.slice(0, 31)}…` : name;
      const { width } = context.measureText(label);
      const start = x + width + 5 < this.width ? x + 5 : x - width - 5;
      if (start < free) continue;
      context.fillStyle = colourOf("text");
      context.fillText(label, start, 9);
      free = start + width + 8;
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {import("./state.js").State} state
   */
  drawChoice(context, state) {
    const [from, to] = rangeOf(state).map((moment) => Math.round(this.x(times[moment])));
    const edges = state.view === "growth" ? [from, to] : ["live", "peak"].includes(state.view) ? [to] : [];
    const [top, height] = [PLOT.top - 4, PLOT.bottom - PLOT.top + 4];
    if (state.view === "growth") {
      Object.assign(context, { fillStyle: colourOf("card"), globalAlpha: 0.6 });
      context.fillRect(PLOT.left, top, from - PLOT.left, height);
      context.fillRect(to, top, this.width - to, height);
    }
    Object.assign(context, { fillStyle: colourOf("accent"), globalAlpha: 1 });
    for (const x of edges) {
      context.fillRect(x - 1, top, 2, height);
      context.beginPath();
      context.arc(x, top + 2, 4, 0, 2 * Math.PI);
      context.fill();
    }
  }

  /** @param {number} x */
  explain(x) {
    const moment = nearest(times, this.secondsAt(x));
    const { seconds, layers } = this.stacks[this.shown];
    const at = nearest(seconds, times[moment]);
    /** @type {(key: Node, name: string, bytes: number) => HTMLElement} */
    const row = (key, name, bytes) => element("div", "entry", key, element("span", "", name), element("b", "", formatBytes(bytes)));
    const marks = MARKS.filter((mark) => Math.abs(this.x(mark.seconds) - x) < 6).slice(0, 5);
    return [
      element("b", "", formatMoment(times[moment])),
      ...marks.map(({ name }) => element("div", "", name)),
      ...(this.resident[moment] > 0 ? [row(element("i", "line"), "resident", this.resident[moment])] : []),
      ...layers.map(({ name, colour, bytes }) => row(swatch(colour), name, bytes[at])).reverse(),
    ];
  }
}
