// One message: its author, blocks, files, reactions, and the way into its thread.
import { drawBlock } from "./blocks.js";
import { element } from "./dom.js";

function file({ id, name }) {
  const href = `files/${id}`;
  const picture = /\.(png|jpe?g|gif|webp)$/i.test(name) && element("img", { src: href, alt: "" });
  return element("a", { className: "file", href, target: "_blank" }, name, picture);
}

// Slack draws no frame. Here one sets a card apart from the text around it.
function frameOf(blocks) {
  if (blocks.some((block) => block.type === "markdown" || block.accessory)) return ""; // A reply, or the status line.
  const waits = blocks.some((block) => block.elements?.some((each) => each.style === "primary"));
  return waits ? "card open" : blocks.length > 1 ? "card" : "";
}

function threadLink({ address, replies, isOpen }) {
  const label = replies ? `${replies} ${replies === 1 ? "reply" : "replies"}` : "Reply in thread";
  return element("a", { className: replies ? "replies" : "replies none", href: address, id: address, ariaCurrent: isOpen }, label);
}

export function drawMessage(message) {
  const { ts, author, blocks, files, reactions, link } = message;
  const time = new Date(ts * 1000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const marks = reactions.map((emoji) => element("span", { className: "reaction" }, emoji));
  const isBot = author === "Mobilerun";
  return element("article", { className: message.private ? "private" : "" },
    element("span", { className: `avatar ${author.toLowerCase()}`, ariaHidden: true }, isBot ? "" : author[0]),
    element("div", { className: "byline" },
      element("b", {}, author),
      isBot && element("span", { className: "tag" }, "bot"),
      element("small", {}, message.private ? "Only visible to you" : time)),
    element("div", { className: `blocks ${frameOf(blocks)}` },
      ...blocks.map((block) => drawBlock(block, { key: `${link ? "list" : "thread"} ${ts}`, ts })),
      ...files.map(file)),
    (link || marks.length > 0) && element("div", { className: "under" }, ...marks, link && threadLink(link)));
}
