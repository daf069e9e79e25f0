// Connects the page to the API. The query lives in the address's fragment, so Back and links work.

import { Latest, call, stream } from "./api.js";
import { Combobox } from "./combobox.js";
import { byId, degradedText, element, fill, notify } from "./dom.js";
import { showReasons } from "./reasons.js";
import { showPreview, showResults } from "./results.js";

const SUGGESTIONS = 7;
const PREVIEW_HITS = 6;
const BASELINE_DEPTH = 100;

const input = byId("query");
const tenant = byId("tenant");
const previews = new Latest();
const searches = new Latest();
const combobox = new Combobox(input, byId("popup"), byId("suggestions"), {
  onType: () => previews.run(preview, showPreviewError),
  onClose: () => previews.abort(),
  onChoose: submit,
});
let info;

async function loadInfo(signal) {
  info = await call("Info", {}, signal);
  const facts = { index: info.index ?? "none", bundle: info.bundleId.slice(0, 12), models: info.host };
  fill(byId("bundle"), Object.entries(facts).map(([name, value]) => element("span", {}, `${name} `, element("b", {}, value))));
}

async function preview(signal) {
  if (!info) await loadInfo(signal);
  const request = { prefix: input.value, tenant: tenant.value, limit: SUGGESTIONS, hitCount: info.index ? PREVIEW_HITS : 0 };
  for await (const reply of stream("Preview", request, signal)) {
    signal.throwIfAborted();
    if (reply.error) throw new Error(reply.error);
    combobox.show(reply.suggestions ?? []);
    showPreview(byId("preview"), reply, info);
    notify(byId("preview-notice"), degradedText(reply.leftOut ?? []));
  }
}

function showPreviewError(error) {
  combobox.show([]);
  fill(byId("preview"));
  notify(byId("preview-notice"), explained(error));
}

async function search(query, signal) {
  byId("answer").ariaBusy = true;
  const asked = { query, tenant: tenant.value };
  const request = { ...asked, noRecord: true }; // trials must not become training data
  const expanded = await call("Search", { ...request, explain: true }, signal); // alone, for true timings
  const [plain, baseline, classification] = await Promise.all([
    call("Search", { ...request, mode: "MODE_OFF" }, signal),
    call("Search", { ...request, mode: "MODE_OFF", pageSize: BASELINE_DEPTH, idsOnly: true }, signal),
    call("Classify", asked, signal).catch((error) => ({ error })),
  ]);
  if (info?.bundleId !== expanded.bundleId) await loadInfo(signal);
  signal.throwIfAborted();
  showResults(byId("plain"), "Plain search", query, plain, info);
  showResults(byId("expanded"), "With altquery", query, expanded, info, baseline);
  showReasons(expanded, classification);
  const degraded = degradedText([expanded, plain].flatMap(({ leftOut = [] }) => leftOut));
  notify(byId("degraded"), degraded);
  byId("copy").textContent = "Copy";
  byId("status").textContent = `${query}: ${plain.total ?? 0} found by plain search, ${expanded.total ?? 0} with altquery. ${degraded}`;
  showOnly("answer");
}

function showError(error) {
  byId("error").textContent = explained(error);
  showOnly("error");
}

// A bundle that keeps tenants apart says so when it is first asked.
function explained({ message }) {
  if (!message.includes("Set `tenant`")) return message;
  byId("tenant-box").hidden = false;
  return "This bundle keeps tenants apart. Fill in the tenant.";
}

function showOnly(shown) {
  byId("answer").ariaBusy = false;
  for (const id of ["welcome", "answer", "error"]) byId(id).hidden = id !== shown;
}

function submit() {
  const fragment = `#${new URLSearchParams({ q: input.value, ...(tenant.value && { tenant: tenant.value }) })}`;
  if (fragment !== location.hash) history.pushState(null, "", fragment);
  followAddress();
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  input.value = wanted.get("q") ?? "";
  tenant.value = wanted.get("tenant") ?? "";
  if (tenant.value) byId("tenant-box").hidden = false;
  const query = input.value.trim();
  combobox.close();
  for (const example of byId("examples").children) example.ariaCurrent = example.value === query;
  if (!query) showOnly("welcome");
  searches.run((signal) => (query ? search(query, signal) : loadInfo(signal)), showError);
}

async function copyQuery() {
  try {
    await navigator.clipboard.writeText(byId("query-json").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // Browsers lend the clipboard only to HTTPS and loopback.
    getSelection().selectAllChildren(byId("query-json"));
    byId("copy").textContent = "Selected: copy it by hand";
  }
}

async function offerExamples() {
  const examples = await (await fetch("examples.json")).json();
  const buttons = examples.map(({ query, shows }) => {
    const button = element("button", { type: "button", value: query, title: shows }, query);
    button.ariaCurrent = query === input.value;
    button.addEventListener("click", () => {
      input.value = query;
      submit();
    });
    return button;
  });
  fill(byId("examples"), buttons);
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
tenant.addEventListener("input", () => {
  searches.abort();
  showOnly("welcome"); // what was shown belongs to another tenant
});
byId("copy").addEventListener("click", copyQuery);
addEventListener("popstate", followAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  input.focus();
  input.select();
});

followAddress();
offerExamples();
