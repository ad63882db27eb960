// The things to try.
import { $, drawList, element } from "./dom.js";
import { CHANNEL, go } from "./place.js";
import { act } from "./server.js";

let starting = false;

async function start(number) {
  if (starting) return;
  starting = true;
  const started = await act("try", { number });
  starting = false;
  if (started) go(`#${CHANNEL}/${started.ts}`, started.person);
}

export function drawTryouts(state) {
  drawList($("#tryouts"), state.tryouts.map((each, number) => ({ ...each, number })), ({ icon, title, about, number }) =>
    element("button", { onclick: () => start(number) },
      element("span", { className: "icon", ariaHidden: true }, icon), element("b", {}, title), element("span", {}, about)));
}
