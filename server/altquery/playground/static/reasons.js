// Why the results are what they are.

import { byId, counted, element, fill, note } from "./dom.js";

export function showReasons({ explanation = {} }, classification) {
  fill(byId("alternatives"), alternatives(explanation));
  fill(byId("refusals"), refusals(explanation));
  fill(byId("intent"), intent(classification, explanation.intent));
  fill(byId("timings"), timings(explanation));
  fill(byId("query-json"), JSON.stringify({ query: JSON.parse(explanation.queryJson) }, null, 2));
}

function alternatives({ alternatives = [], boosts = [], boostSources = [] }) {
  const heaviest = Math.max(1, ...alternatives.map(({ weight = 0 }) => weight));
  const groups = [...Map.groupBy(alternatives, ({ source }) => source)].flatMap(([source, members]) => [
    element("h3", {}, source),
    rows(members.map(({ text, weight = 0 }) => measure(text, weight / heaviest, weight.toFixed(2)))),
  ]);
  const lifted = counted(boosts.flatMap(({ ids }) => ids).length, "document", "documents");
  return [
    ...(groups.length ? groups : [note("None ran.")]),
    boosts.length > 0 && note(`${lifted} lifted by ${boostSources.join(", ")}.`),
  ];
}

function refusals({ refusals = [] }) {
  if (!refusals.length) return note("Nothing was refused.");
  return [...Map.groupBy(refusals, ({ reason }) => reason)].flatMap(([reason, members]) => [
    element("h3", {}, reason),
    rows(
      members.map(({ text, source }) =>
        element("li", {}, element(text ? "span" : "i", {}, text || "text withheld"), element("small", {}, source)),
      ),
    ),
  ]);
}

function intent({ intents = [], broder, broderConfidence, error }, applied) {
  if (error) return note(error.message);
  const likelihood = (label, confidence = 0) => measure(label, confidence, `${Math.round(100 * confidence)}%`);
  const categories = intents.slice(0, 3).map(({ label, confidence }) => likelihood(label, confidence));
  return [
    element("h3", {}, applied ? `category: ${applied} was applied` : "category"),
    categories.length ? rows(categories) : note("None is likely enough."),
    broder && element("h3", {}, "type of need"),
    broder && rows([likelihood(broder.replace("BRODER_", "").toLowerCase(), broderConfidence)]),
  ];
}

function timings({ timingsMs = {} }) {
  const stages = Object.entries(timingsMs).sort(([, one], [, other]) => other - one);
  const total = stages.reduce((sum, [, time]) => sum + time, 0);
  return rows(stages.map(([stage, time]) => measure(stage, time / total, `${time.toFixed(1)} ms`)));
}

const rows = (items) => element("ul", { class: "rows" }, items);

function measure(label, share, figure) {
  const bar = element("span", { class: "bar" });
  bar.style.setProperty("--share", `${100 * share}%`);
  return element("li", {}, element("span", {}, label), bar, element("span", { class: "figure" }, figure));
}
