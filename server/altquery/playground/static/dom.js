// Builds elements. A string always becomes text, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, ...children);
}

// Children may be lists. Those that are false or empty are left out.
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

export function notify(notice, text) {
  notice.textContent = text;
  notice.hidden = !text;
}

export const note = (text) => element("p", { class: "note" }, text);

export const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const degradedText = (leftOut) =>
  leftOut.length ? `Degraded: this answer was made without ${[...new Set(leftOut)].join(", ")}.` : "";
