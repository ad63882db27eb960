// The dialog that a button can ask for before its tap is sent.
import { $, element } from "./dom.js";

export function confirmed({ title, confirm, deny, style }, body) {
  const dialog = $("#confirm");
  const buttons = [
    element("button", { autofocus: true }, deny.text),
    element("button", { value: "yes", className: style ?? "primary" }, confirm.text),
  ];
  dialog.replaceChildren(
    element("form", { method: "dialog" },
      element("h2", { id: "confirm-title" }, title.text),
      body,
      element("p", { className: "problem" }),
      element("div", { className: "actions" }, ...buttons)),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
