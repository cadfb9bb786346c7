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
const shownRows = (table) => [...document.querySelectorAll(`#${table} tr:not(.more)`)];
const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
const click = (selector) => document.querySelector(selector).dispatchEvent(new Event("click"));
const shapeOf = (name) => shownRows("values").find((row) => row.cells[0].textContent === name).cells[3].textContent;
const verdict = () => document.getElementById("verdict").className;

function sizesAndLinks() {
  expect(verdict(), "holds");
  expect(shapeOf("image"), "[1, 3, 256, 256]");
  expect(shownRows("values").at(-1).cells[0].textContent, "w_merge");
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
  expect(texts(".box.matches title").join(), "half,quarter");
  document.querySelector("#constraints tr.fails a").click();
  expect(texts(".box.picked.fails title").join(), "skip_half");
  expect(texts(".shape text").includes("[2, 16, 32, 17]"), true);
  setSize("width", "-3");
  expect(verdict(), "soft");
}

function dataDependentSizes() {
  expect(shapeOf("selected"), "[kept, 4]");
  setSize("kept", "3");
  expect(shapeOf("selected"), "[3, 4]");
}

// The model is 2,500 blocks of four ops, and then a reshape that needs an even N.
function repeatsAreFolded() {
  expect(texts(".box.group title").join(), "2500 × block of 4");
  expect(texts(".box").length, 4);
  expect(shownRows("values").length, 100);
  type("#search", "c1234");
  byId("search").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  expect(texts(".box.picked title").join(), "c1234");
  expect(texts(".box").length < 200, true);
  const boxes = [...document.querySelectorAll(".box rect, .shape")].map((node) => node.getBoundingClientRect());
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  expect(boxes.some((a) => boxes.some((b) => overlap(a, b))), false);
  click(".band");
  expect(texts(".box").length, 4);
  click(".box.group");
  expect(texts(".box").length > 4, true);
}

function bodiesAreBands() {
  expect(texts(".band").join(), "− the loop of cache, for i < T,− the then branch of new,− the else branch of new");
  expect(shapeOf("after"), "[P + i + 1, 4]");
}

function namesStayText() {
  expect(shapeOf("<\/script>&amp;"), "[256]");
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
