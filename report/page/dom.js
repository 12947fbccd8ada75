// The pieces from which the page is built. No string is ever parsed as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const MOST_CURVE_POINTS = 128;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} content
 */
export function element(tag, className, ...content) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...content);
  return node;
}

/**
 * @param {string} className
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(className, label, onClick) {
  const node = element("button", className, label);
  node.addEventListener("click", onClick);
  return node;
}

/** @param {string} colour the name of a variable in page.css */
export function swatch(colour) {
  const node = element("i", "swatch");
  node.style.background = `var(--${colour})`;
  return node;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(string | Node)} content
 */
export function svgElement(tag, attributes, ...content) {
  const node = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...content);
  return node;
}

/**
 * @param {string} className
 * @returns {SVGElement} with coordinates from 0 to 100 each way, whatever its shape
 */
export function emptyChart(className) {
  return svgElement("svg", { class: className, viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
}

/**
 * @param {string} id
 * @param {Node[]} content without any, the section stays hidden
 */
export function fillSection(id, content) {
  byId(id).hidden = content.length === 0;
  byId(id).append(...content);
}

/**
 * @param {ArrayLike<number>} values
 * @param {number[]} [places] where each lies on the axis; by default they are evenly spaced
 */
export function curveChart(values, places = Array.from(values, (_, at) => at)) {
  const chart = emptyChart("curve");
  if (values.length < 2) return chart;
  const top = Math.max(1, ...Array.from(values));
  const span = places[places.length - 1] - places[0] || 1;
  const stride = Math.ceil(values.length / MOST_CURVE_POINTS);
  const line = [];
  for (let at = (values.length - 1) % stride; at < values.length; at += stride) {
    line.push(`${((100 * (places[at] - places[0])) / span).toFixed(1)},${(100 - (100 * values[at]) / top).toFixed(1)}`);
  }
  chart.append(svgElement("polygon", { points: `0,100 ${line.join(" ")} 100,100` }), svgElement("polyline", { points: line.join(" ") }));
  return chart;
}

/**
 * Clears the canvas, and makes its units those of CSS.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function startPainting(canvas, width, height) {
  // Browsers refuse canvases beyond about 32,000 pixels.
  const scale = Math.min(devicePixelRatio, 32000 / height);
  const [columns, rows] = [Math.round(width * scale), Math.round(height * scale)];
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(scale, 0, 0, scale, 0, 0);
  context.clearRect(0, 0, width, height);
  context.textBaseline = "middle";
  return context;
}

/** @type {Map<string, string>} */
const resolvedColours = new Map();

export function forgetColours() {
  resolvedColours.clear();
}

/**
 * @param {string} name of a variable in page.css
 * @param {number} [strength] how far it is from the neutral colour
 * @returns {string} what a canvas takes
 */
export function colourOf(name, strength = 1) {
  const key = name + strength;
  if (!resolvedColours.has(key)) {
    const probe = byId("tooltip");
    probe.style.outlineColor = `color-mix(in srgb, var(--${name}) ${100 * strength}%, var(--neutral))`;
    resolvedColours.set(key, getComputedStyle(probe).outlineColor);
  }
  return resolvedColours.get(key) ?? "";
}

/**
 * A finger never leaves as a mouse does, so it gets no tooltip. A tap shows the same above the flame graph.
 * @param {PointerEvent} event
 * @param {Node[]} content nothing hides it
 */
export function showTooltip({ clientX, clientY, pointerType }, content) {
  const tooltip = byId("tooltip");
  tooltip.hidden = content.length === 0 || pointerType === "touch";
  tooltip.replaceChildren(...content);
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${Math.max(0, clientX + width + 32 < innerWidth ? clientX + 14 : clientX - width - 14)}px`;
  tooltip.style.top = `${Math.max(0, Math.min(clientY + 16, innerHeight - height - 8))}px`;
}
