// The modal that the bot has opened for this window, which it may update while it is open.
import { drawBlock, entered } from "./blocks.js";
import { $, drawList, element } from "./dom.js";
import { act } from "./server.js";

const dialog = $("#modal");
let shown = null;
let dismissed = null; // A state that was on its way may still hold it.

function dismiss() {
  dismissed = shown.id;
  dialog.close();
  act("close");
}

async function submit(event) {
  event.preventDefault();
  const answer = await act("submit", { inputs: entered(dialog) });
  $(".problem", dialog).textContent = answer ? Object.values(answer.errors).join(" ") : $("#notice").textContent;
}

function frame(view) {
  return element("form", { onsubmit: submit },
    element("h2", { id: "modal-title" }, view.title.text),
    element("div", { className: "blocks scrolls" }),
    element("p", { className: "problem", role: "alert" }),
    element("div", { className: "actions" },
      element("button", { type: "button", onclick: dismiss }, view.close?.text ?? "Close"),
      view.submit && element("button", { className: "primary" }, view.submit.text)));
}

export function drawModal(view) {
  if (!view || view.id === dismissed) return dialog.close();
  shown = view;
  drawList(dialog, [{ id: view.id, title: view.title, close: view.close, submit: view.submit }], frame);
  drawList($(".blocks", dialog), view.blocks, (block) => drawBlock(block, { key: view.id }));
  if (!dialog.open) dialog.showModal();
}

dialog.oncancel = dismiss;
