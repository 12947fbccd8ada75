// The sites of the chosen view, sorted by any column. For CPU time, the rows are functions.
import { hasTimeline, isDiff, isTimed, report, times } from "./data.js";
import { button, byId, curveChart, element } from "./dom.js";
import { formatBytes, formatChange, formatCount, formatShare, NOUN } from "./format.js";
import { sites, tracks } from "./tracks.js";
import { BYTES, COLUMNS, clearChange, describeRange, sumOf } from "./weights.js";

/**
 * @typedef {import("./weights.js").Sum & {self?: number}} SiteSum
 * @typedef {{site: import("./tracks.js").Site, number: number, sum: SiteSum}} SiteRow
 * @typedef {{title: string, value: (sum: SiteSum) => number, format: (value: number) => string}} Column
 */

const FIRST_ROWS = 12;
const FURTHER_ROWS = 50;

const { isByFunction } = report.event;

/** @returns {import("./tracks.js").Site[]} each function, with the tracks that pass through it */
function functionsAsSites() {
  /** @type {import("./tracks.js").Site[]} */
  const all = tracks.functions.map(([name, kind], callee) => ({ name, kind, level: "", callee, members: [] }));
  for (let track = 0; track < tracks.count; track++) {
    for (let at = tracks.firstFrame[track]; at < tracks.firstFrame[track + 1]; at++) {
      const { members } = all[tracks.calleeOf[tracks.stacks[at]]];
      if (members.at(-1) !== track) members.push(track);
    }
  }
  return all;
}

const LISTED = isByFunction ? functionsAsSites() : sites;

/**
 * @param {import("./weights.js").Weights} weights
 * @returns {SiteRow[]} those that have anything in the view
 */
function listRows(weights) {
  const selves = new Float64Array(isByFunction ? LISTED.length : 0);
  for (let track = 0; isByFunction && track < tracks.count; track++) selves[tracks.leafOf(track)] += weights.rows[COLUMNS * track + BYTES];
  const rows = LISTED.map((site, number) => ({ site, number, sum: { ...sumOf(weights, site.members), self: selves[number] } }));
  return rows.filter(({ sum }) => sum.bytes > 0 || (weights.view === "growth" && sum.after !== sum.before));
}

/**
 * @param {import("./weights.js").Weights} weights of an event other than memory
 * @returns {(string | Node)[]} a sentence on where most of it is
 */
export function describeHottest(weights) {
  const own = (/** @type {SiteRow} */ { sum }) => sum.self ?? sum.bytes;
  const rows = listRows(weights);
  const [first] = firstOf(rows.filter(({ site }) => tracks.functions[site.callee]?.[1] !== "gap"), 1, (a, b) => own(b) - own(a));
  if (!first) return [];
  const amount = `${formatBytes(own(first))} (${formatShare(own(first), rows.reduce((all, row) => all + own(row), 0))})`;
  const name = element("span", "site", first.site.name);
  return isByFunction ? ["The hottest function is ", name, `, with ${amount} in its own code.`] : ["The largest site is ", name, `, with ${amount}.`];
}

/** @type {Record<string, Column>} */
const FIGURES = {
  ...(isByFunction && !isDiff && { self: { title: "Self", value: ({ self }) => self ?? 0, format: formatBytes } }),
  ...(isDiff && {
    before: { title: "Before", value: ({ before }) => before, format: formatBytes },
    after: { title: "After", value: ({ after }) => after, format: formatBytes },
  }),
  ...(!isDiff && { bytes: { title: isByFunction ? "Total" : ({ nanoseconds: "Time", count: "Events" }[report.event.unit] ?? "Size"), value: ({ bytes }) => bytes, format: formatBytes } }),
  ...(!isDiff && tracks.hasBlocks && { blocks: { title: isTimed ? NOUN[0].toUpperCase() + NOUN.slice(1) + "s" : "Blocks", value: ({ blocks }) => blocks, format: formatCount } }),
  ...((isDiff || hasTimeline) && !isTimed && { change: { title: "Change", value: ({ before, after }) => after - before, format: formatChange } }),
};

