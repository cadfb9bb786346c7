// The report, with each value as a row that knows its operands, its body and its constraints.
const byId = (id) => document.getElementById(id);
const keepDigits = (key, value, context) => (typeof value === "number" && !Number.isSafeInteger(value) && context ? context.source : value);
const { model, report, graph } = JSON.parse(byId("data").textContent, /\d{16}/.test(byId("data").textContent) ? keepDigits : undefined);

const typeText = (value) => (value.shape ? `${value.dtype}[${value.shape.join(", ")}]` : "unknown");
const dimsText = (dims) => (dims ? `[${dims.map((dim) => valueOf(dim) ?? dim).join(", ")}]` : "");

const bodies = graph.bodies.map(([label, outer]) => ({ label, outer }));
for (const body of bodies) body.outer = bodies[body.outer];

const lists = [report.values.values(), (report.local_values ?? []).values()];
const rows = graph.rows.map(([kind, isLocal, body, node, operands], index) =>
  Object.assign(lists[isLocal].next().value, { kind, body: bodies[body], node, operands, index, constraints: [] }));
for (const row of rows) {
  row.operands = row.operands.map((index) => rows[index]);
  // An op is drawn once, as the row of its first result.
  row.first = row.kind === "further result" ? rows[row.index - 1].first : Object.assign(row, { results: [] });
  row.first.results.push(row);
  row.shortOp = row.op.replace(/^.*\.(?=.)/, "");
  row.words = `${row.name} ${row.node} ${row.op} ${typeText(row)}`.toLowerCase();
  // What needs no data only clutters the picture: weights, sizes, and what is computed from those alone.
  row.needsData = row.kind === "input" || !row.shape || (!row.data && row.operands.some((operand) => operand.needsData));
}

const constraints = [...report.constraints, ...(report.inner_constraints ?? [])]
  .map((constraint, index) => ({ ...constraint, row: rows[graph.origins[index]] }));
for (const constraint of constraints) constraint.row?.constraints.push(constraint);
const fails = (constraint) => valueOf(constraint.expr) === false;

const outputs = [...report.outputs, ...report.updates].map((port, index) => ({ ...port, row: rows[graph.outputs[index]] }));

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
