/* The order in which cleanups end, and which of them a failure runs. */
#include "base/env.h"
#include "support/unit.h"

#include <string.h>

enum { A, B, C, D, CLEANUPS };

static Env env;
static Cleanup cleanups[CLEANUPS];
static char ran[CLEANUPS + 1]; /* their letters, in the order in which they ran */

static void note(void *cleanup)
{
    ran[strlen(ran)] = (char)('A' + ((Cleanup *)cleanup - cleanups));
}

static void begin(int which)
{
    defer(&env, &cleanups[which], note, &cleanups[which]);
}

static void reset(void)
{
    env_init(&env, NULL, 0);
    memset(ran, 0, sizeof ran);
}

static void end_two_out_of_order_and_fail(void *unused)
{
    (void)unused;
    for (int which = A; which < CLEANUPS; which++)
        begin(which);
    defer_run(&env, &cleanups[A]);
    defer_cancel(&env, &cleanups[C]);
    fail(&env, "stop");
}

START_TEST(a_failure_runs_the_pending_cleanups_newest_first)
{
    ck_assert(!protect(&env, end_two_out_of_order_and_fail, NULL));
    ck_assert_str_eq(ran, "ADB");
    ck_assert_ptr_null(env.cleanups);
}
END_TEST

static void end_an_outer_cleanup_and_fail(void *unused)
{
    (void)unused;
    begin(C);
    defer_run(&env, &cleanups[B]);
    fail(&env, "stop");
}

static void fail_under_two_handlers(void *unused)
{
    ck_assert(!protect(&env, end_an_outer_cleanup_and_fail, unused));
    ck_assert_str_eq(ran, "BC");
    begin(D);
    fail_raise(&env);
}

START_TEST(a_cleanup_may_end_under_a_later_handler)
{
    begin(A);
    begin(B);
    ck_assert(!protect(&env, fail_under_two_handlers, NULL));
    ck_assert_str_eq(ran, "BCD");
    ck_assert_ptr_eq(env.cleanups, &cleanups[A]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, reset, NULL);
    tcase_add_test(tests, a_failure_runs_the_pending_cleanups_newest_first);
    tcase_add_test(tests, a_cleanup_may_end_under_a_later_handler);
}
