// The tables, the search and the fields for the sizes. A table shows its rows a page at a time.
const PAGE_ROWS = 100;
const cell = (...children) => element("td", "", ...children);
const code = (...children) => element("td", "code", ...children);
const typeCells = (value) => [code(typeText(value)), code(dimsText(value.shape))];

const pageCounts = new Map();
function fillTable(id, items, cellsOf, classOf = () => "") {
  const count = PAGE_ROWS * (pageCounts.get(id) ?? 1), table = byId(id);
  table.replaceChildren(...items.slice(0, count).map((item) => element("tr", classOf(item), ...cellsOf(item))));
  table.closest("section").hidden = !items.length;
  if (items.length <= count) return;
  const more = element("button", "", `Show more of the ${items.length}`);
  more.addEventListener("click", () => {
    pageCounts.set(id, (2 * count) / PAGE_ROWS);
    fillTable(id, items, cellsOf, classOf);
  });
  table.append(element("tr", "more", cell(more)));
}

function originOf({ op, value, line, node }, row) {
  const place = [node ?? value, line && `line ${line}`].filter(Boolean).join(", ");
  const text = op && place ? `${op} (${place})` : op ?? place;
  return row ? linkTo(row, text) : text;
}

function constraintCells({ expr, kind, origin, reason, row, within }) {
  const holds = valueOf(expr), state = holds === undefined ? "open" : holds ? "holds" : "fails";
  return [code(expr), element("td", holds === undefined ? "soft" : state, within && !holds ? `${state} where it runs` : state),
    cell(kind), cell(originOf(origin, row)), cell(reason)];
}

function abridged(text) {
  if (text.length <= 160) return text;
  return element("details", "", element("summary", "", `${text.slice(0, 120)}…`), text);
}

function listCosts({ cost, heaviest_ops }) {
  if (!cost) return [];
  const bound = cost.flops_omit_ops ? (cost.flops_take_costlier_branch ? ", about" : ", at least")
    : cost.flops_take_costlier_branch ? ", at most" : "";
  return [[[`FLOPs${bound}`], cost.flops], [["Parameters"], cost.parameters],
    [[`Activation bytes${cost.activation_bytes_is_lower_bound ? ", at least" : ""}`], cost.activation_bytes],
    ...heaviest_ops.map((op) => [["FLOPs of ", originOf(op, rows.find((row) => row.name === op.value))], op.flops])];
}

const ports = [["input", report.inputs], ["output", report.outputs], ["update", report.updates]]
  .flatMap(([role, list]) => list.map((port) => ({ ...port, role })));
const costs = listCosts(report);
const weightsLast = rows.toSorted((a, b) => (a.kind === "constant") - (b.kind === "constant"));
let found = weightsLast;

function fillValues() {
  fillTable("values", found, (row) => [code(linkTo(row)), cell(row.op), ...typeCells(row), code(dimsText(row.data))]);
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  found = weightsLast.filter((row) => words.every((word) => row.words.includes(word)));
  view.matches = new Set(words.length ? found : []);
  byId("matches").textContent = words.length ? `${found.length} of ${rows.length} values` : `${rows.length} values`;
  fillValues();
  markGraph();
}

const fields = report.symbols.map(({ name, source }) => {
  const field = Object.assign(element("input", ""), { name, pattern: " *[0-9]+ *", inputMode: "numeric" });
  field.placeholder = source === "data" ? "data" : "";
  field.value = source === "data" ? "" : report.typical?.[name] ?? "";
  byId("sizes").append(element("label", "code", name, field));
  return field;
});

function showVerdict() {
  const failing = constraints.filter((constraint) => !constraint.within && fails(constraint));
  const open = report.symbols.filter(({ name, source }) => source === "input" && !sizes.has(name));
  const lacking = report.unsupported?.map(({ name }) => name).join(", ");
  const [style, ...text] = failing.length
    ? ["fails", `Not accepted: ${failing.length} ${failing.length === 1 ? "constraint fails" : "constraints fail"}, first that of `,
      originOf(failing[0].origin, failing[0].row) || "the model"]
    : open.length ? ["soft", `Give a size for ${open.map(({ name }) => name).join(", ")}`]
    : lacking ? ["soft", `No known constraint fails, but the shapes behind these unsupported ops are missing: ${lacking}`]
    : ["holds", "These sizes are accepted"];
  byId("verdict").className = style;
  byId("verdict").replaceChildren(...text);
}

function update() {
  sizes.clear();
  results.clear();
  for (const field of fields) if (field.value && field.validity.valid) sizes.set(field.name, BigInt(field.value));
  fillTable("ports", ports, (port) => [code(port.name), cell(port.role), ...typeCells(port)]);
  fillTable("constraints", constraints, constraintCells, (constraint) => (fails(constraint) ? "fails" : ""));
  fillTable("cost", costs, ([measure, formula]) =>
    [cell(...measure), code(valueOf(formula)?.toLocaleString("en") ?? ""), code(abridged(String(formula)))]);
  fillValues();
  markGraph();
  showDetails();
  showVerdict();
}

function redraw() {
  foldGraph();
  draw();
  centreOn({ x: byId("canvas").scrollWidth / 2 / view.scale, y: 0 });
}

document.title = `Shapes of ${model}`;
byId("model").textContent = model;
byId("accepts").textContent = report.accepts.join(", ") || (fields.length ? "any size" : "the fixed sizes of its inputs");
byId("sizes").addEventListener("input", update);
byId("arithmetic").addEventListener("input", redraw);
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && view.matches.size) reveal(found[(found.indexOf(view.picked) + 1) % found.length]);
});
redraw();
search();
update();
