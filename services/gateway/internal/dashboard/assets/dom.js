// Builds elements. A string child is always a text node, never markup.

export const byId = (id) => document.getElementById(id);

const present = (child) => child || child === 0;

// el("a.muted", {href}, "text") sets properties, and attributes where a name has a dash.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.includes("-")) element.setAttribute(name, value);
      else element[name] = value;
    }
  }
  element.append(...children.flat().filter(present));
  return element;
}

// fill makes an element's children look like these, and changes only what differs,
// so that a live update takes away neither the focus nor a selection.
export function fill(parent, ...children) {
  const wanted = children.flat().filter(present).map((child) => (child instanceof Node ? child : new Text(child)));
  const old = [...parent.childNodes];
  wanted.forEach((node, i) => {
    if (!old[i]) parent.append(node);
    else if (old[i].isEqualNode(node)) return;
    else if (node.hasChildNodes() && old[i].cloneNode().isEqualNode(node.cloneNode())) fill(old[i], [...node.childNodes]);
    else old[i].replaceWith(node);
  });
  old.slice(wanted.length).forEach((node) => node.remove());
}
