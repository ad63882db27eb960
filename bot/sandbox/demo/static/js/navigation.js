// The choice of person, and the tabs, each with its unread mark.
import { $, drawList, element } from "./dom.js";
import { CHANNEL, go, place } from "./place.js";

const badge = (unread) => unread > 0 && element("span", { className: "badge", role: "img", ariaLabel: `${unread} unread` }, `${unread}`);

export function drawNavigation(state, { tab }) {
  const me = state.people.find(({ id }) => id === state.me);
  const become = (other) => go(place().tab === me.dm && other.id !== me.id ? `#${other.dm}` : location.hash, other.id);
  drawList($("#people"), state.people.map((each) => ({ ...each, me: me.id })), (each) =>
    element("button", { id: each.id, ariaPressed: each.id === me.id, onclick: () => become(each) },
      each.name, each.id !== me.id && badge(each.unread)));

  const tabs = [["start", "Start"], [CHANNEL, "#general"], [me.dm, "DM", me.unread], ["home", "Home"]];
  drawList($("#tabs"), tabs.map(([id, label, unread]) => ({ id, label, unread, current: id === tab })), ({ id, label, unread, current }) =>
    element("a", { id: `tab ${label}`, href: `#${id}`, ariaCurrent: current ? "page" : null }, label, badge(unread)));
}
