// Who the visitor is, where they are and what they have typed. Each window has its own, and a reload keeps it.
export const CHANNEL = "C0GENERAL";

export const person = () => sessionStorage.getItem("person") ?? "U0MEMBER1";

// The tab is "start", "home" or a conversation's id.
export function place() {
  const [tab, thread] = location.hash.slice(1).split("/");
  return { tab: tab || "start", thread: thread || null };
}

export function go(address, as = person()) {
  sessionStorage.setItem("person", as);
  if (location.hash !== address) history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export const draft = (key) => JSON.parse(sessionStorage.getItem(`draft ${person()} ${key}`));
export const keepDraft = (key, value) => sessionStorage.setItem(`draft ${person()} ${key}`, JSON.stringify(value));
