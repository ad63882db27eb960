// The conversation, and the thread that is open beside or over it.
import { Composer } from "./composer.js";
import { $, drawList, element } from "./dom.js";
import { drawMessage } from "./message.js";
import { CHANNEL } from "./place.js";

const NEAR_THE_END_PX = 40;

class Pane {
  constructor(node) {
    this.node = node;
    this.list = $(".messages", node);
    this.composer = new Composer($("form", node), () => this.follow(true));
    // Only scrolling up lets go of the end: the list also scrolls when it grows or the window shrinks.
    this.list.onscroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = this.list;
      if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX) this.following = true;
      else if (scrollTop < this.lastTop) this.following = false;
      this.lastTop = scrollTop;
    };
    new ResizeObserver(() => this.follow()).observe(this.list);
  }

  follow(fromNowOn = false) {
    this.following ||= fromNowOn;
    if (this.following) this.lastTop = (this.list.scrollTop = this.list.scrollHeight, this.list.scrollTop);
  }

  draw(identity, messages, whenEmpty) {
    drawList(this.list, messages.length ? messages : [whenEmpty], (item) =>
      item === whenEmpty ? element("p", { className: "empty" }, item) : drawMessage(item));
    this.follow(identity !== this.identity);
    this.identity = identity;
  }
}

const conversation = new Pane($("#conversation"));
const thread = new Pane($("#thread"));

function wording(state, channel) {
  if (channel === CHANNEL) {
    return {
      name: "#general", about: "Mention the bot to start a task", placeholder: "@Mobilerun book a room",
      empty: "No messages yet. Write “@Mobilerun book a room”, “@Mobilerun help” or “/mobilerun wipe a phone”.",
    };
  }
  if (channel in state.conversations) {
    return {
      name: "Mobilerun", about: "Direct messages", placeholder: "Message Mobilerun",
      empty: "No messages yet. Whatever you write here starts a task, and approvers get their cards here.",
    };
  }
  return { name: "Private conversation", about: "", empty: "You aren't in this conversation, so you can't read it." };
}

export function drawPanes(state, { tab: channel, thread: linked }) {
  const messages = state.conversations[channel] ?? [];
  const target = messages.find((message) => message.ts === linked);
  const root = target && (target.thread ?? target.ts);
  const words = wording(state, channel);
  conversation.node.hidden = channel === "start" || channel === "home";
  thread.node.hidden = !root;

  $("h2", conversation.node).textContent = words.name;
  $(".title span", conversation.node).textContent = words.about;
  $("form", conversation.node).hidden = !words.placeholder;
  conversation.composer.pointAt(channel, null, `Message ${words.name}`, words.placeholder);
  const withLink = (message) => {
    const replies = messages.filter((each) => each.thread === message.ts && !each.private).length;
    return message.private ? message : { ...message, link: { address: `#${channel}/${message.ts}`, replies, isOpen: message.ts === root } };
  };
  conversation.draw(`${state.me} ${channel}`, messages.filter((message) => !message.thread).map(withLink), words.empty);

  $(".title span", thread.node).textContent = words.name;
  $(".title a", thread.node).href = `#${channel}`;
  thread.composer.pointAt(channel, root, "Reply in this thread", "Reply…");
  thread.draw(`${state.me} ${root}`, root ? messages.filter((message) => [message.ts, message.thread].includes(root)) : [], "");
}
