// The dialog in which the user finds the frame where a track passes to another person.

import { request } from "./connection.js";
import { setPicture } from "./pictures.js";
import { inBackground } from "./queue.js";
import { $ } from "./state.js";

// Offers frames from all along a track. A click narrows them to those since the frame before it,
// until there are none in between, and then `split` is called with that frame's time.
export function chooseSplit(track, split, [first, last] = track.frames) {
  const range = `${track.id}/${first}/${last}`;
  const isWhole = first === track.frames[0] && last === track.frames[1];
  $("step").textContent = `${isWhole ? "Click" : "Closer in: again, click"} the first picture in which the pose is on someone else.`;
  $("stills").replaceChildren();
  $("stills").dataset.range = range;
  $("splitting").showModal();
  inBackground(async () => {
    const { stills, complete } = await (await request(`times/${range}`)).json();
    if ($("stills").dataset.range !== range) return;
    const buttons = stills.map(([frame, seconds, when], n) => {
      const [button, image] = [document.createElement("button"), new Image()];
      image.style.objectPosition = `${(100 * n) / (stills.length - 1 || 1)}%`;
      setPicture(image, `frames/${range}`);
      button.append(image, when);
      button.disabled = n === 0;
      button.addEventListener("click", () => {
        if (!complete) return chooseSplit(track, split, [stills[n - 1][0], frame]);
        $("splitting").close();
        split(seconds);
      });
      return button;
    });
    $("stills").replaceChildren(...buttons);
  });
}
