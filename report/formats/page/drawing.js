// The picture of the graph, and the details of the value that is picked. Only what is unfolded is drawn.
const CHARACTER = 7.3, SMALL_CHARACTER = 6.7, LONGEST_NAME = 26, LONGEST_SHAPE = 44, FEW_PORTS = 6, LEAST_SCALE = 0.75;
const view = { items: [], boxes: [], labels: [], scale: 1, picked: null, matches: new Set() };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const headOf = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const tailOf = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);

// The parameter of a body is drawn as the value that it stands for.
function foldGraph() {
  const returned = new Set(outputs.map((output) => output.row)), showsAll = byId("arithmetic").checked;
  // An op that changes nothing, such as a cast to the same type, has no readers: they read its operand.
  const read = new Set(rows.flatMap((row) => row.operands));
  const isIdle = (row) => !read.has(row) && row.shape && row.operands.some((operand) => typeText(operand) === typeText(row));
  const matters = (row) => row.op !== "parameter" && ((row.needsData && !isIdle(row)) || returned.has(row) || row.constraints.length > 0);
  for (const row of rows.filter((row) => row.results)) {
    const operands = new Set(row.results.flatMap((result) => result.operands));
    row.sources = [...operands].flatMap((operand) => (operand.first.isShown ? operand : operand.op === "parameter" ? operand.sources : []));
    row.isShown = showsAll || row.results.some(matters);
  }
  view.items = foldBodies(rows.filter((row) => row.isShown && row.kind !== "input"), undefined);
}

function newBox(kind, title, subtitle, members) {
  const width = Math.max(title.length * CHARACTER, subtitle.length * SMALL_CHARACTER) + 18;
  return { kind, title, subtitle, rows: members, width, inputs: [] };
}

// Many ports of one type whose names differ only in their numbers, as the caches of a decoder's layers do, share a
// box for each box that reads or gives them. Gives a map from that box, or from undefined for the other ports.
function portBoxes(ports, role, neighbourOf) {
  const patternOf = (port) => port.name.replace(/\d+/g, "*"), kindOf = (port) => patternOf(port) + typeText(port);
  const kinds = Map.groupBy(ports, kindOf), isMany = (port) => ports.length > FEW_PORTS && kinds.get(kindOf(port)).length > 1;
  const boxes = Map.groupBy(ports, (port) => (isMany(port) ? neighbourOf(port) : undefined));
  for (const [neighbour, own] of boxes) {
    const lists = [...Map.groupBy(own, (port) => (isMany(port) ? kindOf(port) : port)).values()];
    const rest = lists.splice(4 * FEW_PORTS).flat();
    boxes.set(neighbour, [...lists, ...(rest.length ? [rest] : [])].map((list) => {
      const name = list === rest ? "others" : list.length > 1 ? patternOf(list[0]) : list[0].name;
      const box = newBox("port", tailOf(name, LONGEST_NAME), list.length > 1 ? `${list.length} ${role}s` : role, list.map((port) => port.row ?? port));
      return Object.assign(box, { isInput: role === "input", isOutput: role === "output", isBeside: neighbour !== undefined });
    }));
  }
  return boxes;
}

function groupBox(item) {
  const counts = Map.groupBy(item.rows, (row) => row.shortOp);
  const ops = [...counts.keys()].sort((a, b) => counts.get(b).length - counts.get(a).length);
  const box = newBox("group", `+ ${headOf(item.label, LONGEST_SHAPE)}`, headOf(`${item.rows.length} ops: ${ops.join(", ")}`, LONGEST_SHAPE), item.rows);
  return Object.assign(box, { item });
}

function addSteps(items, depth, steps) {
  for (const item of items) {
    if (item.isOpen) {
      const band = { item, depth };
      steps.push({ opens: band });
      addSteps(childrenOf(item), depth + 1, steps);
      steps.push({ closes: band });
    } else {
      steps.push(item.rows ? groupBox(item) : newBox("op", headOf(item.shortOp, LONGEST_NAME), tailOf(item.name, LONGEST_NAME), [item]));
    }
  }
}

