// The buttons, the slider and the search field.
import { hasTimeline, isTimed, lastMoment, nearest, report, times } from "./data.js";
import { button, byId } from "./dom.js";
import { formatMoment, NOUN } from "./format.js";
import { choices, views } from "./state.js";
import { rangeOf } from "./weights.js";
import { NO_ZOOM, reshaped } from "./zoom.js";

const PLAY_MILLISECONDS = 8000;
const SLIDER_STEPS = 10000;
const SWITCHES = /** @type {const} */ (["inverted", "threads", "own"]);

/** @type {Record<string, string>} */
const TIME_VIEWS = { growth: "in a range", live: "since the start" };

function speakOfTime() {
  const labels = {
    "#time h2": `${report.titles.live}, added up`,
    "#time .grow": "Drag across a range to see only that.",
    "[value=bytes]": report.event.unit === "count" ? "events" : "time",
    "[value=blocks]": `${NOUN}s`,
    "#count-key": `${NOUN}s`,
  };
  for (const [selector, text] of Object.entries(labels)) document.querySelector(selector)?.replaceChildren(text);
  byId("inverted").title = "Start from the innermost frames (i)";
  byId("timeline").ariaLabel = `${labels["#time h2"]}. The slider below picks a moment.`;
}

export class Controls {
  /**
   * @param {import("./state.js").State} state
   * @param {import("./state.js").Update} update
   */
  constructor(state, update) {
    this.state = state;
    this.update = update;
    this.isPlaying = false;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.slider = /** @type {HTMLInputElement} */ (byId("slider"));
    this.slider.max = String(SLIDER_STEPS);
    this.tabs = views.map((view) => Object.assign(button("", isTimed ? TIME_VIEWS[view] : view, () => update({ view })), { role: "tab" }));
    byId("views").append(...this.tabs);
    this.options = [...document.querySelectorAll("[data-key] > button")].map((node) => this.addOption(node));
    if (isTimed) speakOfTime();
    byId("time").hidden = byId("time-keys").hidden = !hasTimeline;
    byId("threads").hidden = !report.tables.threads.some(Boolean);

    for (const key of SWITCHES) byId(key).addEventListener("click", () => this.flip(key));
    byId("theme").addEventListener("click", () => this.flipTheme());
    byId("play").addEventListener("click", () => this.togglePlay());
    byId("reset").addEventListener("click", () => update({ ...NO_ZOOM, site: "" }));
    this.search.addEventListener("input", () => update({ search: this.search.value, selected: "", site: "" }, true));
    this.slider.addEventListener("input", () => {
      this.isPlaying = false;
      update({ view: "live", at: nearest(times, (times[lastMoment] * this.slider.valueAsNumber) / SLIDER_STEPS) }, true);
    });
  }

  /** @param {Element} node */
  addOption(node) {
    const group = /** @type {HTMLElement} */ (node.parentElement);
    const key = /** @type {keyof typeof choices} */ (group.dataset.key);
    const { value } = /** @type {HTMLButtonElement} */ (node);
    group.hidden = choices[key].length < 2;
    node.addEventListener("click", () => this.update({ [key]: value }));
    return { node, key, value };
  }

  /** @param {import("./state.js").State} state */
  show(state) {
    this.state = state;
    if (state.view !== "live") this.isPlaying = false;
    document.documentElement.dataset.theme = state.theme;
    this.tabs.forEach((tab, at) => {
      tab.ariaSelected = String(views[at] === state.view);
      tab.tabIndex = views[at] === state.view ? 0 : -1;
    });
    for (const { node, key, value } of this.options) node.ariaPressed = String(state[key] === value);
    for (const key of SWITCHES) byId(key).ariaPressed = String(state[key]);
    if (this.search.value !== state.search) this.search.value = state.search;
    byId("reset").hidden = !state.zoom && !state.selected && !state.within && !state.site;
    byId("play").ariaLabel = this.isPlaying ? "Pause" : "Play";
    const seconds = times[rangeOf(state)[1]] ?? 0;
    this.slider.value = String((SLIDER_STEPS * seconds) / times[lastMoment]);
    this.slider.ariaValueText = formatMoment(seconds);
  }

  /** @param {"inverted" | "threads" | "own"} key */
  flip(key) {
    this.update(reshaped(this.state, key));
  }

  flipTheme() {
    const { theme } = this.state;
    const isDark = theme === "auto" ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark";
    this.update({ theme: isDark ? "light" : "dark" });
  }

  togglePlay() {
    this.isPlaying = hasTimeline && !this.isPlaying;
    if (!this.isPlaying) return this.update({});
    const first = this.state.view === "live" && this.state.at < lastMoment ? this.state.at : 0;
    const start = performance.now();
    const advance = () => {
      if (!this.isPlaying) return;
      const at = nearest(times, times[first] + (times[lastMoment] * (performance.now() - start)) / PLAY_MILLISECONDS);
      this.isPlaying = at < lastMoment;
      this.update({ view: "live", at }, this.isPlaying);
      requestAnimationFrame(advance);
    };
    advance();
  }
}
