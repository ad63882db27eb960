// The bar at the bottom, which leads the visitor through a tryout.
import { $, drawList, element } from "./dom.js";
import { CHANNEL, go } from "./place.js";
import { act } from "./server.js";

const NOT_MENTIONED = { text: "In a channel, start with @Mobilerun. The @ button writes it for you.", buttons: [] };

function withAddress(state, thread, button) {
  const { id, dm } = state.people.find((each) => each.id === (button.person ?? state.me));
  return { ...button, person: id, address: { thread: `#${CHANNEL}/${thread}`, dm: `#${dm}`, start: "#start" }[button.leads_to] };
}

function isOfUse(state, { leads_to, address, person }) {
  return leads_to === "kill" ? state.bot.connected : address !== location.hash || person !== state.me;
}

// In a thread, its own tryout. In a DM, where cards are decided, the tryout that was last in view.
function tryoutAt(state, { tab, thread }) {
  if (thread in state.hints) sessionStorage.setItem("tryout", thread);
  return thread ?? (tab !== CHANNEL && tab in state.conversations ? sessionStorage.getItem("tryout") : null);
}

function forgotToMention(state, { tab, thread }) {
  return tab === CHANNEL && !thread && state.conversations[CHANNEL].findLast((each) => !each.thread)?.addressed === false;
}

export function drawHint(state, here) {
  const thread = tryoutAt(state, here);
  const hint = forgotToMention(state, here) ? NOT_MENTIONED : state.hints[thread];
  const button = hint?.buttons.map((each) => withAddress(state, thread, each)).find((each) => isOfUse(state, each));
  $("#hint").hidden = !hint;
  drawList($("#hint"), [hint?.text, button].filter(Boolean), (item) => {
    if (item !== button) return element("p", {}, item);
    const onclick = () => (item.address ? go(item.address, item.person) : act("kill"));
    return element("button", { className: item.address ? "" : "danger", onclick }, item.label);
  });
}
