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
function list(id, pageSize, items, draw) {
  const rows = $(`#${id} .rows`);
  const more = $(`#${id} .more`);
  more.onclick = () => {
    const drawn = rows.childElementCount;
    rows.append(...items.slice(drawn, drawn + pageSize).map(draw));
    more.hidden = rows.childElementCount === items.length;
    const part = more.hidden ? "" : `${number(rows.childElementCount)} of `;
    $(`#${id} .count`).textContent = part + number(items.length);
  };
  rows.replaceChildren();
  more.onclick();
}

function drawCluster(cluster) {
  const title = element("span", "title", element("b", "", cluster.host), badge(cluster.status, cluster.label));
  const lines = cluster.roles.map((role) => `${role.name}: ${role.counts}`);
  if (cluster.wave) lines.push(`wave ${cluster.wave}`);
  const card = element("button", "cluster", title, ...lines.map((line) => element("span", "quiet", line)));
  card.dataset.state = cluster.status;
  card.value = cluster.host;
  card.title = `${cluster.context} ${cluster.server}`.trim();
  card.onclick = () => {
    $("#cluster").value = $("#cluster").value === cluster.host ? "" : cluster.host;
    showAll();
  };
  return card;
}

function drawProblem(problem) {
  const times = problem.occurrences > problem.hosts.length ? `, ${number(problem.occurrences)} times` : "";
  const first = problem.first_seen ? `, first at ${problem.first_seen}` : "";
  return element("li", "", problem.message, element("div", "quiet", `On ${problem.hosts.join(", ")}${times}${first}`));
}

function drawQuota(row) {
  const over = row.over ? " over" : "";
  const [before, after, nominal] = ["before", `after${over}`, "nominal"].map((name) => element("i", name));
  before.style.width = `${row.percent.before}%`;
  after.style.width = `${row.percent.after}%`;
  nominal.style.left = `${row.percent.nominal}%`;
  const names = [row.host, row.cluster_queue, row.flavor, row.resource].map((name) => cell(name));
  const amounts = [cell(row.before, "number"), cell(row.after, `number${over}`), cell(row.nominal, "number")];
  return element("tr", "", ...names, cell(element("div", "bar", before, after, nominal)), ...amounts);
}

function drawObject(object) {
  const outcome = object.planned ? badge("planned", `would be ${object.outcome}`) : badge(object.outcome, object.outcome);
  const cells = [object.host, object.role, object.kind, object.name, outcome, object.reason];
  return element("tr", "", ...cells.map((content) => cell(content)));
}

// Failures first, then changes, then what was left as it is.
const RANKS = new Map([["failed", 0], ["skipped", 2], ["unchanged", 3]]);

function objectsOf({ host, roles }) {
  return roles.flatMap((role) =>
    role.objects.map(([kind, namespace, ownName, outcome, reason]) => {
      const name = `${namespace}/${ownName}`;
      const text = [host, role.name, kind, name, outcome, reason].join(" ").toLowerCase();
      const planned = role.dry_run && !RANKS.has(outcome);
      return { host, role: role.name, kind, name, outcome, reason, text, planned, rank: RANKS.get(outcome) ?? 1 };
    }),
  );
}

const moved = (row) => row.before !== row.after;
const objects = data.clusters.flatMap(objectsOf).sort((a, b) => a.rank - b.rank);
const quota = data.clusters
  .flatMap((cluster) => cluster.quota.map((row) => ({ ...row, host: cluster.host })))
  .sort((a, b) => b.over - a.over || moved(b) - moved(a));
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
  const sections = [
    ["errors", 10, data.errors.filter(here), drawProblem],
    ["quota", 12, quota.filter((row) => chosen("cluster", row.host)), drawQuota],
    ["warnings", 3, data.warnings.filter(here), drawProblem],
  ];
  for (const [id, pageSize, items, draw] of sections) {
    $(`#${id}`).hidden = items.length === 0;
    list(id, pageSize, items, draw);
  }
  showObjects();
}

function offer(id, values) {
  $(`#${id}`).append(...[...new Set(values)].sort().map((value) => new Option(value, value)));
}

document.title = $("#headline").textContent = data.headline;
$("#headline").classList.toggle("failed", data.failed);
$("#time").textContent = data.time;
for (const status of new Set(data.clusters.map((cluster) => cluster.status))) {
  const clusters = data.clusters.filter((cluster) => cluster.status === status);
  $("#statuses").append(badge(status, `${clusters.length} ${clusters[0].label}`));
}
$("#clusters .rows").append(...data.clusters.map(drawCluster));
offer("cluster", data.clusters.map((cluster) => cluster.host));
offer("kind", objects.map((object) => object.kind));
offer("outcome", objects.map((object) => object.outcome));
$("#cluster").onchange = showAll;
$("#search").oninput = $("#kind").onchange = $("#outcome").onchange = showObjects;
showAll();
