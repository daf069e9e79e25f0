// The search box: an ARIA combobox whose focus stays in the input.

import { element, fill } from "./dom.js";

export class Combobox {
  #active = -1;
  #texts = [];

  // `onType` asks for suggestions, `onClose` gives them up, and `onChoose` follows a choice.
  constructor(input, popup, list, { onType, onClose, onChoose }) {
    Object.assign(this, { input, popup, list, onType, onClose, onChoose });
    input.addEventListener("input", () => this.#type());
    input.addEventListener("keydown", (event) => this.#press(event));
    input.addEventListener("blur", () => this.close());
    popup.addEventListener("mousedown", (event) => event.preventDefault()); // or the input would lose focus
  }

  show(suggestions) {
    const chosen = this.#texts[this.#active];
    this.#texts = suggestions.map(({ text }) => text);
    fill(this.list, suggestions.map((suggestion, place) => this.#option(suggestion, place)));
    this.#activate(this.#texts.indexOf(chosen));
    this.popup.hidden = false;
    this.popup.ariaBusy = false;
    this.input.ariaExpanded = suggestions.length > 0;
  }

  close() {
    this.onClose();
    this.#activate(-1);
    this.popup.hidden = true;
    this.input.ariaExpanded = false;
  }

  #option({ text, source }, place) {
    const typed = this.input.value.trimStart().toLowerCase();
    const shared = text.startsWith(typed) ? typed.length : 0;
    const option = element(
      "li",
      { id: `suggestion-${place}`, role: "option" },
      element("span", {}, text.slice(0, shared), element("b", {}, text.slice(shared))),
      element("small", {}, source),
    );
    option.addEventListener("click", () => this.#choose(place));
    return option;
  }

  #type() {
    if (!this.input.value.trim()) return this.close();
    this.#activate(-1);
    this.popup.ariaBusy = true;
    this.onType();
  }

  #press(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && this.popup.hidden) {
      this.#type();
    } else if (step) {
      const stops = this.#texts.length + 1; // the input itself is one
      this.#activate(((this.#active + 1 + step + stops) % stops) - 1);
    } else if (event.key === "Enter" && this.#active >= 0) {
      this.#choose(this.#active);
    } else if (event.key === "Escape") {
      this.close();
    } else {
      return;
    }
    event.preventDefault();
  }

  #activate(place) {
    this.#active = place;
    for (const [each, option] of [...this.list.children].entries()) option.ariaSelected = each === place;
    if (place < 0) return this.input.removeAttribute("aria-activedescendant");
    this.input.setAttribute("aria-activedescendant", this.list.children[place].id);
    this.list.children[place].scrollIntoView({ block: "nearest" });
  }

  #choose(place) {
    this.input.value = this.#texts[place];
    this.onChoose();
  }
}
