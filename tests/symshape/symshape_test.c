/* The shape engine on chosen cases: printed forms, proofs, solved forms, explanations and limits. */
#include "support/workbench.h"
#include "symshape/expr/evaluator.h"
#include "symshape/solved/series.h"
#include "symshape/solved/solve.h"
#include "symshape/solved/typical.h"

#include <string.h>

static Facts *facts;

static Snippet snippet(const char *text)
{
    return (Snippet){.label = "test", .text = text};
}

static Dim dim(const char *text)
{
    return text_parse_dim(bench.context, snippet(text));
}

static Pred pred(const char *text)
{
    return text_parse_pred(bench.context, snippet(text));
}

/* The symbols k and m depend on data. */
static void state(const char *text)
{
    facts = facts_new(bench.context->pool);
    facts_declare(facts, "k", true);
    facts_declare(facts, "m", true);
    while (*text) {
        size_t length = strcspn(text, ";");
        text_declare(bench.context,
                     (Snippet){"test", arena_string(bench.arena, text, length), facts, .new_symbols = true});
        text += length + (text[length] == ';');
    }
}

static const char *joined(Preds preds)
{
    Text text = {.arena = bench.arena};
    for (int i = 0; i < preds.count; i++)
        text_format(&text, "%s%s", i ? "; " : "", pred_string(bench.arena, preds.items[i]));
    return text_string(&text);
}

static const char *listed(FactList list)
{
    Pred *preds = NEW_ARRAY(bench.arena, Pred, list.count);
    for (int i = 0; i < list.count; i++)
        preds[i] = list.items[i]->pred;
    return joined((Preds){preds, list.count});
}

static const char *const simplest[][3] = {
    {"", "(((h - 1)//2 + 1 - 1)//2 + 1 - 1)//2 + 1", "(h + 7) // 8"},
    {"", "-((-h) // 4)", "(h + 3) // 4"},
    {"", "n*h - 4*n*(h // 4)", "n*(h % 4)"},
    {"", "(h // 2) % 2", "(h // 2) % 2"},
    {"", "-h % 4", "(-h) % 4"},
    {"", "(h - 3) // 2 + 1", "(h - 1) // 2"},
    {"", "2*((h + 1) // 2) - h", "h % 2"},
    {"", "h // 4 - h // 8", "(h + 4) // 8"},
    {"", "n - min(n, 1)", "max(n - 1, 0)"},
    {"", "min(n, s) + max(n - s, 0)", "n"},
    {"", "max(max(n - a, 0) - b, 0)", "max(n - a - b, 0)"},
    {"", "min(min(n + s, 512) + s, 512)", "min(n + 2*s, 512)"},
    {"", "max((max((n - 1) // 2048, 0) - 1) // 2, 0)", "max((n - 2049) // 4096, 0)"},
    {"", "broadcast(1, n, n, 5, s)", "broadcast(n, 5)"},
    {"", "n*s // s", "n*s // s"},
    {"", "18446744073709551616 * 18446744073709551616 * n // 2", "170141183460469231731687303715884105728*n"},
    {"s >= 1", "(n*s + h) // s", "n + h // s"},
    {"s <= 512", "min(s, 512)", "s"},
    {"h % 8 == 0", "2*((h + 3) // 4)", "h // 2"},
    {"c % g == 0; n >= 1", "n*c*h // (n*g) * g", "c*h"},
    {"a == b; b == c", "c + b", "2*a"},
    {"a == 1 or a == b or b == 1", "broadcast(b, a)", "broadcast(a, b)"},
    {"a == 1 or a == b or b == 1; b >= 2", "broadcast(a, b)", "b"},
    {"n == 0 or h % 2 == 0; n >= 1", "2*(h // 2)", "h"},
    {"", "2*n if n < 5 else 4", "4 if n >= 5 else 2*n"},
    {"", "3 if n == 1 else 7 if s == 1 else h", "3 if n == 1 else 7 if s == 1 else h"},
    {"", "(3 if s == 1 else h) if n == 1 else 7", "(3 if s == 1 else h) if n == 1 else 7"},
    {"", "(3 if s == 1 else h) if n == 1 else h", "3 if n == 1 and s == 1 else h"},
    {"", "n*s*(h if n >= 5 else w)", "n*s*(h if n >= 5 else w)"},
    {"", "(a if n >= 5 else b) * (c if n < 5 else h)", "a*h if n >= 5 else b*c"},
    {"", "(a if n >= 5 else b) + (b if n >= 5 else a)", "a + b"},
    {"", "(2*a if n >= 5 else 6) // 2", "a if n >= 5 else 3"},
    {"", "s + 1 if n >= 5 else s + 3", "s + (1 if n >= 5 else 3)"},
    {"", "min(n, 4) if n >= 5 else max(n, 9)", "4 if n >= 5 else 9"},
    {"", "4 if n >= 5 else n", "min(n, 4)"},
    {"", "n if n != 1 else s", "broadcast(n, s)"},
    {"", "h // 2 if h % 2 == 0 else (h + 1) // 2", "(h + 1) // 2"},
    {"", "a // b if b != 0 else 0", "0 if b == 0 else a // b"},
    {"b >= 1", "a // b if b != 0 else 0", "a // b"},
    {"a < b; b < c", "h if a < c else w", "h"},
};

