"use strict";
// Names and captions only ever become text nodes. Cards are built a page at a time, as they scroll near.
const PAGE = 60;
const DOUBTFUL = 0.4;

const byId = (id) => document.getElementById(id);
const list = (value) => (Array.isArray(value) ? value : []);
const score = (value) => (Number.isFinite(parseFloat(value)) ? parseFloat(value) : null);
const percent = (value) => `${Math.round(value * 100)}%`;
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const captionsOf = (row) => [...new Set([row.caption ?? "", ...list(row.variants)])].map(String);

// Python spells a byte that isn't UTF-8 as a lone surrogate; with the u flag, halves of real pairs don't match.
const hex = (surrogate) => (surrogate.charCodeAt(0) & 0xff).toString(16);
const readable = (name) => name.replace(/[\udc80-\udcff]/gu, (byte) => `\\x${hex(byte)}`);
const address = (name) =>
  "./" + name.replace(/([\ud800-\udfff])|[^/]/gu, (letter, byte) => (byte ? `%${hex(byte)}` : encodeURIComponent(letter)));

function groupByFile(rows) {
  const groups = new Map();
  for (const row of rows) {
    const key = row.file_name ?? row.plain;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups.values()].map((rows) => ({
    rows,
    name: String(rows[0].file_name ?? ""),
    confidence: score(rows[0].confidence),
    styleScore: Math.min(...rows.map((row) => (row.style === "plain" ? 1 : (score(row.style_score) ?? 1)))),
  }));
}

const files = groupByFile(JSON.parse(byId("rows").textContent));
const thumbnails = new Map(JSON.parse(byId("thumbnails").textContent));
const orders = {
  doubtful: (a, b) => (a.confidence ?? 1) - (b.confidence ?? 1),
  confident: (a, b) => (b.confidence ?? 0) - (a.confidence ?? 0),
  unstyled: (a, b) => a.styleScore - b.styleScore,
  name: (a, b) => (a.name > b.name) - (a.name < b.name),
};
let matches = [];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

async function copy(paragraph, button) {
  let copied = true;
  try {
    await navigator.clipboard.writeText(paragraph.textContent);
  } catch {
    getSelection().selectAllChildren(paragraph); // a page served over plain HTTP has no clipboard API
    copied = document.execCommand("copy");
  }
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function captionLine(text) {
  const paragraph = element("p", { dir: "auto" }, text);
  const button = element("button", { type: "button", onclick: () => copy(paragraph, button) }, "Copy");
  return element("div", { className: "caption" }, paragraph, button);
}

function styleColumn(row) {
  const match = row.style === "plain" ? null : score(row.style_score);
  const heading = element("h3", {}, String(row.style ?? ""), match !== null && element("small", {}, `style ${percent(match)}`));
  return element("section", {}, heading, ...captionsOf(row).map(captionLine));
}

function card({ rows, name, confidence }) {
  const { kind, keywords } = rows[0];
  const plain = String(rows[0].plain ?? "");
  const picture = thumbnails.has(name)
    ? element("img", { src: `data:image/webp;base64,${thumbnails.get(name)}`, alt: plain })
    : "No preview";
  const facts = [
    confidence !== null && element("span", { className: confidence < DOUBTFUL ? "doubtful" : "" }, `confidence ${percent(confidence)}`),
    kind === "video" && element("span", {}, "video"),
    list(keywords).length > 0 && element("span", {}, keywords.join(", ")),
  ];
  const text = [
    name && element("h2", {}, element("a", { href: address(name), target: "_blank" }, readable(name))),
    element("p", { className: "facts" }, ...facts),
    !rows.some((row) => row.caption === plain) && element("p", { className: "plain" }, plain),
    element("div", { className: "styles" }, ...rows.map(styleColumn)),
  ];
  return element("article", {}, element("div", { className: "picture" }, picture), element("div", {}, ...text));
}

function searchText(file) {
  const words = (row) => [row.plain, ...captionsOf(row), ...list(row.keywords)];
  return (file.text ??= fold([readable(file.name), ...file.rows.flatMap(words)].join("\n")));
}

function showMore() {
  const shown = byId("cards").childElementCount;
  byId("cards").append(...matches.slice(shown, shown + PAGE).map(card));
  byId("more").hidden = shown + PAGE >= matches.length;
}

function refresh() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  matches = files.filter((file) => words.every((word) => searchText(file).includes(word)));
  matches.sort(orders[byId("order").value]);
  const total = `${files.length.toLocaleString("en")} ${files.length === 1 ? "file" : "files"}`;
  byId("count").value = words.length ? `${matches.length.toLocaleString("en")} of ${total}` : total;
  byId("cards").replaceChildren();
  showMore();
  scrollTo(0, 0);
}

byId("search").addEventListener("input", refresh);
byId("order").addEventListener("change", refresh);
byId("more").addEventListener("click", showMore);
new IntersectionObserver((seen) => seen.at(-1).isIntersecting && showMore(), { rootMargin: "800px" }).observe(byId("more"));
refresh();
