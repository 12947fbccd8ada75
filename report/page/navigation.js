// Keeps the state in the browser's history, so that Back undoes the last zoom, range or view.
import { hashOf } from "./state.js";

/** Browsers limit how often the URL may change. */
const SETTLING_MILLISECONDS = 200;
/** These alone are not worth a step back. */
const MINOR_KEYS = ["selected", "theme", "sort", "reversed"];

export class PageHistory {
  constructor() {
    /** The keys that a drag, the slider or typing is changing. All of that is one step. */
    this.gesture = "";
    this.settling = 0;
    this.unwritten = "";
  }

  /**
   * @param {import("./state.js").State} before
   * @param {Partial<import("./state.js").State>} changes
   * @param {boolean} isPassing whether more of the same is to come
   */
  record(before, changes, isPassing) {
    const keys = Object.keys(changes);
    if (keys.length === 0) return;
    const hash = hashOf({ ...before, ...changes });
    const goesOn = keys.join() === this.gesture;
    if (!goesOn && hash === hashOf(before)) return;
    this.gesture = isPassing ? keys.join() : "";
    if (!goesOn && !keys.every((key) => MINOR_KEYS.includes(key))) {
      this.write();
      history.pushState(null, "", hash);
      return;
    }
    clearTimeout(this.settling);
    this.unwritten = hash;
    if (isPassing) this.settling = setTimeout(() => this.write(), SETTLING_MILLISECONDS);
    else this.write();
  }

  write() {
    clearTimeout(this.settling);
    if (this.unwritten) history.replaceState(null, "", this.unwritten);
    this.unwritten = "";
  }

  /** The browser has gone to another entry, which what is unwritten must not replace. */
  forget() {
    clearTimeout(this.settling);
    this.gesture = this.unwritten = "";
  }
}
