// Talks to the demo's process.
import { showEnded, showRefusal } from "./notice.js";
import { person } from "./place.js";

const WINDOW = Math.random().toString(36).slice(2);
const address = (path) => `${path}?as=${person()}&window=${WINDOW}`;

// Resolves to the answer, or to null once the visitor has been told why there is none.
async function call(path, options) {
  try {
    const response = await fetch(address(path), options);
    if (response.ok) return await response.json();
    showRefusal(await response.text());
  } catch {
    showEnded();
  }
  return null;
}

export const fetchState = () => call("state");

export async function act(what, fields) {
  const answer = await call("act", { method: "POST", body: JSON.stringify({ do: what, ...fields }) });
  if (answer) dispatchEvent(new Event("acted"));
  return answer;
}