BENCH_TEST(dims_take_their_simplest_form)
{
    state(simplest[index][0]);
    ck_assert_str_eq(dim_string(bench.arena, facts_simplify(facts, dim(simplest[index][1]))),
                     simplest[index][2]);
}

static const struct {
    const char *facts, *claim;
    Truth truth;
} questions[] = {
    {"a <= b; b + 2 <= c", "a < c", TRUTH_TRUE},
    {"a <= b; b + 2 <= c", "c == a", TRUTH_FALSE},
    {"a <= b", "a < b", TRUTH_UNKNOWN},
    {"", "min(a, b) * max(a, b) == a*b", TRUTH_TRUE},
    {"b >= 1", "a % b < b", TRUTH_TRUE},
    {"b >= 1; c >= 1", "(a // b) // c == a // (b*c)", TRUTH_TRUE},
    {"a <= b; c >= 1", "a // c <= b // c", TRUTH_TRUE},
    {"a % b == 0; b % c == 0", "a % c == 0", TRUTH_TRUE},
    {"a % b == 0; a >= 1", "a // (a // b) == b", TRUTH_TRUE},
    {"c % g == 0", "c*h % g == 0", TRUTH_TRUE},
    {"", "4*((h + 3) // 4)*((w + 3) // 4) >= ((h + 1) // 2)*((w + 1) // 2)", TRUTH_TRUE},
    {"", "3*((h + 3) // 4)*((w + 3) // 4) >= ((h + 1) // 2)*((w + 1) // 2)", TRUTH_UNKNOWN},
    {"", "broadcast(a, b) == max(a, b)", TRUTH_UNKNOWN},
    {"n >= 9223372036854775808", "min(n, 9223372036854775807) < n", TRUTH_TRUE},
    {"b == 1; y <= 1", "(2*x + y) // (b - 5) == x // -2", TRUTH_UNKNOWN}, /* not at x = 0, y = 1 */
    {"b == 1; y <= 1", "(2*x + y) // (b - 5) == (2*x + y) // -4", TRUTH_TRUE},
    {"", "a*(a + 1) % 2 == 0", TRUTH_TRUE},
    {"", "(a*a*a - a) % 6 == 0", TRUTH_TRUE},
    {"", "(a*a + b*b) % 4 != 3", TRUTH_TRUE},
    {"b % 2 == 1; a*b % 4 == 0", "a % 4 == 0", TRUTH_TRUE},
    {"", "a*(a + 1) // 2 % 2 == 0", TRUTH_UNKNOWN},
    {"", "(a*a + b*b) % 4 != 2", TRUTH_UNKNOWN},
    {"", "(4 if n >= 5 else 2*n) <= 8", TRUTH_TRUE},
    {"", "(4 if n >= 5 else 2*n) <= 7", TRUTH_UNKNOWN},
    {"", "(4 if n >= 5 else 2*n) % 2 == 1", TRUTH_FALSE},
    {"", "(a if n > s else b)*(c if n > s else h) == (a*c if n > s else b*h)", TRUTH_TRUE},
    {"g >= 1", "h*(c // g * g if c % g == 0 else c) == c*h", TRUTH_TRUE},
    {"n <= 4 or w % 2 == 0", "n*h*(2*(w // 2) if n >= 5 else w) == n*h*w", TRUTH_TRUE},
    {"",
     "(a if a > b else b) + (c if c > h else h) + (w if w > s else s) + (n if n > g else g) + "
     "(x if x > y else y) >= a + h + w + g + x",
     TRUTH_TRUE},
    /* A constraint on data says nothing before the data is there. */
    {"k <= n; k >= 3", "n >= 3", TRUTH_UNKNOWN},
    {"k <= n; k >= 3", "n + k >= 6", TRUTH_TRUE},
    {"k == 0 or (n >= 3 and k >= 2); k >= 1", "n >= 3", TRUTH_UNKNOWN},
    {"k == m; k >= 3", "m >= 3", TRUTH_UNKNOWN},
};

