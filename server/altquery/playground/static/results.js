// Lists of hits. The JSON leaves out whatever is empty or zero, hence the defaults.

import { counted, element, fill, note } from "./dom.js";

const COUNTED_UP_TO = 10_000;
const SNIPPET_LENGTH = 300;

export function showPreview(parent, { suggestions = [], hits = [], final }, info) {
  const heading = suggestions.length ? `Top hits for “${suggestions[0].text}”` : "Top hits";
  fill(
    parent,
    hits.length > 0 && element("h2", {}, heading),
    element("ol", {}, hits.map((hit) => element("li", {}, describe(hit, info).title))),
    final && !hits.length && note(suggestions.length ? "No hits." : "No suggestions. Enter searches for what you typed."),
  );
}

// With `baseline`, a deep page of the plain results, each hit says how far it moved.
export function showResults(parent, heading, query, { hits = [], total = 0 }, info, baseline) {
  const matches = counted(Number(total), "match", "matches");
  const size = Number(total) < COUNTED_UP_TO ? matches : `at least ${matches}`;
  const rows = hits.map((hit, rank) => {
    const { title, snippet } = describe(hit, info);
    return element(
      "li",
      {},
      element("div", {}, element("h3", { title: `id ${hit.id}, score ${(hit.score ?? 0).toFixed(2)}` }, title), note(snippet)),
      baseline && movement(hit, rank, baseline),
    );
  });
  fill(
    parent,
    element("h2", {}, heading, element("small", {}, `${size} for “${query}”`)),
    rows.length ? element("ol", { class: "hits" }, rows) : element("p", { class: "nothing" }, "Nothing found"),
  );
}

function movement(hit, rank, { hits = [], total = 0 }) {
  const badge = (kind, text, meaning) =>
    element("span", { class: `move ${kind}`, role: "img", "aria-label": meaning, title: meaning }, text);
  const before = hits.findIndex(({ id }) => id === hit.id);
  if (before < 0 && Number(total) <= hits.length) return badge("new", "new", "Plain search does not find it");
  if (before < 0) return badge("up", `↑ ${hits.length - rank}+`, `Not in plain search's first ${hits.length}`);
  if (before === rank) return badge("same", "=", "Same place as in plain search");
  const [kind, arrow] = before > rank ? ["up", "↑"] : ["down", "↓"];
  const places = Math.abs(before - rank);
  return badge(kind, `${arrow} ${places}`, `Moved ${kind} ${places} from place ${before + 1}`);
}

function describe({ id, source = {} }, { titleField = "", fields = [] }) {
  const texts = [titleField, ...fields].map((field) => valuesAt(source, field).join(", ").slice(0, SNIPPET_LENGTH));
  const [title = id, snippet = ""] = new Set(texts.filter(Boolean));
  return { title, snippet };
}

// Through objects, lists and keys with dots in them. A multi-field, such as title.english, is its parent.
function valuesAt(source, path) {
  if (Array.isArray(source)) return source.flatMap((item) => valuesAt(item, path));
  if (source === null) return [];
  if (typeof source !== "object") return [source];
  return Object.entries(source)
    .filter(([key]) => path === key || path.startsWith(`${key}.`))
    .flatMap(([key, inner]) => valuesAt(inner, path.slice(key.length + 1)));
}
