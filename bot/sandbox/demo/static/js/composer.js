// A box that sends to one conversation or thread. Its text stays until it has been sent.
import { element } from "./dom.js";
import { draft, keepDraft } from "./place.js";
import { act } from "./server.js";

const MENTION = "@Mobilerun ";

export class Composer {
  constructor(form, onSent) {
    this.field = element("input", { autocomplete: "off", enterKeyHint: "send", oninput: () => this.write(this.field.value) });
    const mention = element("button", { type: "button", ariaLabel: "Mention the bot", onclick: () => this.mention() }, "@");
    form.append(mention, this.field, element("button", { className: "primary" }, "Send"));
    form.onsubmit = (event) => (event.preventDefault(), this.send(onSent));
  }

  pointAt(channel, thread, label, placeholder) {
    Object.assign(this, { channel, thread, key: `${channel}/${thread}` });
    Object.assign(this.field, { ariaLabel: label, placeholder });
    const kept = draft(this.key) ?? "";
    if (this.field.value !== kept) this.field.value = kept;
  }

  write(text) {
    keepDraft(this.key, text);
    if (this.field.value !== text) this.field.value = text;
  }

  mention() {
    if (!this.field.value.includes(MENTION)) this.write(MENTION + this.field.value);
    this.field.focus();
  }

  async send(onSent) {
    const { channel, thread, key } = this;
    const text = this.field.value;
    if (!text.trim() || text === this.sending) return;
    this.sending = text;
    const answer = await act("send", { text, channel, thread });
    this.sending = null;
    if (!answer) return;
    if (draft(key).startsWith(text)) keepDraft(key, draft(key).slice(text.length)); // More may have been typed since.
    this.field.value = draft(this.key) ?? "";
    onSent();
  }
}
