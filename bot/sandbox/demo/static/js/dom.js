// Making elements, and redrawing only those that changed.
export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// An unchanged item keeps its node, and with it the focus, the selection and any open menu.
export function drawList(parent, items, draw) {
  const spare = [...parent.children];
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const nodes = items.map((item) => {
    const source = JSON.stringify(item);
    const index = spare.findIndex((node) => node.source === source);
    return index < 0 ? Object.assign(draw(item), { source }) : spare.splice(index, 1)[0];
  });
  for (const node of spare) node.remove();
  nodes.forEach((node, index) => parent.children[index] === node || parent.insertBefore(node, parent.children[index] ?? null));
  if (focused && !focused.isConnected) {
    // Never to another button, where a second Enter would decide something else.
    const twin = focused.id && document.getElementById(focused.id);
    (twin || parent.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
}
