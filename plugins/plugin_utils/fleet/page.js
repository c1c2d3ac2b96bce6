"use strict";

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const number = (value) => value.toLocaleString("en");

// Strings among the children become text nodes, never markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function badge(state, text) {
  const node = element("span", "badge", text);
  node.dataset.state = state;
  return node;
}

const cell = (content, className = "") => element("td", className, content);

// Draws a page of items at a time, so that the number of objects does not slow the browser.
function list(id, pageSize, items, draw, first = pageSize) {
  const rows = $(`#${id} .rows`);
  const more = $(`#${id} .more`);
  const add = (count) => {
    const drawn = rows.childElementCount;
    rows.append(...items.slice(drawn, drawn + count).map(draw));
    // A narrow page has no table heads, so each figure carries that of its column.
    const heads = document.querySelectorAll(`#${id} th`);
    for (const figure of rows.querySelectorAll(".number")) {
      figure.dataset.label = heads[figure.cellIndex].textContent.trim().toLowerCase();
    }
    more.hidden = rows.childElementCount === items.length;
    const part = more.hidden ? "" : `${number(rows.childElementCount)} of `;
    $(`#${id} .count`).textContent = part + number(items.length);
  };
  more.onclick = () => add(pageSize);
  rows.replaceChildren();
  add(first);
}

function drawCluster(cluster) {
  const title = element("span", "title", element("b", "", cluster.host), badge(cluster.status, cluster.label));
  const lines = cluster.roles.map((role) => `${role.name}: ${role.counts}`);
  if (cluster.wave) lines.push(`wave ${cluster.wave}`);
  const card = element("button", "cluster", title, ...lines.map((line) => element("span", "quiet", line)));
  card.dataset.state = cluster.status;
  card.value = cluster.host;
  card.setAttribute("aria-pressed", card.value === $("#cluster").value);
  card.title = `${cluster.context} ${cluster.server}`.trim();
  card.onclick = () => {
    $("#cluster").value = $("#cluster").value === cluster.host ? "" : cluster.host;
    // The sections above it change their height.
    const top = card.getBoundingClientRect().top;
    showAll();
    scrollBy(0, card.getBoundingClientRect().top - top);
  };
  return card;
}

function someOf(names, total) {
  const shown = names.slice(0, 3);
  return shown.join(", ") + (total > shown.length ? ` and ${number(total - shown.length)} more` : "");
}

function drawProblem({ message, hosts, objects, occurrences, holding }) {
  const where = `${objects.length ? `${someOf(objects, occurrences)}, on` : "On"} ${someOf(hosts, hosts.length)}`;
  const item = element("li", "", message, element("div", "quiet", holding ? `${where}, with ${holding}` : where));
  item.title = hosts.join(", ");
  return item;
}

function drawQuota(row) {
  const over = row.over ? " over" : "";
  const [before, after, nominal] = ["before", `after${over}`, "nominal"].map((name) => element("i", name));
  before.style.width = `${row.percent.before}%`;
  after.style.width = `${row.percent.after}%`;
  nominal.style.left = `${row.percent.nominal}%`;
  const names = [row.host, row.cluster_queue, row.flavor, row.resource].map((name) => cell(name));
  const used = row.borrows ? `${row.after} (borrows)` : row.after;
  const amounts = [cell(row.before, "number"), cell(used, `number${over}`), cell(row.nominal, "number")];
  return element("tr", "", ...names, cell(element("div", "bar", before, after, nominal)), ...amounts);
}

function drawCoverage(row) {
  const share = cell(badge(row.percent_after === 100 ? "changed" : "planned", row.percent));
  const amounts = [row.allocatable, row.queued, row.outside].map((amount) => cell(amount, "number"));
  return element("tr", "", cell(row.host), cell(row.resource), share, ...amounts);
}

function drawEdit(row) {
  const names = [row.host, `${row.kind} ${row.name}`, row.flavor, row.resource, row.field].map((name) => cell(name));
  return element("tr", "", ...names, cell(row.before, "number"), cell(row.after, "number"));
}

function drawGitLine({ object, path, line, hosts }) {
  return element("tr", "", cell(object), cell(path), cell(element("code", "", line)), cell(someOf(hosts, hosts.length)));
}

function drawVerdict([title, verdict, hosts]) {
  return element("tr", "", cell(title), cell(badge(verdict, verdict)), cell(hosts.join(", ")));
}