/**
 * Sorting all of them would take longer than the rest of a redraw.
 * @param {SiteRow[]} rows
 * @param {number} count
 * @param {(a: SiteRow, b: SiteRow) => number} compare
 */
function firstOf(rows, count, compare) {
  /** @type {SiteRow[]} */
  let best = [];
  /** @type {SiteRow | undefined} */
  let worst;
  for (const row of rows) {
    if ((worst && compare(row, worst) >= 0) || best.push(row) < 4 * count) continue;
    best = best.sort(compare).slice(0, count);
    worst = best.at(-1);
  }
  return best.sort(compare).slice(0, count);
}

export class SiteTable {
  /**
   * @param {import("./state.js").Update} update
   * @param {(site: number) => void} showSite
   * @param {(name: string) => void} showFunction
   */
  constructor(update, showSite, showFunction) {
    /** @type {(row: SiteRow) => void} */
    this.show = ({ site, number }) => (isByFunction ? showFunction(site.name) : showSite(number));
    this.count = FIRST_ROWS;
    /** @type {Map<import("./tracks.js").Site, SVGElement>} */
    this.curves = new Map();
    /** @type {import("./weights.js").Weights | null} */
    this.weights = null;
    /** @type {SiteRow[]} */
    this.rows = [];
    this.shown = "";
    this.heads = Object.entries({ name: { title: isByFunction ? "Function" : "Site" }, ...FIGURES }).map(([key, { title }]) => {
      const cell = element("th", key === "name" ? "" : "number");
      const sort = () => update({ sort: key, reversed: cell.ariaSort === (key === "name" ? "ascending" : "descending") });
      const label = cell.appendChild(button("", title, sort));
      return { key, cell, label };
    });
    byId("columns").append(...this.heads.map(({ cell }) => cell), hasTimeline ? element("th", "", isTimed ? "Over time" : "Live over time") : "");
    byId("more").addEventListener("click", () => {
      this.count += FURTHER_ROWS;
      update({});
    });
  }

  /**
   * @param {import("./state.js").State} state
   * @param {import("./weights.js").Weights} weights
   */
  draw({ sort, reversed }, weights) {
    const look = `${sort} ${reversed} ${this.count}`;
    if (weights === this.weights && look === this.shown) return;
    if (weights !== this.weights) this.rows = listRows(weights);
    [this.weights, this.shown] = [weights, look];

    const [column, sign] = [FIGURES[sort], reversed ? -1 : 1];
    const rows = firstOf(this.rows, this.count, (a, b) => {
      return sign * (column ? column.value(b.sum) - column.value(a.sum) : a.site.name < b.site.name ? -1 : 1);
    });
    for (const { key, cell, label } of this.heads) {
      cell.ariaSort = key !== sort ? null : (key === "name") === reversed ? "descending" : "ascending";
      if (key === "change") label.textContent = `Change${describeRange(weights)}`;
    }
    byId("sites").replaceChildren(...rows.map((row) => this.rowOf(row)));
    byId("more").hidden = rows.length === this.rows.length;
    byId("more").textContent = `Show more of the ${formatCount(this.rows.length)} ${isByFunction ? "functions" : "sites"}`;
  }

  /** @param {SiteRow} row */
  rowOf(row) {
    const { site, sum } = row;
    const { name, level, kind, members } = site;
    const title = element("td", "", button("site", name, () => this.show(row)));
    if (level) title.append(element("span", "badge", level));
    if (kind !== "malloc" && !isTimed && !isByFunction) title.append(element("span", "badge plain", kind));
    const change = clearChange(sum);
    const cells = Object.entries(FIGURES).map(([key, { value, format }]) => {
      const look = key !== "change" ? "" : change > 0 ? "up" : change < 0 ? "down" : "muted";
      return element("td", `number ${look}`, format(value(sum)));
    });
    if (hasTimeline && !this.curves.has(site)) this.curves.set(site, curveChart(tracks.curveOf(members), times));
    return element("tr", level, title, ...cells, hasTimeline ? element("td", "", this.curves.get(site) ?? "") : "");
  }
}
