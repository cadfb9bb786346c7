// Folds the rows, in the order of the model, into a tree. Its leaves are rows, and its groups are bodies, repeats and
// stretches of a list that is too long to draw. Repeats are found from the ops alone, so they need no names:
//
//     Conv  Conv Relu Add  Conv Relu Add  Conv Relu Add  Gemm      is      Conv  3 x (Conv Relu Add)  Gemm
const LONGEST_BLOCK = 2000, LEAST_SAVED = 4, MOST_ITEMS = 120, SMALL_BODY = 25;

const rowsOf = (item) => item.rows ?? [item];
function group(label, parts, children, isOpen = false) {
  return { label, rows: parts.flatMap(rowsOf), isOpen, make: children };
}
const childrenOf = (item) => (item.children ??= item.make());

// Each run is a stretch in which every token equals the one `period` places before it.
function findRuns(tokens) {
  const runs = [], longest = Math.min(tokens.length >> 1, LONGEST_BLOCK);
  for (let period = 1; period <= longest; period++)
    // A run that counts is a whole period long, so it holds one of these places.
    for (let probe = period; probe < tokens.length; probe += period) {
      let start = probe, end = probe;
      while (end < tokens.length && tokens[end] === tokens[end - period]) end++;
      while (end > probe && start > period && tokens[start - 1] === tokens[start - 1 - period]) start--;
      if (end - start >= Math.max(period, LEAST_SAVED)) runs.push({ start: start - period, end, period });
      probe = Math.max(probe, end - (end % period));
    }
  return runs;
}

// How many values pass each gap between two items.
function crossings(items) {
  const position = new Map(), lastUse = new Map(), changes = new Int32Array(items.length + 2);
  items.forEach((item, at) => rowsOf(item).forEach((row) => {
    position.set(row, at);
    for (const { first } of row.sources) if (position.has(first)) lastUse.set(first, at);
  }));
  for (const [row, last] of lastUse) changes[position.get(row) + 1]++, changes[last + 1]--;
  let count = 0;
  return changes.map((change) => (count += change));
}

// The repeats that save the most go first, and later ones take the longest stretch that is left of their run. Where a
// repeat could start at several places, it starts where the fewest values cross from one block to the next.
function chooseRepeats(items) {
  const ids = new Map(), idOf = (name) => ids.get(name) ?? (ids.set(name, ids.size), ids.size - 1);
  const tokens = Int32Array.from(items, (item) => idOf(item.rows ? `(${item.rows.length}` : item.op));
  const saved = ({ start, end, period }) => (Math.floor((end - start) / period) - 1) * period;
  const runs = findRuns(tokens).sort((a, b) => saved(b) - saved(a) || a.period - b.period);
  const taken = new Uint8Array(items.length + 1).fill(1, items.length), cuts = crossings(items), repeats = new Map();
  for (const run of runs) {
    let free = { ...run, end: run.start };
    for (let at = run.start, from = at; at <= run.end; at++)
      if (at === run.end || taken[at]) {
        if (at - from > free.end - free.start) free = { ...run, start: from, end: at };
        from = at + 1;
      }
    if (saved(free) < LEAST_SAVED) continue;
    const { period } = run, count = saved(free) / period + 1;
    let start = free.start;
    for (let at = start; at + count * period <= free.end; at++) if (cuts[at + period] < cuts[start + period]) start = at;
    taken.fill(1, start, start + count * period);
    repeats.set(start, { period, count });
  }
  return repeats;
}

function inStretches(items) {
  if (items.length <= MOST_ITEMS) return items;
  const size = Math.ceil(items.length / Math.min(Math.ceil(items.length / (MOST_ITEMS / 3)), MOST_ITEMS / 3));
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => {
    const parts = items.slice(at * size, (at + 1) * size);
    return group(`part ${at + 1}`, parts, () => inStretches(parts));
  });
}

function repeatGroup(parts, period, count) {
  const block = (at) => {
    const items = parts.slice(at * period, (at + 1) * period);
    return period === 1 ? items[0] : group(`block ${at + 1} of ${count}`, items, () => foldRepeats(items), at === 0);
  };
  const label = `${count} × ${period === 1 ? parts[0].shortOp ?? "body" : `block of ${period}`}`;
  return group(label, parts, () => inStretches(Array.from({ length: count }, (_, at) => block(at))));
}

function foldRepeats(items) {
  const repeats = chooseRepeats(items), folded = [];
  for (let at = 0; at < items.length;) {
    const { period = 1, count = 1 } = repeats.get(at) ?? {};
    folded.push(count > 1 ? repeatGroup(items.slice(at, at + count * period), period, count) : items[at]);
    at += count * period;
  }
  return inStretches(folded);
}

// `list` holds the rows of the body `outer`, or of the entry function, and those of the bodies inside that.
function foldBodies(list, outer) {
  const partOf = (body) => (body === outer || body.outer === outer ? body : partOf(body.outer));
  const items = [];
  for (let at = 0, end; at < list.length; at = end) {
    const body = partOf(list[at].body);
    for (end = at + 1; body !== outer && end < list.length && partOf(list[end].body) === body;) end++;
    const parts = list.slice(at, end);
    items.push(body === outer ? parts[0] : group(body.label, parts, () => foldBodies(parts, body), parts.length <= SMALL_BODY));
  }
  return foldRepeats(items);
}