function drawObject(object) {
  const outcome = object.planned ? badge("planned", `would be ${object.outcome}`) : badge(object.outcome, object.outcome);
  const cells = [object.host, object.role, object.kind, object.name, outcome, object.reason];
  return element("tr", "", ...cells.map((content) => cell(content)));
}

// Failures first, then changes, then what was left as it is.
const RANKS = new Map([["failed", 0], ["skipped", 2], ["outside", 2], ["unchanged", 3], ["queued", 3]]);
for (const verdict of ["never", "stuck"]) RANKS.set(verdict, 0);
for (const verdict of ["unknown", "waits", "unqueued", "preempts", "starts"]) RANKS.set(verdict, 2);

function objectsOf({ host, roles }) {
  return roles.flatMap((role) =>
    role.objects.map(([kind, namespace, ownName, outcome, reason]) => {
      const name = namespace ? `${namespace}/${ownName}` : ownName;
      const text = [host, role.name, kind, name, outcome, reason].join(" ").toLowerCase();
      const planned = role.dry_run && !RANKS.has(outcome);
      return { host, role: role.name, kind, name, outcome, reason, text, planned, rank: RANKS.get(outcome) ?? 1 };
    }),
  );
}

const objects = data.clusters.flatMap(objectsOf).sort((a, b) => a.rank - b.rank);
const chosen = (id, value) => ["", value].includes($(`#${id}`).value);

function showObjects() {
  const words = $("#search").value.toLowerCase().split(/\s+/);
  const [host, kind, outcome] = ["#cluster", "#kind", "#outcome"].map((id) => $(id).value);
  const matches = (object) =>
    (!host || object.host === host) &&
    (!kind || object.kind === kind) &&
    (!outcome || object.outcome === outcome) &&
    words.every((word) => object.text.includes(word));
  list("objects", 100, objects.filter(matches), drawObject);
}

function showAll() {
  for (const card of document.querySelectorAll(".cluster")) {
    card.setAttribute("aria-pressed", card.value === $("#cluster").value);
  }
  const here = (problem) => problem.hosts.some((host) => chosen("cluster", host));
  const quota = data.quota.filter((row) => chosen("cluster", row.host));
  const sections = [
    ["errors", data.errors.filter(here), drawProblem, 5],
    ["warnings", data.warnings.filter(here), drawProblem, 3],
    ["coverage", data.coverage.filter((row) => chosen("cluster", row.host)), drawCoverage, 5],
    ["outside", data.outside.filter(here), drawProblem, 3],
    ["stops", data.stops.filter(here), drawProblem, 5],
    ["not_routed", data.not_routed.filter(here), drawProblem, 3],
    ["edits", data.edits.filter((row) => chosen("cluster", row.host)), drawEdit, 6],
    ["git", data.git.filter(here), drawGitLine, 5],
    ["verdicts", data.verdicts.filter(([, , hosts]) => here({ hosts })), drawVerdict, 10],
    ["waiting", data.waiting.filter(here), drawProblem, 5],
    ["quota", quota, drawQuota, Math.min(6, quota.filter((row) => !row.folded).length)],
    ["skipped", data.skipped.filter(here), drawProblem, 3],
  ];
  for (const [id, items, draw, first] of sections) {
    $(`#${id}`).hidden = items.length === 0;
    list(id, 50, items, draw, first);
  }
  showObjects();
}

function offer(id, values) {
  $(`#${id}`).append(...[...new Set(values)].sort().map((value) => new Option(value, value)));
}

for (const section of document.querySelectorAll("section")) section.append(element("button", "more", "Show more"));
document.title = $("#headline").textContent = data.headline;
$("#headline").classList.toggle("failed", data.failed);
$("#time").textContent = data.time;
for (const status of new Set(data.clusters.map((cluster) => cluster.status))) {
  const clusters = data.clusters.filter((cluster) => cluster.status === status);
  $("#statuses").append(badge(status, `${clusters.length} ${clusters[0].label}`));
}
for (const [label, text] of Object.entries(data.gist)) {
  const tone = label === "At risk" && text !== "nothing" ? "some" : "";
  $("#gist").append(element("div", "", element("dt", "", label), element("dd", tone, text)));
}
list("clusters", 200, data.clusters, drawCluster, 12);
offer("cluster", data.clusters.map((cluster) => cluster.host));
offer("kind", objects.map((object) => object.kind));
offer("outcome", objects.map((object) => object.outcome));
$("#cluster").onchange = showAll;
$("#search").oninput = $("#kind").onchange = $("#outcome").onchange = showObjects;
showAll();
