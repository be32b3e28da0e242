// Building elements. Strings always become text nodes, so no name or cell can become markup.

const ICONS = {
  upload: "M12 16V4m0 0L7 9m5-5 5 5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  model: "M3 18c4 0 4-12 8-12s3 8 6 8 2-2 4-2",
  key: "M10 12a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0zm0 0h11v4m-4-4v3",
  note: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zm0-5v-5m0-3v.01",
  warning: "M12 4 2.5 20h19zm0 6v4m0 3v.01",
};

export const DOUBLE_CLICK_MS = 500;

/** `h("a.button", { href, onclick }, "text", [nodes])`. Attributes are optional; false and null children are dropped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const { value, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, given] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), given);
    else if (name.startsWith("--")) element.style.setProperty(name, given);
    else if (given != null && given !== false) element.setAttribute(name, given === true ? "" : given);
  }
  fill(element, children);
  if (value != null) element.value = value;
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""),
  );
}

/** As `fill`, but the element that takes the place of the focused one, by its id, gets the focus. */
export function redraw(element, ...children) {
  const { id } = document.activeElement;
  fill(element, children);
  document.getElementById(id)?.focus({ preventScroll: true });
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** Show the current view again, from what the service now holds. */
export const refresh = () => dispatchEvent(new Event("refresh"));
