// The sites of the chosen view, sorted by any column.
import { hasTimeline, isDiff, isTimed, report, times } from "./data.js";
import { button, byId, curveChart, element } from "./dom.js";
import { formatBytes, formatChange, formatCount, NOUN } from "./format.js";
import { sites, tracks } from "./tracks.js";
import { clearChange, describeRange, sumOf } from "./weights.js";

/**
 * @typedef {import("./weights.js").Sum} SiteSum
 * @typedef {{site: import("./tracks.js").Site, sum: SiteSum}} SiteRow
 * @typedef {{title: string, value: (sum: SiteSum) => number, format: (value: number) => string}} Column
 */

const FIRST_ROWS = 12;
const FURTHER_ROWS = 50;

/** @type {Record<string, Column>} */
const FIGURES = {
  ...(isDiff && {
    before: { title: "Before", value: ({ before }) => before, format: formatBytes },
    after: { title: "After", value: ({ after }) => after, format: formatBytes },
  }),
  ...(!isDiff && { bytes: { title: { nanoseconds: "Time", count: "Events" }[report.event.unit] ?? "Size", value: ({ bytes }) => bytes, format: formatBytes } }),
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
  /** @param {import("./state.js").Update} update */
  constructor(update) {
    this.update = update;
    this.count = FIRST_ROWS;
    /** @type {Map<import("./tracks.js").Site, SVGElement>} */
    this.curves = new Map();
    /** @type {import("./weights.js").Weights | null} */
    this.weights = null;
    /** @type {SiteRow[]} */
    this.rows = [];
    this.shown = "";
    this.heads = Object.entries({ name: { title: "Site" }, ...FIGURES }).map(([key, { title }]) => {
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
    if (weights !== this.weights) {
      const rows = sites.map((site) => ({ site, sum: sumOf(weights, site.members) }));
      this.rows = rows.filter(({ sum }) => sum.bytes > 0 || (weights.view === "growth" && sum.after !== sum.before));
    }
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
    byId("more").textContent = `Show more of the ${formatCount(this.rows.length)} sites`;
  }

  /** @param {SiteRow} row */
  rowOf({ site, sum }) {
    const { name, callee, level, kind, members } = site;
    const show = () => {
      this.update({ search: `"${callee}"`, zoom: "", selected: "" });
      byId("graph").scrollIntoView({ block: "nearest" });
    };
    const title = element("td", "", callee ? button("site", name, show) : element("span", "site", name));
    if (level) title.append(element("span", "badge", level));
    if (kind !== "malloc" && !isTimed) title.append(element("span", "badge plain", kind));
    const change = clearChange(sum);
    const cells = Object.entries(FIGURES).map(([key, { value, format }]) => {
      const look = key !== "change" ? "" : change > 0 ? "up" : change < 0 ? "down" : "muted";
      return element("td", `number ${look}`, format(value(sum)));
    });
    if (hasTimeline && !this.curves.has(site)) this.curves.set(site, curveChart(tracks.curveOf(members), times));
    return element("tr", level, title, ...cells, hasTimeline ? element("td", "", this.curves.get(site) ?? "") : "");
  }
}
