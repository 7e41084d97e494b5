// SVG elements for skeletons, which the picture and the list's thumbnails share.

import { setup } from "./api.js";

const COLOURS = 5;
const sides = new Map(setup.mirrorPairs.flatMap(([left, right]) => [[left, "left"], [right, "right"]]));

export const sideOf = (name) => sides.get(name) ?? "";
export const spoken = (name) => name.replaceAll("_", " ");
export const colourOf = (labeller) => `labeller-${labeller % COLOURS}`;

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function shape(tag, attributes, ...children) {
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...children);
  return element;
}

export const line = ([x1, y1], [x2, y2], kind = "") => shape("line", { x1, y1, x2, y2, class: kind });

export const bones = (joints) =>
  setup.bones
    .filter(([a, b]) => joints[a] && joints[b])
    .map(([a, b]) => line(joints[a], joints[b], sideOf(a) === sideOf(b) ? sideOf(a) : ""));
