// Points as buttons laid over a chart, so that a pointer and the keyboard can both move them.

import { h } from "../kit/dom.js";
import { number } from "../kit/format.js";
import { clamp } from "./samples.js";

const [FEWEST_POINTS, MOST_POINTS] = [3, 200];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const NEIGHBOURS = { n: 1, PageDown: 1, p: -1, PageUp: -1 };

export const instructions = () =>
  h(
    "small",
    "Click to add a point, drag to move it, double-click to remove it. By keyboard: arrows move, ",
    h("kbd", "N"),
    " and ",
    h("kbd", "P"),
    " go to the next and previous, ",
    h("kbd", "Delete"),
    " removes.",
  );

export function addPoint(points, point) {
  if (points.length < MOST_POINTS) points.push(point);
}

/**
 * Edits `state.points`, each [x, y] or [x, y, class], and calls `onChange`. The chart's axes are symmetric about 0.
 * `extra()` gives what follows x and y in a new point, and `onFocus` hears which point is in hand.
 */
export function pointHandles(state, { onChange, onFocus = () => {}, extra = () => [] }) {
  const layer = h("div.handles", { role: "group", "aria-label": "Points", onclick: add });
  let scales, grab;
  let current = 0;

  function placeOf({ clientX, clientY }) {
    const { left, top, width, height } = layer.getBoundingClientRect();
    return [
      clamp((2 * (clientX - left)) / width - 1, 1) * scales.x.max,
      clamp(1 - (2 * (clientY - top)) / height, 1) * scales.y.max,
    ];
  }

  function add(event) {
    if (event.target !== layer) return;
    addPoint(state.points, [...placeOf(event), ...extra()]);
    onChange();
  }

  function move(index, place) {
    state.points[index].splice(0, 2, ...place);
    onChange();
  }

  function remove(index) {
    if (state.points.length <= FEWEST_POINTS) return;
    state.points.splice(index, 1);
    onChange();
    layer.children[Math.min(index, state.points.length - 1)].focus();
  }

  function onKey(event, index) {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) {
      const shifted = ({ max }, axis) =>
        clamp(state.points[index][axis] + ARROWS[key][axis] * max * (shiftKey ? 0.1 : 0.025), max);
      move(index, [scales.x, scales.y].map(shifted));
    } else if (key in NEIGHBOURS) [...layer.children].at((index + NEIGHBOURS[key]) % state.points.length).focus();
    else if (key === "Delete" || key === "Backspace") remove(index);
    else return;
    event.preventDefault();
  }

  /** Buttons overlap where points are close, and the one on top need not be the one that was aimed at. */
  function nearest({ clientX, clientY }) {
    const distances = [...layer.children].map((button) => {
      const { x, y, width, height } = button.getBoundingClientRect();
      return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
    });
    return distances.indexOf(Math.min(...distances));
  }

  const handle = (index) =>
    h("button.point", {
      type: "button",
      onpointerdown: (event) => {
        event.target.setPointerCapture(event.pointerId);
        grab = { event, index: nearest(event), isDrag: false };
        layer.children[grab.index].focus();
      },
      // It would give the focus back to the button on top.
      onmousedown: (event) => event.preventDefault(),
      onpointermove: (event) => {
        if (grab?.event.target !== event.target) return onFocus(nearest(event));
        // A click beside a point's centre should not move it.
        grab.isDrag ||= Math.hypot(event.clientX - grab.event.clientX, event.clientY - grab.event.clientY) > 2;
        if (grab.isDrag) move(grab.index, placeOf(event));
      },
      onlostpointercapture: () => (grab = null),
      ondblclick: (event) => remove(nearest(event)),
      onkeydown: (event) => onKey(event, index),
      onpointerleave: () => onFocus(null),
      onblur: () => onFocus(null),
      onfocus: () => {
        onFocus((current = index));
        draw();
      },
    });

  function draw() {
    if (!scales) return;
    while (layer.children.length > state.points.length) layer.lastChild.remove();
    while (layer.children.length < state.points.length) layer.append(handle(layer.children.length));
    state.points.forEach(([x, y, side], index) => {
      const button = layer.children[index];
      button.style.left = `${50 + (50 * x) / scales.x.max}%`;
      button.style.top = `${50 - (50 * y) / scales.y.max}%`;
      button.classList.toggle("second", side < 0);
      // One stop for Tab, however many points there are.
      button.tabIndex = index === Math.min(current, state.points.length - 1) ? 0 : -1;
      button.ariaLabel = `Point ${index + 1}${side ? `, class ${side > 0 ? "A" : "B"}` : ""}, at ${number(x, 2)}, ${number(y, 2)}`;
    });
  }

  const plugin = {
    id: "handles",
    afterLayout(chart) {
      const { left, top, width, height } = chart.chartArea;
      const isFirst = !scales;
      for (const [name, pixels] of Object.entries({ left, top, width, height })) layer.style[name] = `${pixels}px`;
      scales = chart.scales;
      if (isFirst) draw();
    },
  };
  return { layer, plugin, draw };
}
