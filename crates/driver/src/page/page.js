// Fills the page from its data. Whatever came from the input goes in as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const units = new Map(data.registers.map(([name, first, count]) => [`$${name}`, [first, first + count]]));
const view = { function: 0, stage: undefined, register: undefined };

function html(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function button(onclick, ...children) {
  return Object.assign(html("button", "", ...children), { onclick });
}

const millis = (seconds) => `${(1000 * seconds).toFixed(seconds < 0.1 ? 2 : 0)} ms`;

// Each row is a name, its seconds, and what a click on it shows, if anything.
function drawChart(chart, rows) {
  const longest = Math.max(1e-9, ...rows.map((row) => row.seconds));
  for (const { name, seconds, shows, title = name } of rows) {
    const bar = html("div", "bar");
    bar.style.width = `${(100 * seconds) / longest}%`;
    const label = shows ? button(() => show(shows), name) : html("span", "", name);
    chart.append(Object.assign(html("div", "", label, bar, html("span", "", millis(seconds))), { title }));
  }
}

// The blocks of `after`, each with rows that say what became of the instructions of `before`. An instruction keeps
// its number for life, so none has to be matched by its text.
function compare(before, after) {
  const index = (blocks) =>
    new Map(blocks.flatMap((block) => block.insts.map(([id, text], position) => [id, { text, block, position }])));
  const [old, now] = [index(before), index(after)];
  const blocks = new Map(after.map((block) => [block.id, { ...block, rows: [] }]));
  // What was removed goes after the last instruction above it that is still in the block.
  const removed = new Map();
  for (const block of before) {
    if (!blocks.has(block.id)) blocks.set(block.id, { ...block, rows: [], insts: [], isRemoved: true });
    let rows = blocks.get(block.id).rows;
    for (const [id, text] of block.insts) {
      if (!now.has(id)) rows.push({ id, text, change: "removed" });
      else if (now.get(id).block.id === block.id) removed.set(id, (rows = []));
    }
  }
  for (const block of blocks.values()) {
    let reached = 0;
    for (const [id, text] of block.insts) {
      const was = old.get(id);
      if (!was) block.rows.push({ id, text, change: "added" });
      else if (was.block.id !== block.id) block.rows.push({ id, text, change: "moved", was: `in bb.${was.block.id}` });
      else if (was.position < reached) block.rows.push({ id, text, change: "moved", was: "further up" });
      else if (was.text !== text) block.rows.push({ id, text, change: "changed", was: was.text });
      else block.rows.push({ id, text, change: "" });
      if (was?.block.id === block.id) reached = Math.max(reached, was.position);
      removed.get(id)?.forEach((row) => block.rows.push(row));
    }
  }
  return [...blocks.values()];
}

// Each stage of a function gets its listing, compared with that of the stage before.
function prepare({ stages }) {
  let before;
  for (const stage of stages) {
    stage.isIdle = !stage.blocks;
    stage.blocks ??= before;
    stage.listing ??= compare(before ?? stage.blocks, stage.blocks);
    before = stage.blocks;
  }
}

// Quoted names come first, so that nothing in one is taken for a register.
const TOKEN = /("[^"]*"|\$\w+|%\d+|(?:renamable|killed) | ::.*)/;

function tokens(text) {
  return text.split(TOKEN).map((token, index) => {
    if (index % 2 === 0 || token[0] === '"' || token === "$noreg") return token;
    return html("span", /^[$%]/.test(token) ? "register" : "detail", token);
  });
}

function drawCode({ listing, remarks }) {
  const lines = new Map();
  const code = byId("code");
  code.replaceChildren();
  for (const block of listing) {
    const succs = block.succs.length ? [`to ${block.succs.map(([id]) => `bb.${id}`).join(", ")}`] : [];
    const facts = block.isRemoved ? ["removed"] : [runs(block.frequency), ...frameRole(block), ...succs];
    const header = html("div", "block", `bb.${block.id}`, ...facts.map((fact) => html("span", "quiet", fact)));
    header.id = `bb.${block.id}`;
    code.append(header);
    for (const { id, text, change, was } of block.rows) {
      lines.set(id, html("div", change, ...tokens(text), was ? html("span", "was", ...tokens(was)) : ""));
      code.append(lines.get(id));
    }
  }
  for (const { missed, block, inst, text } of remarks) {
    const line = lines.get(inst) ?? byId(`bb.${block}`) ?? code.firstChild;
    line.append(html("div", missed ? "remark missed" : "remark", text));
  }
  const first = code.querySelector(".added, .removed, .changed, .moved, .remark");
  code.scrollTop = first ? first.offsetTop - 80 : 0;
}

// Marks a register and all that overlap it.
function highlight(name) {
  view.register = name;
  const overlaps = (a, b) => a && b && a[0] < b[1] && b[0] < a[1];
  for (const node of document.querySelectorAll(".register")) {
    const isLit = node.textContent === name || overlaps(units.get(node.textContent), units.get(name));
    node.classList.toggle("lit", Boolean(isLit));
  }
}

function tally({ listing, remarks }) {
  const changes = listing.flatMap((block) => block.rows).filter((row) => row.change).length;
  return [changes && `±${changes}`, remarks.length && `✎${remarks.length}`].filter(Boolean).join(" ");
}

function show(change) {
  const shown = data.functions[Object.assign(view, change).function];
  const stage = shown.stages.find((it) => it.name === view.stage) ?? shown.stages.at(-1);
  byId("function").selectedIndex = view.function;
  byId("explorer").hidden = !stage;
  if (!stage) return;
  const drawStage = (it) => {
    const node = button(() => show({ stage: it.name }), it.name, html("small", "", tally(it)));
    node.title = "± changed instructions, ✎ remarks";
    node.classList.toggle("quiet", it.isIdle);
    node.setAttribute("aria-current", it === stage);
    return node;
  };
  const hadFocus = byId("stages").contains(document.activeElement);
  byId("stages").replaceChildren(...shown.stages.map(drawStage));
  if (hadFocus) byId("stages").children[shown.stages.indexOf(stage)].focus();
  drawCode(stage);
  highlight(view.register);
  drawGraph(byId("graph"), stage.blocks, (id) => byId(`bb.${id}`).scrollIntoView({ block: "center" }));
  history.replaceState(null, "", `#${new URLSearchParams({ function: shown.name, pass: stage.name })}`);
}

function start() {
  const { times, functions } = data;
  const indexOf = (name) => functions.findIndex((it) => it.name === name);
  const isPass = (name) => functions.some(({ stages }) => stages.some((stage) => stage.name === name));
  // The time of making this page says nothing about the compiler.
  const stages = times.stages.filter(({ name }) => name !== "explain");
  const total = millis(stages.reduce((sum, { seconds }) => sum + seconds, 0));
  byId("summary").textContent = `${data.function_count} function(s) in ${total}, summed over ${times.threads} thread(s)`;
  drawChart(
    byId("pipeline"),
    stages.map(({ name, seconds, counts }) => {
      const title = [name, ...Object.entries(counts).map(([what, count]) => `${count} ${what}`)].join("\n");
      return { name, seconds, title, shows: isPass(name) && { stage: name } };
    }),
  );
  drawChart(
    byId("slowest"),
    data.slowest.map(([name, seconds]) => ({ name, seconds, shows: indexOf(name) >= 0 && { function: indexOf(name) } })),
  );

  byId("choice").textContent = functions.length ? data.choice : "No function is shown: the input has none of those asked for.";
  byId("explorer").hidden = byId("function").hidden = !functions.length;
  if (!functions.length) return;
  functions.forEach(prepare);
  functions.forEach(({ name }) => byId("function").append(html("option", "", name)));
  byId("function").onchange = ({ target }) => show({ function: target.selectedIndex });
  byId("details").onchange = ({ target }) => byId("code").classList.toggle("detailed", target.checked);
  byId("code").onclick = ({ target }) => {
    if (target.matches(".register")) highlight(target.textContent === view.register ? undefined : target.textContent);
  };
  const asked = new URLSearchParams(location.hash.slice(1));
  show({ function: Math.max(0, indexOf(asked.get("function"))), stage: asked.get("pass") ?? "regalloc" });
}

start();
