#include "base/nearest.h"

#include <string.h>

enum { COMPARED = 64 };

static bool same_letter(char a, char b)
{
    return a == b || ((a | 0x20) == (b | 0x20) && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

/* Edits that turn a into b, without regard to case; swapping two neighbours counts as one. */
static int edit_distance(const char *a, int a_size, const char *b, int b_size)
{
    uint8_t cost[COMPARED + 1][COMPARED + 1];
    for (int i = 0; i <= a_size; i++)
        for (int j = 0; j <= b_size; j++) {
            int best = i + j;
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a_size][b_size];
}

void nearest_offer(Nearest *nearest, const char *name)
{
    int wanted_size = (int)strnlen(nearest->wanted, COMPARED), size = (int)strnlen(name, COMPARED);
    int distance = 2 * edit_distance(nearest->wanted, wanted_size, name, size);
    /* An abbreviation ("eps") is closer than its missing letters make it. */
    int shared = MIN(wanted_size, size);
    if (shared >= 3 && strncmp(nearest->wanted, name, (size_t)shared) == 0)
        distance = MIN(distance, 3);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

void fail_unknown(Env *env, Status status, const char *what, const Nearest *nearest)
{
    fail_begin(env, status, "unknown %s '%.200s'", what, nearest->wanted);
    if (nearest->best)
        error_note(&env->error, "help", "did you mean '%.200s'?", nearest->best);
    fail_raise(env);
}
