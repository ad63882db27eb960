// Draws Block Kit as the bot sent it, and sends back what the person does.
const $ = (id) => document.getElementById(id);
const EMOJI = { hourglass_flowing_sand: "⏳", raised_hand: "✋", white_check_mark: "✅", black_square_for_stop: "⏹️", x: "❌" };
let tab = "channel";
let state = { names: {}, channel: [], dm: [], home: [] };

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function act(fields) {
  return fetch("act", { method: "POST", body: JSON.stringify({ as: $("viewer").value, tab, ...fields }) });
}

function mrkdwn(text) {
  return text.split(/(<[^<>]+>|\*[^*\n]+\*|`[^`\n]+`|:[a-z_]+:)/).flatMap((piece, index) => {
    const inner = piece.slice(1, -1);
    if (index % 2 === 0) return piece.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
    if (piece[0] === ":") return EMOJI[inner] ?? piece;
    if (piece[0] !== "<") return element(piece[0] === "*" ? "b" : "code", {}, ...mrkdwn(inner));
    if (inner[0] === "@") return element("span", { className: "mention" }, `@${state.names[inner.slice(1)]}`);
    if (inner.startsWith("!date")) {
      return `today at ${new Date(inner.split("^")[1] * 1000).toLocaleTimeString([], { timeStyle: "short" })}`;
    }
    return element("u", {}, ...mrkdwn(inner.split("|").pop()));
  });
}

function text(object) {
  return element("div", { className: "text" }, ...(object.type === "mrkdwn" ? mrkdwn(object.text) : [object.text]));
}

function ask(title, body, ...choices) {
  const close = (choice) => () => ($("dialog").close(), choice.then?.());
  const buttons = choices.map((choice) => element("button", { className: choice.style ?? "", onclick: close(choice) }, choice.label));
  $("dialog").replaceChildren(element("h3", {}, title.text), ...body, element("div", { className: "actions" }, ...buttons));
  $("dialog").showModal();
}

function button(spec, message, block) {
  const node = element("button", { className: spec.style ?? "" }, spec.text.text);
  const tap = () => {
    const fields = [...node.closest("article").querySelectorAll("[name]")];
    const value = (field) => (field.multiple ? [...field.selectedOptions].map((option) => option.value) : field.value);
    const inputs = Object.fromEntries(fields.map((field) => [field.name, value(field)]));
    act({ ts: message.ts, label: spec.text.text, inputs, blocks: [block] });
  };
  const { confirm } = spec;
  const choices = confirm && [{ label: confirm.deny.text }, { label: confirm.confirm.text, style: "danger", then: tap }];
  node.onclick = spec.url ? () => show("channel") : confirm ? () => ask(confirm.title, [text(confirm.text)], ...choices) : tap;
  return node;
}

function input(block) {
  const { type, options, multiline } = block.element;
  const properties = { name: block.block_id, multiple: type === "multi_static_select" };
  if (!options) return element(multiline ? "textarea" : "input", properties);
  const listed = options.map((option) => new Option(option.text.text, option.value));
  return element("select", properties, ...(properties.multiple ? [] : [new Option("Select…", "")]), ...listed);
}

function draw(block, message) {
  const box = (...children) => element("div", { className: block.type }, ...children);
  switch (block.type) {
    case "markdown": return Object.assign(box(), { innerHTML: block.html }); // Rendered with HTML turned off.
    case "section": return box(text(block.text), ...(block.accessory ? [button(block.accessory, message, block)] : []));
    case "context": return box(...block.elements.map(text));
    case "actions": return box(...block.elements.map((spec) => button(spec, message, block)));
    case "input": return element("label", {}, block.label.text, input(block));
    case "header": return element("h3", {}, block.text.text);
    default: return element("hr", {});
  }
}

function article(message) {
  const node = element("article", { className: `${message.thread_ts ? "reply" : ""} ${message.private ? "private" : ""}` });
  if (message.user) node.append(element("b", {}, state.names[message.user]));
  if (message.private) node.append(element("small", {}, " Only visible to you"));
  node.append(...(message.blocks.length ? message.blocks.map((block) => draw(block, message)) : [text({ type: "mrkdwn", text: message.text })]));
  for (const name of message.reactions ?? []) node.append(element("small", {}, EMOJI[name]));
  return node;
}

function render() {
  const list = $("messages");
  const atTheEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 60;
  // An unchanged message keeps its node, and so whatever has been entered in it.
  const drawn = new Map([...list.children].map((node) => [node.source, node]));
  const nodes = state[tab].map((message) => {
    const source = JSON.stringify(message);
    return drawn.get(source) ?? Object.assign(article(message), { source });
  });
  for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, index) => list.children[index] === node || list.insertBefore(node, list.children[index] ?? null));
  if (atTheEnd && tab !== "home") list.scrollTop = list.scrollHeight;
  $("composer").hidden = tab === "home";
  $("reply").disabled = !state[tab].length;
}

function show(name) {
  tab = name;
  for (const node of document.querySelectorAll("[data-tab]")) node.ariaPressed = node.dataset.tab === tab;
  if (tab === "home") act({});
  render();
}

async function poll() {
  try {
    state = await (await fetch(`state?as=${$("viewer").value}`)).json();
    render();
    if (state.modal) ask(state.modal.title, state.modal.blocks.map((block) => draw(block)), { label: "Close" });
  } finally {
    setTimeout(poll, 150);
  }
}

for (const node of document.querySelectorAll("[data-tab]")) node.onclick = () => show(node.dataset.tab);
$("viewer").onchange = () => show(tab);
$("composer").onsubmit = (event) => {
  event.preventDefault();
  const latest = state[tab].findLast((message) => !message.thread_ts && !message.private);
  act({ text: $("text").value, thread: event.submitter.value === "reply" ? latest?.ts : null });
  $("text").value = "";
};
poll();