BENCH_TEST(questions_get_their_answers)
{
    state(questions[index].facts);
    ck_assert_int_eq(facts_decide(facts, pred(questions[index].claim)), questions[index].truth);
}

static const char *const solved[][2] = {
    {"h // 4 == 2*(h // 8); h // 2 == 2*(h // 4); h == 2*(h // 2); h >= 1", "h >= 8; h % 8 == 0"},
    {"n*16*h == n*32*(h // 2)", "n == 0 or h % 2 == 0"},
    {"n*16*h == n*32*(h // 2); n >= 1", "n >= 1; h % 2 == 0"},
    {"min(s, 64) == s or s == 1", "s <= 64"},
    {"p <= 100; min(t, p + s) == p + s; p + s <= 64", "p + s <= 64; t >= p + s"},
    {"x % 4 == 0; x % 6 == 0; x <= 40; x != 24; x >= 1", "x in (12, 36)"},
    {"a % b == 0", "b >= 1; a % b == 0"},
    {"(h - 3) % 2 == 0; w % 4 == 3", "h % 2 == 1; w % 4 == 3"},
    {"a <= b; b <= a; c % 4 != 0", "c % 4 != 0; a == b"},
    {"k <= 5; n >= 2", "n >= 2"},
    {"a*a % 4 == 1", "a % 2 == 1"},
    {"a*b == 1", "a == 1; b == 1"},
    {"max(a, b) <= 10", "a <= 10; b <= 10"},
    {"(a + 3) // 4 == (b + 3) // 4; a % 4 == 0; b % 4 == 0", "a % 4 == 0; a == b"},
    {"a >= b; a != b", "a > b"},
    {"n <= 4 or w % 2 == 0", "n <= 4 or w % 2 == 0"},
    {"n < 5 or n*w == 2*n*(w // 2)", "n <= 4 or w % 2 == 0"},
    {"n <= 4 or w % 2 == 0; n >= 5 or w % 2 == 0", "w % 2 == 0"},
    {"n <= 4 or w % 2 == 0; n <= 4 or w % 3 == 0", "n <= 4 or w % 6 == 0"},
    {"n <= 4 or w % 2 == 0; w % 2 == 1", "n <= 4; w % 2 == 1"},
    {"t == 0 or t <= s", "s >= t"},
    {"t == 0 or t + 1 <= s", "s > t or t == 0"},
    {"(w if n >= 5 else 2) % 2 == 0", "n <= 4 or w % 2 == 0"},
    {"(4 if n >= 5 else 2*n) == 4", "n >= 5 or n == 2"},
    {"(h if n == 1 else 3) == 8", "n == 1; h == 8"},
    {"w % 2 == 0 if n >= 5 else w >= 3", "n >= 5 or w >= 3; n <= 4 or w % 2 == 0"},
    {"(a // b if b != 0 else 0) >= 0", ""},
    {"h >= 4; w >= 4; h*w == 16*(h // 4)*(w // 4)", "h >= 4; h % 4 == 0; w >= 4; w % 4 == 0"},
    {"h*w == 16*(h // 4)*(w // 4)", "h == 0 or w % 4 == 0; w == 0 or h % 4 == 0"},
    {"h >= 1; w >= 1; n*h*w == 121*n*(h // 11)*(w // 11)",
     "h >= 1; w >= 1; n == 0 or h % 11 == 0; n == 0 or w % 11 == 0"},
    {"a >= 1; b >= 1; c >= 1; a*b*c == 8*(a // 2)*(b // 2)*(c // 2)",
     "a >= 2; a % 2 == 0; b >= 2; b % 2 == 0; c >= 2; c % 2 == 0"},
    {"h >= 4; w >= 4; (h - 2)*(w - 2) == 4*((h - 2) // 2)*((w - 2) // 2)",
     "h >= 4; h % 2 == 0; w >= 4; w % 2 == 0"},
    /* One factor is larger than its partner and one smaller, so 3 * 4 == 4 * 3 is a solution too. */
    {"h*w == 4*((h + 1) // 2)*(w // 2)", "h*w == 4*((h + 1) // 2)*(w // 2)"},
    {"h >= 6; w >= 6; (h // 2 - 2)*(w // 2 - 2) == 2916",
     "h >= 6; w >= 6; (h // 2 - 2)*(w // 2 - 2) == 2916"},
    {"h >= 1; h <= 2 or (h + 1) // 2 == 8*((h + 15) // 16)", "h >= 1; h <= 2 or h % 16 in (0, 15)"},
    {"n == 0 or n >= 4; n > s", "n >= 4; n > s"},
};

