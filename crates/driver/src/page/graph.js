// Draws a control-flow graph as a column of blocks in layout order. An edge to the next block goes straight down, any
// other forward edge round the right, and a backward edge round the left, so that no edge crosses a block.
"use strict";

const NODE = { width: 176, height: 22, pitch: 36 };
const LANE = 9;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

function runs(frequency) {
  return frequency < 1e-4 ? "≈0×" : `${Number(frequency.toPrecision(frequency < 10 ? 2 : 3))}×`;
}

function frameRole(block) {
  return [block.prologue && "prologue", block.epilogue && "epilogue"].filter(Boolean);
}

// Gives each edge the innermost lane that is free over its rows, short edges first. Edges to one block may share a
// lane. Returns how many lanes there are.
function assignLanes(edges) {
  const lanes = [];
  for (const edge of edges.sort((a, b) => a.last - a.first - (b.last - b.first))) {
    const isApart = (other) => other.to === edge.to || other.last < edge.first || edge.last < other.first;
    edge.lane = lanes.findIndex((lane) => lane.every(isApart));
    if (edge.lane < 0) edge.lane = lanes.push([]) - 1;
    lanes[edge.lane].push(edge);
  }
  return lanes.length;
}

function drawGraph(picture, blocks, onPick) {
  const rows = new Map(blocks.map((block, row) => [block.id, row]));
  const hottest = blocks.reduce((most, block) => Math.max(most, block.frequency), 1);
  const heat = (frequency) => Math.log1p(frequency) / Math.log1p(hottest);
  const edges = blocks.flatMap((block, from) =>
    block.succs.map(([target, share]) => {
      const to = rows.get(target);
      const title = `bb.${block.id} to bb.${target}: ${Math.round(100 * share)}%`;
      return { from, to, title, first: Math.min(from, to), last: Math.max(from, to), runs: share * block.frequency };
    }),
  );
  const left = LANE * (2 + assignLanes(edges.filter((edge) => edge.to <= edge.from)));
  const right = LANE * (2 + assignLanes(edges.filter((edge) => edge.to > edge.from + 1)));
  const top = (row) => 10 + row * NODE.pitch;

  const path = (edge) => {
    if (edge.to === edge.from + 1) return `M${left + NODE.width / 2} ${top(edge.from) + NODE.height}V${top(edge.to)}`;
    const [side, way] = edge.to > edge.from ? [left + NODE.width, 1] : [left, -1];
    return `M${side} ${top(edge.from) + 16}h${way * LANE * (edge.lane + 1.5)}V${top(edge.to) + 6}H${side}`;
  };
  const drawEdge = (edge) => {
    const attributes = { d: path(edge), "stroke-width": 0.6 + 2 * heat(edge.runs), "marker-end": "url(#tip)" };
    return svg("path", { ...attributes, class: edge.to > edge.from ? "edge" : "edge back" }, svg("title", {}, edge.title));
  };
  const drawBlock = (block, row) => {
    const role = frameRole(block);
    const node = svg(
      "g",
      { transform: `translate(${left} ${top(row)})`, class: role.join(" ") },
      svg("rect", { width: NODE.width, height: NODE.height, rx: 4, "fill-opacity": 0.5 * heat(block.frequency) }),
      svg("text", { x: 6, y: 15 }, `bb.${block.id}`),
      svg("text", { x: 58, y: 15, class: "frame" }, role.length > 1 ? "pro+epi" : role.join("")),
      svg("text", { x: NODE.width - 6, y: 15, "text-anchor": "end" }, runs(block.frequency)),
    );
    node.addEventListener("click", () => onPick(block.id));
    return node;
  };

  const tip = { id: "tip", markerUnits: "userSpaceOnUse", markerWidth: 7, markerHeight: 8, refX: 6, refY: 4, orient: "auto" };
  picture.replaceChildren(svg("marker", tip, svg("path", { d: "M0 0L7 4L0 8z", class: "tip" })));
  edges.forEach((edge) => picture.append(drawEdge(edge)));
  blocks.forEach((block, row) => picture.append(drawBlock(block, row)));
  picture.setAttribute("width", left + NODE.width + right);
  picture.setAttribute("height", top(blocks.length));
  picture.parentNode.scrollLeft = left - (picture.parentNode.clientWidth - NODE.width) / 2;
}