function connect(box, sources, boxOf) {
  const keys = new Map();
  for (const row of sources) {
    const source = boxOf.get(row.first), key = typeText(row), text = headOf(key, LONGEST_SHAPE);
    if (!source || source === box || keys.get(source)?.has(key)) continue;
    keys.set(source, (keys.get(source) ?? new Set()).add(key));
    box.inputs.push({ source, label: { key, text, row, width: text.length * SMALL_CHARACTER + 6 } });
  }
}

function listSteps() {
  const ops = [], boxOf = new Map(), firstReader = new Map();
  addSteps(view.items, 0, ops);
  for (const box of ops.filter((step) => step.inputs))
    for (const row of box.rows) {
      boxOf.set(row, box);
      for (const source of row.sources) if (!firstReader.has(source)) firstReader.set(source, box);
    }
  const before = portBoxes(rows.filter((row) => row.kind === "input"), "input", (row) => firstReader.get(row));
  const after = portBoxes(outputs, "output", (port) => boxOf.get(port.row.first));
  const steps = [before.get(undefined), ...ops.flatMap((step) => [before.get(step), step, after.get(step)]), after.get(undefined)]
    .flatMap((step) => step ?? []);
  for (const box of steps.filter((step) => step.inputs)) {
    if (box.isInput) for (const row of box.rows) boxOf.set(row, box);
    else connect(box, box.isOutput ? box.rows : box.rows.flatMap((row) => row.sources), boxOf);
  }
  return steps;
}

function onActivate(node, action) {
  node.setAttribute("tabindex", 0);
  node.setAttribute("role", "button");
  node.addEventListener("click", action);
  node.addEventListener("keydown", (event) => event.key === "Enter" && action());
  return node;
}

// Keeps the group at its place on the screen.
function toggle(item, y) {
  const offset = y * view.scale - byId("canvas").scrollTop;
  item.isOpen = !item.isOpen;
  const { bands } = draw(), box = view.boxes.find((box) => box.item === item);
  byId("canvas").scrollTop = (box?.y ?? bands.find((band) => band.item === item).top) * view.scale - offset;
}

function drawBox(box) {
  box.element = shape("g", { transform: `translate(${box.x} ${box.y})` },
    shape("title", {}, box.item?.label ?? box.rows[0].name),
    shape("rect", { x: -box.width / 2, y: -BOX_HEIGHT / 2, width: box.width, height: BOX_HEIGHT, rx: box.kind === "port" ? 18 : 5 }),
    shape("text", { y: -3 }, box.title), shape("text", { y: 12, class: "soft" }, box.subtitle));
  return onActivate(box.element, () => (box.item ? toggle(box.item, box.y) : pick(box.rows[0])));
}

function drawLabel(node) {
  node.numbers = shape("text", { y: 11, class: "soft" });
  return shape("g", { class: "shape", transform: `translate(${node.x} ${node.y})` },
    shape("title", {}, node.label.key), shape("text", { y: -2 }, node.label.text), node.numbers);
}

// The title stays near the band's first box, which is in view when the band's left edge is not.
function drawBand({ item, depth, top, bottom, first }, width) {
  const x = 4 + 8 * depth, text = `− ${headOf(item.label, Math.floor(width / CHARACTER) - 8)}`;
  const near = (view.boxes.find((box) => box.layer === first)?.x ?? 0) - text.length * CHARACTER - 40;
  return [shape("rect", { class: "frame", x, y: top, width: width - 2 * x, height: bottom - top, rx: 6 }),
    onActivate(shape("g", { class: "band" }, shape("text", { x: Math.max(x + 6, near), y: top + 15 }, text)), () => toggle(item, top))];
}

function drawWires(nodes) {
  let wires = "", arrows = "";
  for (const node of nodes) {
    const bottom = node.y + node.height / 2, above = node.above.toSorted((a, b) => a.x - b.x);
    if (!node.width) wires += `M${node.x} ${bottom - node.height}V${bottom}`;
    above.forEach((upper, at) => {
      const x = node.x + (node.inputs ? (at - (above.length - 1) / 2) * Math.min(12, node.width / above.length) : 0);
      const from = upper.y + upper.height / 2, to = bottom - node.height - (node.inputs ? 4 : 0), middle = (from + to) / 2;
      wires += `M${upper.x} ${from}C${upper.x} ${middle} ${x} ${middle} ${x} ${to}`;
      if (node.inputs) arrows += `M${x - 3} ${to - 1}h6l-3 5z`;
    });
  }
  return [shape("path", { class: "wire", d: wires }), shape("path", { class: "arrow", d: arrows })];
}

