// Draws boxes in layers from the top down, after Sugiyama. Even layers hold boxes. A wire is one value on its way from
// a box to its readers: it has its label in the next layer, and a bend in each further one that it passes.
//
// A box is { width, inputs: [{ source, label }] }, where a label is { key, width }. This gives each box, label and bend
// a centre `x`, `y`. An open group has its layers to itself, so its frame is a band across the picture.
const BOX_HEIGHT = 38, LABEL_HEIGHT = 28, LAYER_GAP = 13, BAND_GAP = 24, GAP = 14, SWEEPS = 6;

// `steps` are boxes in an order in which they can run, with { opens } and { closes } around those of a band.
function assignLayers(steps) {
  let floor = 2, deepest = 0;
  for (const step of steps) {
    if (step.opens || step.closes) {
      floor = deepest + 2;
      if (step.opens) step.opens.first = floor;
      else step.closes.last = deepest;
      continue;
    }
    step.layer = step.isInput && !step.isBeside ? 0 : step.inputs.reduce((layer, { source }) => Math.max(layer, source.layer + 2), floor);
    deepest = Math.max(deepest, step.layer);
  }
  return deepest + 1;
}

function link(upper, lower) {
  upper.below.push(lower);
  lower.above.push(upper);
}

function addWires(boxes, layers) {
  const add = (node, layer) => (layers[layer].push(Object.assign(node, { layer, above: [], below: [] })), node);
  for (const box of boxes) add(Object.assign(box, { wires: new Map() }), box.layer);
  for (const box of boxes)
    for (const { source, label } of box.inputs) {
      if (!source.wires.has(label.key)) {
        source.wires.set(label.key, [add({ label, width: label.width }, source.layer + 1)]);
        link(source, source.wires.get(label.key)[0]);
      }
      const wire = source.wires.get(label.key);
      while (wire.at(-1).layer < box.layer - 1) {
        wire.push(add({ width: 0 }, wire.at(-1).layer + 1));
        link(wire.at(-2), wire.at(-1));
      }
      const end = wire[box.layer - source.layer - 2];
      if (!box.above.includes(end)) link(end, box);
    }
}

// Puts the nodes of a layer as near to their wishes as their widths allow, by pooling neighbours that would overlap.
// A bend weighs little, so that wires give way to boxes.
function placeLayer(layer, side, reorder) {
  for (const node of layer) {
    const weights = node[side].map((other) => (node.width && !other.width ? 0.2 : 1));
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    node.wish = total ? node[side].reduce((sum, other, at) => sum + other.x * weights[at], 0) / total : node.x ?? 0;
  }
  if (reorder) layer.sort((a, b) => a.wish - b.wish);
  const pools = [];
  let offset = 0;
  for (const node of layer) {
    node.offset = offset + node.width / 2;
    offset += node.width + GAP;
    const weight = node.width ? 1 : 0.05, pool = { sum: (node.wish - node.offset) * weight, weight, count: 1 };
    while (pools.length && pools.at(-1).sum / pools.at(-1).weight > pool.sum / pool.weight) {
      const before = pools.pop();
      for (const key of ["sum", "weight", "count"]) pool[key] += before[key];
    }
    pools.push(pool);
  }
  let at = 0;
  for (const pool of pools) for (const node of layer.slice(at, (at += pool.count))) node.x = pool.sum / pool.weight + node.offset;
}

function placeVertically(layers, bands) {
  let y = 0;
  layers.forEach((layer, index) => {
    const height = index % 2 ? LABEL_HEIGHT : BOX_HEIGHT;
    for (const band of bands) if (band.first === index) (band.top = y + 6), (y += BAND_GAP);
    if (layer.length) y += LAYER_GAP + height;
    for (const node of layer) Object.assign(node, { y: y - height / 2, height });
    for (const band of bands.toReversed()) if (band.last === index) band.bottom = y += 7;
  });
  return y + GAP;
}

// An input moves down to its first reader, but into a band only if it belongs beside a box there.
function lowerInputs(boxes, bands) {
  const firstRead = new Map();
  for (const box of boxes)
    for (const { source } of box.inputs)
      if (source.isInput) firstRead.set(source, Math.min(firstRead.get(source) ?? Infinity, box.layer));
  for (const [input, layer] of firstRead)
    input.layer = (input.isBeside ? [] : bands).reduceRight((at, band) => (band.first <= at && at <= band.last ? band.first - 2 : at), layer - 2);
}

function layOut(steps) {
  const boxes = steps.filter((step) => step.inputs), bands = steps.flatMap((step) => step.opens ?? []);
  const layers = Array.from({ length: assignLayers(steps) }, () => []);
  lowerInputs(boxes, bands);
  addWires(boxes, layers);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers) placeLayer(layer, "above", sweep < SWEEPS / 2);
    for (const layer of layers.toReversed()) placeLayer(layer, "below", sweep < SWEEPS / 2);
  }
  for (const layer of layers) placeLayer(layer, "above", false);
  const nodes = layers.flat(), margin = GAP + 8 * bands.reduce((most, band) => Math.max(most, band.depth + 1), 0);
  const left = nodes.reduce((least, node) => Math.min(least, node.x - node.width / 2), Infinity) - margin;
  for (const node of nodes) node.x -= left;
  const width = nodes.reduce((most, node) => Math.max(most, node.x + node.width / 2), 0) + margin;
  return { nodes, bands, width, height: placeVertically(layers, bands) };
}