/* The dims that the builder gives to the elements of boolean tensors. */
#define AT_LEAST(a, b) "min(max(" a " - " b " + 1, 0), 1)"
#define EQUAL(a, b) "(1 - min(max(" a " - " b ", " b " - " a "), 1))"

static const char *const truth_values[][2] = {
    {AT_LEAST("n", "6"), "n >= 6"},
    {"1 - " AT_LEAST("n", "s"), "s > n"},
    {EQUAL("n", "1"), "n == 1"},
    {"1 - " EQUAL("n", "1"), "n != 1"},
    {"1 - " EQUAL("n", "s"), "n != s"},
    {EQUAL("h % 2", "0"), "h % 2 == 0"},
    {EQUAL("h % 3", "1"), "h % 3 == 1"},
    {EQUAL("n*s", "h"), "n*s == h"},
    {"min(" EQUAL("n", "1") ", 1 - " EQUAL("s", "2") ")", "n == 1 and s != 2"},
    {"max(" EQUAL("n", "1") ", " EQUAL("n", "7") ")", "n in (1, 7)"},
    {"min(" AT_LEAST("n", "3") ", max(" AT_LEAST("h", "w") ", " EQUAL("s", "4") "))",
     "n >= 3 and (h >= w or s == 4)"},
    {AT_LEAST("n", "3") " * " EQUAL("s", "4"), "n >= 3 and s == 4"},
    {AT_LEAST("n", "3") " + " EQUAL("s", "4") " * (1 - " AT_LEAST("n", "3") ")", "n >= 3 or s == 4"},
};

BENCH_TEST(a_truth_value_reads_as_a_plain_predicate)
{
    state("");
    Dim element = facts_simplify(facts, dim(truth_values[index][0]));
    ck_assert_str_eq(pred_string(bench.arena, facts_simplify_pred(facts, pred_not(pred_is(element, 0)))),
                     truth_values[index][1]);
    ck_assert(facts_simplify_pred(facts, pred_is(element, 0)) == pred_not(pred(truth_values[index][1])));
}

static const char *const bounds[][2] = {
    {"3*i < n", "(n - 1) // 3"},
    {"i < n and i <= s", "min(n - 1, s)"},
    {"i == 0", "0"},
    {"i < n and s == 1", "n - 1 if s == 1 else -1"},
    {"i > n", NULL},
    {"i != n", NULL},
    {"n >= 1", NULL},
};

BENCH_TEST(a_predicate_bounds_a_symbol)
{
    Dim most;
    bool found = pred_bounds_above(pred(bounds[index][0]), dim("i"), &most);
    ck_assert_pstr_eq(found ? dim_string(bench.arena, most) : NULL, bounds[index][1]);
}

BENCH_TEST(constraints_are_solved)
{
    state(solved[index][0]);
    ck_assert_str_eq(joined(facts_accepts(facts, bench.arena)), solved[index][1]);
}

