// Dims and predicates follow Python. A size that is not given makes whatever needs it undefined.
const floorDivide = (a, b) => (b === 0n ? 0n : a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n));
const strict = (apply) => (a, b) => (a === undefined || b === undefined ? undefined : apply(a, b));
const operators = new Map([
  ["or", [1, (a, b) => a || b || (a === false && b === false ? false : undefined)]],
  ["and", [2, (a, b) => (a === false || b === false ? false : a && b)]],
  ["==", [4, strict((a, b) => a === b)]], ["!=", [4, strict((a, b) => a !== b)]],
  ["<", [4, strict((a, b) => a < b)]], ["<=", [4, strict((a, b) => a <= b)]],
  [">", [4, strict((a, b) => a > b)]], [">=", [4, strict((a, b) => a >= b)]],
  ["in", [4, strict((a, members) => members.includes(a))]],
  ["not", [4, strict((a, members) => !members.includes(a))]],
  ["+", [5, strict((a, b) => a + b)]], ["-", [5, strict((a, b) => a - b)]],
  ["*", [6, strict((a, b) => a * b)]], ["//", [6, strict(floorDivide)]],
  ["%", [6, strict((a, b) => a - b * floorDivide(a, b))]],
]);
const functions = new Map([
  ["min", strict((a, b) => (a < b ? a : b))],
  ["max", strict((a, b) => (a > b ? a : b))],
  ["broadcast", (a, b) => (a === 1n ? b : a)],
]);
const COMPARISON = 4, UNARY = 7;
const sizes = new Map();

function evaluate(expression) {
  const tokens = String(expression).match(/\w+|\/\/|[=!<>]=|\S/g).reverse();
  const peek = () => tokens[tokens.length - 1];
  function list() {
    const items = [];
    do items.push(conditional()); while (tokens.pop() === ",");
    return items;
  }
  function operand() {
    const token = tokens.pop();
    if (token === "(") {
      const items = list();
      return items.length === 1 ? items[0] : items.includes(undefined) ? undefined : items;
    }
    if (token === "-") return strict((a, b) => a - b)(0n, binary(UNARY));
    if (token === "not") return strict((a) => !a)(binary(COMPARISON), true);
    if (functions.has(token)) return tokens.pop(), list().reduce(functions.get(token));
    return /^\d/.test(token) ? BigInt(token) : sizes.get(token);
  }
  function binary(lowest) {
    let result = operand(), compared = null;
    while (operators.has(peek()) && operators.get(peek())[0] >= lowest) {
      const token = tokens.pop(), [level, apply] = operators.get(token);
      if (token === "not") tokens.pop();
      const right = binary(level + 1), chained = level === COMPARISON && compared !== null;
      result = chained ? operators.get("and")[1](result, apply(compared, right)) : apply(result, right);
      compared = level === COMPARISON ? right : null;
    }
    return result;
  }
  function conditional() {
    const first = binary(1);
    if (peek() !== "if") return first;
    const condition = (tokens.pop(), binary(1)), second = (tokens.pop(), conditional());
    return condition === undefined ? (first === second ? first : undefined) : condition ? first : second;
  }
  return conditional();
}

const results = new Map();
function valueOf(expression) {
  if (!results.has(expression)) results.set(expression, evaluate(expression));
  return results.get(expression);
}