function draw() {
  const picture = layOut(listSteps()), { nodes, bands, height } = picture, width = Math.max(picture.width, bands.length ? 420 : 0);
  view.boxes = nodes.filter((node) => node.inputs);
  view.labels = nodes.filter((node) => node.label);
  for (const node of nodes) node.x += (width - picture.width) / 2;
  const frames = bands.map((band) => drawBand(band, width));
  const parts = [...frames.map(([frame]) => frame), ...drawWires(nodes), ...frames.map(([, title]) => title),
    ...view.labels.map(drawLabel), ...view.boxes.map(drawBox)];
  view.scale = Math.min(1, Math.max(LEAST_SCALE, (byId("canvas").offsetWidth - 20) / width));
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, width: width * view.scale, height: height * view.scale });
  for (const part of parts) svg.append(part);
  byId("canvas").replaceChildren(svg);
  markGraph();
  return picture;
}

// Brings the numbers and the colours up to date.
function markGraph() {
  for (const { label, numbers } of view.labels) {
    const text = dimsText(label.row.shape);
    numbers.textContent = label.key.endsWith(text) ? "" : headOf(text, label.text.length + 2);
  }
  for (const box of view.boxes) {
    const own = box.isOutput ? [] : box.rows.flatMap((row) => row.results), has = (test) => own.some(test);
    const marks = { constrains: has((row) => row.constraints.length), matches: has((row) => view.matches.has(row)),
      fails: has((row) => row.constraints.some(fails)), picked: own.includes(view.picked) };
    box.element.setAttribute("class", ["box", box.kind, ...Object.keys(marks).filter((mark) => marks[mark])].join(" "));
  }
}

function linkTo(row, text = row.name) {
  const link = Object.assign(element("a", "", text), { href: "#graph-section" });
  link.addEventListener("click", (event) => (event.preventDefault(), reveal(row)));
  return link;
}

function showDetails() {
  const row = view.picked, line = (...children) => element("p", "code", ...children);
  const list = (heading, lines) => (lines.length ? [element("h4", "", heading), ...lines] : []);
  const valueLine = (other) => line(linkTo(other), " ", element("span", "soft", typeText(other)));
  if (!row) {
    return byId("details").replaceChildren(element("p", "soft", "Click an op for its operands and constraints, and a " +
      "block to unfold it. An amber box constrains the sizes, and a red one refuses those above. Enter in the search " +
      "field goes to the next match."));
  }
  byId("details").replaceChildren(element("h3", "code", row.name),
    element("p", "", row.node ? `${row.op} (${row.node})` : row.op, row.body ? `, in ${row.body.label}` : ""),
    ...list("Type", [line(typeText(row)), line(dimsText(row.shape))]),
    ...list("Elements", row.data ? [line(`[${row.data.join(", ")}]`)] : []),
    ...list("Constraints", row.constraints.slice(0, PAGE_ROWS).flatMap((constraint) =>
      [element("p", fails(constraint) ? "code fails" : "code", constraint.expr), element("p", "soft", constraint.reason)])),
    ...list("Operands", row.operands.slice(0, PAGE_ROWS).map(valueLine)),
    ...list("Read by", rows.filter((other) => other.operands.includes(row)).slice(0, PAGE_ROWS).map(valueLine)));
}

function pick(row) {
  view.picked = row;
  markGraph();
  showDetails();
}

// Unfolds the graph down to the row, or for one that is not shown, to the first that depends on it.
function reveal(row) {
  const reached = new Set([row]);
  const shown = (row.first.isShown ? row : rows.find((other) =>
    other.operands.some((operand) => reached.has(operand)) && reached.add(other) && other.first.isShown))?.first;
  for (let items = view.items, item; (item = items.find((item) => item.rows?.includes(shown))); items = childrenOf(item))
    item.isOpen = true;
  draw();
  pick(row);
  byId("graph-section").scrollIntoView({ block: "nearest" });
  centreOn(view.boxes.find((box) => box.rows.includes(shown) && !box.isOutput));
}

function centreOn(box) {
  const canvas = byId("canvas");
  if (box) canvas.scrollTo(box.x * view.scale - canvas.clientWidth / 2, box.y * view.scale - canvas.clientHeight / 2);
}
