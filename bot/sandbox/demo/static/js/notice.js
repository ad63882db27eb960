// The line at the top that says when the bot or the demo is down, or why something was not sent.
import { $ } from "./dom.js";

const SHOWN_FOR_MS = 6000;
let passing = { until: 0 };
let wasConnected = true;

function show(text, kind) {
  const notice = $("#notice");
  if (notice.textContent !== text) notice.textContent = text;
  Object.assign(notice, { className: kind, hidden: !text });
}

function showForAWhile(text, kind) {
  passing = { text, kind, until: Date.now() + SHOWN_FOR_MS };
  show(text, kind);
}

export const showRefusal = (text) => showForAWhile(text, "bad");

export function showEnded() {
  show("The demo has ended, so nothing can be sent. Run it again, and open the address that it prints.", "bad");
  for (const dialog of document.querySelectorAll("dialog[open]")) $(".problem", dialog).textContent = $("#notice").textContent;
}

export function showBot({ connected, kills }) {
  if (connected && !wasConnected && kills) showForAWhile("A new bot process has taken over.", "good");
  wasConnected = connected;
  if (!connected) show(kills ? "The bot's process was killed. A new one is starting on the same store…" : "The bot is starting…", "");
  else if (Date.now() < passing.until) show(passing.text, passing.kind);
  else show("", "");
}
