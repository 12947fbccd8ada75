// The page's keys. Those of the flame graph are in flame.js.
import { hasTimeline, lastMoment } from "./data.js";
import { choices, views } from "./state.js";
import { rangeOf } from "./weights.js";
import { NO_ZOOM } from "./zoom.js";

/** @type {Record<string, "inverted" | "threads" | "own">} */
const SWITCH_KEYS = { i: "inverted", t: "threads", h: "own" };
/** @type {Record<string, "unit" | "colour" | "layers">} */
const CHOICE_KEYS = { b: "unit", c: "colour", l: "layers" };
/** @type {Record<string, number>} */
const ARROW_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export class Keys {
  /** @param {import("./controls.js").Controls} controls */
  constructor(controls) {
    this.controls = controls;
    /** The end of the range that stays while Shift and an arrow move the other, as in a selection of text. */
    this.anchor = -1;
    document.addEventListener("keydown", (event) => {
      const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
      if (!isTaken && this.press(event)) event.preventDefault();
    });
  }

  /**
   * @param {number} steps
   * @param {boolean} stretches the range, and does not move the moment
   */
  step(steps, stretches) {
    const { state, update } = this.controls;
    this.controls.isPlaying = false;
    const [start, now] = rangeOf(state);
    const within = (/** @type {number} */ moment) => Math.max(0, Math.min(lastMoment, moment));
    if (!stretches) return update({ view: "live", at: within(now + steps) }, true);
    if (state.view !== "growth") this.anchor = now;
    else if (this.anchor !== now) this.anchor = start;
    const moved = within((state.view === "growth" && this.anchor === now ? start : now) + steps);
    if (moved === this.anchor) update({ view: "live", at: moved }, true);
    else update({ view: "growth", from: Math.min(moved, this.anchor), to: Math.max(moved, this.anchor) }, true);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key is one of the page's
   */
  press({ key, shiftKey, target }) {
    const { controls } = this;
    const { state, update, search, tabs } = controls;
    const tab = tabs.findIndex((each) => each === target);
    if (target === search) {
      if (key !== "Escape") return false;
      search.blur();
    } else if (key === "Escape") {
      update({ ...NO_ZOOM, site: "" });
    } else if (key === "/") {
      search.select();
      search.focus();
    } else if (key in SWITCH_KEYS) {
      controls.flip(SWITCH_KEYS[key]);
    } else if (key in CHOICE_KEYS) {
      const [name, values] = [CHOICE_KEYS[key], choices[CHOICE_KEYS[key]]];
      update({ [name]: values[(values.indexOf(state[name]) + 1) % values.length] });
    } else if (key === "d") {
      controls.flipTheme();
    } else if (key === "p") {
      controls.togglePlay();
    } else if (key in ARROW_STEPS && tab >= 0 && !shiftKey) {
      const next = (tab + ARROW_STEPS[key] + tabs.length) % tabs.length;
      update({ view: views[next] });
      tabs[next].focus();
    } else if (key in ARROW_STEPS && hasTimeline) {
      this.step(ARROW_STEPS[key], shiftKey);
    } else if (views[Number(key) - 1]) {
      update({ view: views[Number(key) - 1] });
    } else {
      return false;
    }
    return true;
  }
}
