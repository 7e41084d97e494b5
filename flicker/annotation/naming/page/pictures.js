// Loading thumbnails as they come into view. Few are asked for at once, so that a save never waits for them.

import { request } from "./connection.js";

const AT_ONCE = 2;
const loaded = new Map(); // an address in the browser for each route
const inView = new Set(); // the images that lack their picture
const asked = new Set();

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
    loadNext();
  },
  { scrollMargin: "300px" },
);

export function setPicture(image, route) {
  if (image.dataset.route === route) return;
  image.dataset.route = route;
  image.removeAttribute("src");
  observer.unobserve(image);
  if (loaded.has(route)) image.src = loaded.get(route);
  else observer.observe(image);
}

function finish(image) {
  inView.delete(image);
  observer.unobserve(image);
}

function loadNext() {
  for (const image of inView) {
    const { route } = image.dataset;
    if (loaded.has(route)) {
      image.src = loaded.get(route);
      finish(image);
    } else if (asked.size < AT_ONCE && !asked.has(route)) load(image, route);
  }
}

async function load(image, route) {
  asked.add(route);
  try {
    loaded.set(route, URL.createObjectURL(await (await request(route)).blob()));
  } catch (error) {
    image.alt = error.message;
    finish(image);
  }
  asked.delete(route);
  loadNext();
}
