// Uses the report as a person would. run.sh adds this to a page, and reads the outcome from its title.
function expect(got, want) {
  if (got !== want) throw new Error(`${got} is not ${want}`);
}

function type(selector, text) {
  const field = document.querySelector(selector);
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

const setSize = (name, text) => type(`input[name=${name}]`, text);
const shownRows = (table) => [...document.querySelectorAll(`#${table} tr:not([hidden])`)];
const shapeOf = (name) => shownRows("values").find((row) => row.cells[0].textContent === name).cells[3].textContent;
const verdict = () => document.getElementById("verdict").className;

function sizesAndLinks() {
  expect(verdict(), "holds");
  setSize("batch", "2");
  setSize("height", "64");
  setSize("width", "32");
  expect(shapeOf("quarter"), "[2, 8, 16, 8]");
  for (let width = 0; width < 20; width++) {
    setSize("width", String(width));
    expect(verdict(), width > 0 && width % 4 === 0 ? "holds" : "fails");
  }
  setSize("width", "34");
  type("#search", "MAX_POOL");
  expect(shownRows("values").length, 2);
  document.querySelector("#constraints tr.fails a").click();
  expect(document.querySelector(".picked:not([hidden])").cells[0].textContent, "skip_half");
  setSize("width", "-3");
  expect(verdict(), "soft");
}

function dataDependentSizes() {
  expect(shapeOf("selected"), "[kept, 4]");
  setSize("kept", "3");
  expect(shapeOf("selected"), "[3, 4]");
}

function namesStayText() {
  expect(shapeOf("<\/script>&amp;"), "[1]");
  expect(document.scripts.length, 3);
}

function arithmeticIsPythons() {
  setSize("N", "7");
  const cases = [["-N // 2", -4n], ["-N % 3", 2n], ["20 - N - 2*N // 4", 10n], ["max(1, N, 3) % -3", -2n],
    ["broadcast(1, 0)", 0n], ["4294967296*4294967296 + N", 18446744073709551623n], ["2 <= N <= 6", false],
    ["N in (0, 7) and not N < 7", true], ["N not in (0, 7) or N != 7", false], ["N == 7 or M == 1", true],
    ["N == 7 and M == 1", undefined]];
  for (const [expression, value] of cases) expect(evaluate(expression), value);
}

function run(check) {
  try {
    check();
    document.title = "passed";
  } catch (error) {
    document.title = `failed: ${error.message}`;
  }
}
