/* Cuts a chain into the longest segments that there are loops for. */
#include "runtime/cpu/loop/loop.h"

#define SEGMENT_LINKS(a, b, c, d, e) {LINK_##a, LINK_##b, LINK_##c, LINK_##d, LINK_##e},
static const LinkOp patterns[][MAX_SEGMENT_LINKS] = {SEGMENTS(SEGMENT_LINKS)};

/* How many of the links a pattern covers, or 0. It may end with a store that the chain does not have there.
 * It may end with a reduction only if the value is stored or not needed any more. */
static int covered(const LinkOp *pattern, const Link *links, int count)
{
    int length = 0, matched = 0;
    while (length < MAX_SEGMENT_LINKS && pattern[length] != LINK_END)
        length++;
    while (matched < MIN(length, count) && links[matched].op == pattern[matched])
        matched++;
    if (pattern[length - 1] == LINK_STORE)
        return matched >= length - 1 ? matched : 0;
    if (matched < length)
        return 0;
    return length == 1 || pattern[length - 2] == LINK_STORE || length == count ||
                   links[length].op == LINK_LOAD
               ? length
               : 0;
}

static Segment choose_segment(const Link *links, int count, int *length)
{
    for (int i = 0; i < COUNT(patterns); i++) {
        *length = covered(patterns[i], links, count);
        if (*length)
            return (Segment)i;
    }
    *length = count > 1 && links[1].op == LINK_STORE ? 2 : 1;
    return SEGMENT_OTHER;
}

static void mark_accesses(Phase *phase)
{
    Link *links = phase->links.items;
    for (int i = 0; i < phase->links.count; i++) {
        if (links[i].home != HOME_ACCESS)
            continue;
        links[i].first = i;
        links[i].last = i + 1 == phase->links.count || links[i + 1].op == LINK_LOAD;
        for (int earlier = 0; earlier < i; earlier++)
            if (links[earlier].home == HOME_ACCESS && links[earlier].index == links[i].index) {
                links[i].first = links[earlier].first;
                links[earlier].last = false;
            }
    }
}

void cut_chain(Arena *arena, Phase *phase, const Link *chain, int count)
{
    Link source = {.op = LINK_LOAD}; /* where the accumulator is */
    for (int at = 0, length; at < count; at += length) {
        if (chain[at].op == LINK_LOAD) {
            source = chain[at];
            length = 1;
            continue;
        }
        Segment segment = choose_segment(chain + at, count - at, &length);
        PUSH(arena, &phase->cuts, (Cut){segment, phase->links.count});
        PUSH(arena, &phase->links, source);
        for (int i = at; i < at + length; i++) {
            PUSH(arena, &phase->links, chain[i]);
            if (chain[i].op == LINK_STORE && (chain[i].home != HOME_ACCESS || length > 1))
                source = (Link){.op = LINK_LOAD, .home = chain[i].home, .index = chain[i].index};
        }
        LinkOp last = chain[at + length - 1].op;
        if (last != LINK_STORE && !link_reduces(last)) {
            PUSH(arena, &phase->links, (Link){.op = LINK_STORE, .home = HOME_STRIP});
            source = (Link){.op = LINK_LOAD, .home = HOME_STRIP};
        }
    }
    mark_accesses(phase);
}