BENCH_TEST(a_test_for_zero_stays_before_the_division)
{
    const char *ordered = "n == 0 or (b + c) // n == 0 or a // ((b + c) // n) >= 2 or a // n >= 9";
    ck_assert_str_eq(pred_string(bench.arena, pred(ordered)), ordered);
    ck_assert_str_eq(pred_string(bench.arena, pred("a % n == 0 or n == 0")), "n == 0 or a % n == 0");
}

BENCH_TEST(a_given_bound_says_nothing_of_the_inputs)
{
    state("k == 3");
    facts_add(facts, pred("k <= n"), FACT_GIVEN, "a count");
    ck_assert_int_eq(facts_decide(facts, pred("n >= 3")), TRUTH_UNKNOWN);
}

BENCH_TEST(a_refused_size_is_explained)
{
    state("h >= 8; w % 8 == 0; w >= h");
    SymbolSizes sizes = {(SymbolSize[]){{dim("h"), 20}, {dim("w"), 33}}, 2};
    Text text = {.arena = bench.arena};
    pred_print_at(&text, facts_first_broken(facts, bench.arena, sizes)->pred, sizes);
    ck_assert_str_eq(text_string(&text), "33 % 8 == 0");
    Neighbours nearest = facts_nearest(facts, bench.arena, sizes, dim("w"));
    ck_assert(nearest.below == 32 && nearest.above == 40);

    SymbolSizes example;
    ck_assert(facts_example(facts, bench.arena, (SymbolSizes){sizes.items, 1}, &example));
    ck_assert(example.count == 2 && example.items[0].value == 20 && example.items[1].value == 24);
    ck_assert(!facts_example(facts, bench.arena, sizes, &example));
}

BENCH_TEST(the_blame_falls_on_the_symbol_that_can_mend_it)
{
    state("h >= 4; w >= 4; n*h*w == 16*n*(h // 4)*(w // 4)");
    SymbolSizes sizes = {(SymbolSize[]){{dim("n"), 1}, {dim("h"), 32}, {dim("w"), 33}}, 3};
    Blame blame = facts_blame(facts, bench.arena, sizes, facts_first_broken(facts, bench.arena, sizes));
    ck_assert(blame.pred == pred("n == 0 or w % 4 == 0") && blame.count == 1 &&
              blame.culprits[0] == dim("w"));
    ck_assert(blame.nearest[0].below == 32 && blame.nearest[0].above == 36);
    ck_assert_int_eq(facts_nearest(facts, bench.arena, (SymbolSizes){sizes.items + 2, 1}, dim("w")).above,
                     36);

    state("h == 0 or w % 4 == 0; h >= 4");
    sizes = (SymbolSizes){(SymbolSize[]){{dim("w"), 3}}, 1};
    const Fact *broken = facts_first_broken(facts, bench.arena, sizes);
    ck_assert(broken->pred == pred("h == 0 or w % 4 == 0"));
    blame = facts_blame(facts, bench.arena, sizes, broken);
    ck_assert(blame.nearest[0].below == -1 && blame.nearest[0].above == 4);
}

BENCH_TEST(each_solved_predicate_has_a_reason)
{
    state("h % 2 == 0; h >= 1; h % 3 == 0");
    Preds accepts = facts_accepts(facts, bench.arena);
    ck_assert_str_eq(joined(accepts), "h >= 6; h % 6 == 0");
    ck_assert(facts_reason_for(facts, bench.arena, accepts, 0) == facts_get(facts, 1));
    ck_assert(facts_reason_for(facts, bench.arena, accepts, 1) != facts_get(facts, 1));
}

static const struct {
    const char *facts;
    int64_t h, w;
} typical[] = {
    {"h >= 1; w <= 8", 256, 8},
    {"h + w <= 64", 32, 32},
    {"h % 7 == 0; w >= 1000", 259, 1008},
    {"(h // 16)*(w // 16) == 196", 224, 224},
    {"h == 0; w > h", 0, 256},
};

