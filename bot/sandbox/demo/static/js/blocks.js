// Draws Block Kit as the bot sent it. `origin` names what holds the blocks: { key, ts }, with no ts for a view.
import { confirmed } from "./confirm.js";
import { element } from "./dom.js";
import { draft, go, keepDraft } from "./place.js";
import { act } from "./server.js";

// The server made the HTML from markup, and escaped all text in it.
export const text = (object) =>
  element("div", { className: "text", ...("html" in object ? { innerHTML: object.html } : { textContent: object.text }) });

const valueOf = (field) => (field.multiple ? [...field.selectedOptions].map((option) => option.value) : field.value);

export const entered = (container) =>
  Object.fromEntries([...container.querySelectorAll("[name]")].map((field) => [field.name, valueOf(field)]));

function button(spec, origin) {
  const label = spec.text.text;
  const node = element("button", { type: "button", className: spec.style ?? "", id: `${origin.key} ${label} ${spec.value}` }, label);
  node.onclick = async () => {
    const inputs = entered(node.closest(".blocks"));
    if (spec.confirm && !(await confirmed(spec.confirm, text(spec.confirm.text)))) return;
    act("tap", { ts: origin.ts ?? null, button: { label, value: spec.value ?? "" }, inputs });
    if (spec.href?.startsWith("#")) go(spec.href);
    else if (spec.href) open(spec.href, "_blank", "noreferrer");
  };
  return node;
}

function input(block, origin) {
  const { type, options, multiline, max_length, initial_value } = block.element;
  const key = `${origin.key} ${block.block_id}`;
  const kept = draft(key) ?? initial_value ?? "";
  let field;
  if (options) {
    const multiple = type === "multi_static_select";
    const listed = options.map(({ text, value }) => new Option(text.text, value, false, [kept].flat().includes(value)));
    field = element("select", { multiple }, !multiple && new Option("Select…", ""), ...listed);
  } else {
    field = element(multiline ? "textarea" : "input", { value: kept, autocomplete: "off", ...(max_length && { maxLength: max_length }) });
  }
  Object.assign(field, { name: block.block_id, id: key, oninput: () => keepDraft(key, valueOf(field)) });
  const hint = block.hint && element("small", {}, block.hint.text);
  return element("div", { className: "input" }, element("label", { htmlFor: key }, block.label.text), field, hint);
}

export function drawBlock(block, origin) {
  const box = (...children) => element("div", { className: block.type }, ...children);
  switch (block.type) {
    case "markdown": return Object.assign(box(), { innerHTML: block.html });
    case "section": return box(text(block.text), block.accessory && button(block.accessory, origin));
    case "context": return box(...block.elements.map(text));
    case "actions": return box(...block.elements.map((spec) => button(spec, origin)));
    case "input": return input(block, origin);
    case "header": return element("h3", {}, block.text.text);
    case "divider": return element("hr", {});
    default: return element("small", {}, `The demo can't draw this ${block.type} block.`);
  }
}
