// Asks for the state several times a second, and draws it for the place where the visitor is.
import { drawBlock } from "./blocks.js";
import { $, drawList } from "./dom.js";
import { drawHint } from "./hint.js";
import { drawModal } from "./modal.js";
import { drawNavigation } from "./navigation.js";
import { showBot } from "./notice.js";
import { drawPanes } from "./panes.js";
import { go, person, place } from "./place.js";
import { act, fetchState } from "./server.js";
import { drawTryouts } from "./tryouts.js";

const POLL_MS = 200;
const POLL_WHEN_ENDED_MS = 2000;
let state = null;
let asked = 0;
let answered = 0;

function draw() {
  if (state?.me !== person()) return;
  const here = place();
  $("#start").hidden = here.tab !== "start";
  $("#home").hidden = here.tab !== "home";
  drawNavigation(state, here);
  drawTryouts(state);
  drawHint(state, here);
  drawList($("#home .blocks"), state.home?.blocks ?? [], (block) => drawBlock(block, { key: "home" }));
  drawPanes(state, here);
  drawModal(state.modal);
}

async function refresh() {
  const number = ++asked;
  const fresh = await fetchState();
  if (fresh && number > answered) {
    const changed = JSON.stringify(fresh) !== JSON.stringify(state);
    [state, answered] = [fresh, number];
    showBot(state.bot);
    if (changed) draw();
  }
  return fresh;
}

async function poll() {
  const fresh = await refresh();
  const me = fresh?.people.find(({ id }) => id === person());
  if (me?.unread && place().tab === me.dm && !document.hidden) await act("read");
  setTimeout(poll, fresh ? POLL_MS : POLL_WHEN_ENDED_MS);
}

function openHome() {
  if (place().tab === "home") act("home");
}

addEventListener("hashchange", async () => {
  draw();
  openHome();
  await refresh();
  // What was pressed to get here may now be out of sight, and the keyboard's place with it.
  const pressed = document.activeElement;
  if (!pressed.offsetParent || pressed.matches(".replies")) {
    [...document.querySelectorAll("main :is(h1, h2)[tabindex]")].findLast((title) => title.offsetParent)?.focus();
  }
});
addEventListener("acted", refresh);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && place().thread && !$("dialog[open]")) go(`#${place().tab}`);
});
openHome();
poll();