BENCH_TEST(typical_sizes_are_accepted_and_near_the_wanted_ones)
{
    state(typical[index].facts);
    SymbolSize sizes[] = {{dim("h"), 256}, {dim("w"), 256}};
    ck_assert(facts_typical(facts, bench.arena, sizes, 2));
    ck_assert_int_eq(sizes[0].value, typical[index].h);
    ck_assert_int_eq(sizes[1].value, typical[index].w);
}

BENCH_TEST(a_data_dependent_size_follows_the_typical_inputs)
{
    state("n >= 1; k <= n");
    SymbolSize sizes[] = {{dim("n"), 2}, {dim("k"), 256}};
    ck_assert(facts_typical(facts, bench.arena, sizes, 2) && sizes[0].value == 2 && sizes[1].value == 2);
}

static const char *const series[] = {
    "s",
    "s + i",
    "(s + i)*(s + i)*i",
    "min(i + 1, s)",
    "max(s - 2*i, 0)*i",
    "(i + s) // 3",
    "i if i > s else 7",
    "min(i + 1, t) - min(i, t)",
    "min(i // 2, s)",
};

static Dim value_of_symbol(void *values, Dim symbol)
{
    return dim_like(symbol, ((const int *)values)[symbol == dim("i") ? 0 : symbol == dim("s") ? 1 : 2]);
}

BENCH_TEST(a_closed_form_equals_its_sum)
{
    state("");
    Dim term = dim(series[index]), formula = facts_sum_over(facts, term, dim("i"), dim("t"));
    ck_assert_ptr_nonnull(formula);
    for (int s = 0; s < 9; s++)
        for (int t = 0; t < 12; t++) {
            Dim sum = dim("0");
            for (int i = 0; i < t; i++)
                sum = dim_add(sum, dim_substitute(term, value_of_symbol, (int[]){i, s, t}));
            ck_assert(dim_substitute(formula, value_of_symbol, (int[]){-1, s, t}) == sum);
        }
    ck_assert_ptr_null(facts_sum_over(facts, dim("s // (i + 1)"), dim("i"), dim("t")));
}

BENCH_TEST(explanations_hold_only_the_facts_that_matter)
{
    state("a <= b; c >= 2; c <= b; b <= 9; d == 3");
    ck_assert_str_eq(listed(facts_behind(facts, bench.arena, pred("min(a, 9) == a"))), "b >= a; b <= 9");
    ck_assert_str_eq(listed(facts_about(facts, bench.arena, dim("c"))), "c >= 2; b >= c");
    EXPECT_FAILURE(facts_add(facts, pred("a >= 10"), FACT_REQUIRED, "it is needed"), "b <= 9");
    ck_assert_ptr_null(strstr(bench.env->error.notes, "c >= 2"));
}

BENCH_TEST(a_counterexample_has_no_divisor_of_zero)
{
    state("");
    SymbolSizes sizes;
    ck_assert_int_eq(facts_check_claim(facts, bench.arena, pred("a // b >= 1"), &sizes), TRUTH_FALSE);
    for (int i = 0; i < sizes.count; i++)
        ck_assert(sizes.items[i].symbol != dim("b") || sizes.items[i].value > 0);
}

/* A true claim in new symbols, whose proof has a case for each order of three pairs. */
static Pred hard_claim(int number)
{
    Dim difference = dim("0");
    for (int pair = 0; pair < 3; pair++) {
        Dim a = dim(arena_format(bench.arena, "a%d_%d", number, pair));
        Dim b = dim(arena_format(bench.arena, "b%d_%d", number, pair));
        difference = dim_add(difference, dim_sub(dim_add(a, b), dim_add(dim_min(a, b), dim_max(a, b))));
    }
    return pred_at_least(difference, 0);
}

/* Asks hard questions until the prover refuses the work. That it does is what bounds its time. */
static void use_up_the_reserve(void)
{
    int proved = 0;
    while (proved < 200 && facts_prove(facts, hard_claim(proved)))
        proved++;
    ck_assert(proved > 0 && proved < 200);
}

/* Each of these needs isl. */
static const char *const easy[][2] = {
    {"a <= b; b + 2 <= c", "a < c"},
    {"", "min(a, b) + max(a, b) == a + b"},
    {"a <= 2*b; 3*b <= c", "3*a <= 2*c"},
    {"a + b + 3 <= 2*c; c <= a", "b + 3 <= a"},
};

