// The buttons, the slider, the search field and the keys.
import { hasTimeline, isTimed, lastMoment, nearest, report, times } from "./data.js";
import { button, byId } from "./dom.js";
import { formatMoment, NOUN } from "./format.js";
import { choices, views } from "./state.js";
import { rangeOf } from "./weights.js";

const PLAY_MILLISECONDS = 8000;
const SLIDER_STEPS = 10000;
/** @type {Record<string, "inverted" | "threads" | "own">} */
const SWITCH_KEYS = { i: "inverted", t: "threads", h: "own" };
/** @type {Record<string, "unit" | "colour" | "layers">} */
const CHOICE_KEYS = { b: "unit", c: "colour", l: "layers" };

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

    for (const key of Object.values(SWITCH_KEYS)) byId(key).addEventListener("click", () => this.flip(key));
    byId("theme").addEventListener("click", () => this.flipTheme());
    byId("play").addEventListener("click", () => this.togglePlay());
    byId("reset").addEventListener("click", () => update({ zoom: "", selected: "" }));
    this.search.addEventListener("input", () => update({ search: this.search.value, selected: "" }, true));
    this.slider.addEventListener("input", () => {
      this.isPlaying = false;
      update({ view: "live", at: nearest(times, (times[lastMoment] * this.slider.valueAsNumber) / SLIDER_STEPS) }, true);
    });
    document.addEventListener("keydown", (event) => {
      const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
      if (!isTaken && this.press(event)) event.preventDefault();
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
    this.tabs.forEach((tab, at) => (tab.ariaSelected = String(views[at] === state.view)));
    for (const { node, key, value } of this.options) node.ariaPressed = String(state[key] === value);
    for (const key of Object.values(SWITCH_KEYS)) byId(key).ariaPressed = String(state[key]);
    if (this.search.value !== state.search) this.search.value = state.search;
    byId("reset").hidden = !state.zoom && !state.selected;
    byId("play").ariaLabel = this.isPlaying ? "Pause" : "Play";
    const seconds = times[rangeOf(state)[1]] ?? 0;
    this.slider.value = String((SLIDER_STEPS * seconds) / times[lastMoment]);
    this.slider.ariaValueText = formatMoment(seconds);
  }

  /** @param {"inverted" | "threads" | "own"} key */
  flip(key) {
    this.update({ [key]: !this.state[key], zoom: "", selected: "" });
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

  /**
   * @param {number} steps
   * @param {boolean} stretches the range, and does not move the moment
   */
  step(steps, stretches) {
    this.isPlaying = false;
    const [start, now] = rangeOf(this.state);
    const [from, to] = [this.state.view === "growth" ? start : now, now];
    const within = (/** @type {number} */ moment) => Math.max(0, Math.min(lastMoment, moment));
    const range = steps < 0 ? { from: within(from + steps), to } : { from, to: within(to + steps) };
    if (!stretches) this.update({ view: "live", at: within(now + steps) }, true);
    else if (range.from < range.to) this.update({ view: "growth", ...range }, true);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key is one of the page's
   */
  press({ key, shiftKey, target }) {
    if (key === "Escape") {
      const { zoom, selected } = this.state;
      this.update(target !== this.search && (zoom || selected) ? { zoom: "", selected: "" } : { search: "" });
      this.search.blur();
    } else if (target === this.search) {
      return false;
    } else if (key === "/") {
      this.search.select();
    } else if (key in SWITCH_KEYS) {
      this.flip(SWITCH_KEYS[key]);
    } else if (key in CHOICE_KEYS) {
      const [name, values] = [CHOICE_KEYS[key], choices[CHOICE_KEYS[key]]];
      this.update({ [name]: values[(values.indexOf(this.state[name]) + 1) % values.length] });
    } else if (key === "d") {
      this.flipTheme();
    } else if (key === "p") {
      this.togglePlay();
    } else if (hasTimeline && (key === "ArrowLeft" || key === "ArrowRight")) {
      this.step(key === "ArrowLeft" ? -1 : 1, shiftKey);
    } else if (views[Number(key) - 1]) {
      this.update({ view: views[Number(key) - 1] });
    } else {
      return false;
    }
    return true;
  }
}