BENCH_TEST(an_easy_question_is_answered_after_hard_ones)
{
    state(easy[index][0]);
    use_up_the_reserve();
    ck_assert(facts_prove(facts, pred(easy[index][1])));
}

BENCH_TEST(a_plain_contradiction_is_found_after_hard_questions)
{
    state("a < b; b < c");
    use_up_the_reserve();
    EXPECT_FAILURE(facts_add(facts, pred("c < a"), FACT_DECLARED, NULL), "contradicts");
}

BENCH_TEST(hard_questions_about_one_function_cost_another_nothing)
{
    Facts *other = facts_new(bench.context->pool);
    state("");
    use_up_the_reserve();
    ck_assert(facts_prove(other, hard_claim(0)));
}

BENCH_TEST(only_the_result_must_fit_in_64_bits)
{
    Evaluator *evaluator = evaluator_new(bench.arena);
    int n = evaluator_add_dim(evaluator, dim("n"));
    int least = evaluator_add_dim(evaluator, dim("min(n*n, 9223372036854775808 - n)"));
    int middle = evaluator_position(evaluator);
    evaluator_add_dim(evaluator, dim("n*n"));
    int64_t *slots = NEW_ARRAY(bench.arena, int64_t, evaluator_slot_count(evaluator));
    slots[n] = (int64_t)1 << 40;
    ck_assert(evaluator_run(evaluator, 0, middle, slots));
    ck_assert(slots[least] == INT64_MAX - slots[n] + 1);
    ck_assert(!evaluator_run(evaluator, middle, evaluator_position(evaluator), slots));
}

static void repeat(Dim (*operation)(Dim, Dim), const char *start, const char *operand)
{
    Dim result = dim(start);
    for (int i = 0; i < 2000; i++)
        result = operation(result, dim(operand));
}

BENCH_TEST(growth_ends_at_a_named_limit)
{
    EXPECT_FAILURE(repeat(dim_mul, "n", "2"), "limit of 1024 bits");
    EXPECT_FAILURE(repeat(dim_mul, "n", "n"), "limit of 64 factors");
    EXPECT_FAILURE(repeat(dim_floordiv, "n", "s"), "limit of 64 levels");
    EXPECT_FAILURE(repeat(dim_mul, "n", "a + b + c + d + e + f + g + h + i + j"), "limit of 4096 terms");
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, a_truth_value_reads_as_a_plain_predicate, 0, COUNT(truth_values));
    tcase_add_loop_test(tests, a_predicate_bounds_a_symbol, 0, COUNT(bounds));
    tcase_add_loop_test(tests, dims_take_their_simplest_form, 0, COUNT(simplest));
    tcase_add_loop_test(tests, questions_get_their_answers, 0, COUNT(questions));
    tcase_add_loop_test(tests, constraints_are_solved, 0, COUNT(solved));
    tcase_add_test(tests, a_test_for_zero_stays_before_the_division);
    tcase_add_test(tests, a_given_bound_says_nothing_of_the_inputs);
    tcase_add_test(tests, a_refused_size_is_explained);
    tcase_add_test(tests, the_blame_falls_on_the_symbol_that_can_mend_it);
    tcase_add_test(tests, a_data_dependent_size_follows_the_typical_inputs);
    tcase_add_test(tests, each_solved_predicate_has_a_reason);
    tcase_add_loop_test(tests, typical_sizes_are_accepted_and_near_the_wanted_ones, 0, COUNT(typical));
    tcase_add_loop_test(tests, a_closed_form_equals_its_sum, 0, COUNT(series));
    tcase_add_test(tests, explanations_hold_only_the_facts_that_matter);
    tcase_add_test(tests, a_counterexample_has_no_divisor_of_zero);
    tcase_add_loop_test(tests, an_easy_question_is_answered_after_hard_ones, 0, COUNT(easy));
    tcase_add_test(tests, a_plain_contradiction_is_found_after_hard_questions);
    tcase_add_test(tests, hard_questions_about_one_function_cost_another_nothing);
    tcase_add_test(tests, only_the_result_must_fit_in_64_bits);
    tcase_add_test(tests, growth_ends_at_a_named_limit);
}
