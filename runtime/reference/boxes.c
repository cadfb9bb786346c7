/* For each image and class, the boxes whose score is high enough go into a heap. They leave it best first,
 * until the limit is reached, and each is compared with the boxes that were kept before it. */
#include "runtime/reference/boxes.h"

#include "base/float_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK = 16 };

typedef struct Candidate {
    double score;
    int64_t box;
} Candidate;

typedef struct Box {
    double low[2], high[2];
} Box;

typedef struct Search {
    const BoxSettings *settings;
    const Tensor *boxes, *scores, *result;
    int64_t limit, box_count, kept_count;
    double most_overlap, least_score;
    bool has_least_score;
    Candidate *heap;
    Box *kept; /* of the current class */
} Search;

size_t suppression_scratch_bytes(const ReferenceCall *call)
{
    const Tensor *scores = &call->operands[SUPPRESS_SCORES];
    return tensor_count(scores) ? (size_t)scores->shape[2] * (sizeof(Candidate) + sizeof(Box)) : 0;
}

static inline double float_at(const Tensor *x, int64_t at)
{
    float narrow;
    if (x->dtype != F32)
        return scalar_load(x->dtype, x->data, at).f;
    memcpy(&narrow, (const char *)x->data + at * (int64_t)sizeof narrow, sizeof narrow);
    return narrow;
}

/* Each step rounds as f32 does, so that an overlap which equals the threshold there does so here. */
static double rounded(const Search *search, double x)
{
    return search->boxes->dtype == F64 ? x : (float)x;
}

static Box box_at(const Search *search, int64_t number)
{
    Box box;
    for (int i = 0; i < 2; i++) {
        double a = float_at(search->boxes, 4 * number + i), b = float_at(search->boxes, 4 * number + 2 + i);
        box.low[i] = search->settings->centred ? rounded(search, a - b / 2) : a < b ? a : b;
        box.high[i] = search->settings->centred ? rounded(search, a + b / 2) : a < b ? b : a;
    }
    return box;
}

static double area(const Search *search, const Box *box)
{
    double sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = rounded(search, rounded(search, box->high[i] - box->low[i]) + search->settings->inclusive);
    return rounded(search, sides[0] * sides[1]);
}

/* The intersection over the union, of boxes that touch. */
static double overlap(const Search *search, const Box *a, const Box *b)
{
    Box both;
    for (int i = 0; i < 2; i++) {
        both.low[i] = MAX(a->low[i], b->low[i]);
        both.high[i] = MIN(a->high[i], b->high[i]);
        if (both.high[i] < both.low[i]) /* a centred box with a negative size */
            return 0;
    }
    double shared = area(search, &both), sum = rounded(search, area(search, a) + area(search, b));
    return rounded(search, shared / rounded(search, sum - shared));
}

/* Most boxes lie apart. That is tested with one branch, since four would often be mispredicted. */
static bool is_suppressed(const Search *search, Box box, int64_t kept_count, double most_overlap)
{
    for (const Box *kept = search->kept; kept < search->kept + kept_count; kept++) {
        int touching_sides = (kept->low[0] <= box.high[0]) + (box.low[0] <= kept->high[0]) +
                             (kept->low[1] <= box.high[1]) + (box.low[1] <= kept->high[1]);
        if (touching_sides == 4 && overlap(search, &box, kept) > most_overlap)
            return true;
    }
    return false;
}

static inline bool is_better(Candidate a, Candidate b)
{
    return a.score != b.score ? a.score > b.score : a.box < b.box;
}

/* Puts the candidate in a heap that has its best on top, starting from the empty place `at`. */
static void sift_down(Candidate *heap, int64_t count, int64_t at, Candidate candidate)
{
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], candidate))
            break;
        heap[at] = heap[child];
    }
    heap[at] = candidate;
}

/* A detector's scores are mostly too low. The loop has no branch, so that the compiler can vectorise it. */
static bool block_is_too_low(const Tensor *scores, int64_t first, double least_score)
{
    if (scores->dtype != F32)
        return false;
    float block[BLOCK], least = (float)least_score;
    memcpy(block, (const char *)scores->data + first * (int64_t)sizeof *block, sizeof block);
    int high_enough = 0;
    for (int i = 0; i < BLOCK; i++)
        high_enough |= block[i] >= least;
    return !high_enough;
}

/* Returns how many there are. A score of NaN is never one. */
static int64_t heap_of_candidates(const Search *search, int64_t row)
{
    const Tensor scores = *search->scores;
    double least_score = search->has_least_score ? search->least_score : -INFINITY;
    int64_t count = 0, box_count = search->box_count;
    for (int64_t start = 0, first = row * box_count; start < box_count; start += BLOCK) {
        if (start + BLOCK <= box_count && block_is_too_low(&scores, first + start, least_score))
            continue;
        for (int64_t box = start; box < MIN(start + BLOCK, box_count); box++) {
            double score = float_at(&scores, first + box);
            if (score > least_score || (score == least_score && !search->has_least_score))
                search->heap[count++] = (Candidate){score, box};
        }
    }
    for (int64_t at = count / 2 - 1; at >= 0; at--)
        sift_down(search->heap, count, at, search->heap[at]);
    return count;
}

static void search_class(Search *search, int64_t image, int64_t category)
{
    int64_t left = heap_of_candidates(search, image * search->scores->shape[1] + category), kept = 0;
    double most_overlap = search->most_overlap, decay = search->settings->decay;
    while (left > 0 && kept < search->limit) {
        int64_t row[] = {image, category, search->heap->box};
        left--;
        sift_down(search->heap, left, 0, search->heap[left]);
        Box box = box_at(search, image * search->box_count + row[2]);
        if (is_suppressed(search, box, kept, most_overlap))
            continue;
        search->kept[kept++] = box;
        if (search->result)
            memcpy((char *)search->result->data + (size_t)search->kept_count * sizeof row, row, sizeof row);
        search->kept_count++;
        if (decay < 1 && most_overlap > 0.5)
            most_overlap = rounded(search, most_overlap * decay);
    }
}

bool search_boxes(const DecodedOp *op, ReferenceCall *call, int64_t *count)
{
    const Tensor *operands = call->operands, *scores = &operands[SUPPRESS_SCORES];
    Search search = {.settings = &op->boxes,
                     .boxes = &operands[SUPPRESS_BOXES],
                     .scores = scores,
                     .result = call->result,
                     .limit = scalar_load(I64, operands[SUPPRESS_LIMIT].data, 0).i,
                     .box_count = scores->shape[2],
                     .most_overlap = float_at(&operands[SUPPRESS_MOST_OVERLAP], 0),
                     .has_least_score = op->operand_count > SUPPRESS_LEAST_SCORE,
                     .heap = call->scratch};
    if (!(search.most_overlap >= 0 && search.most_overlap <= 1)) {
        char text[FLOAT_TEXT_SIZE];
        (void)snprintf(call->problem, sizeof call->problem,
                       "the threshold on the overlap must be from 0 to 1, not %s",
                       format_float(text, search.most_overlap, operands[SUPPRESS_MOST_OVERLAP].dtype != F64));
        return false;
    }
    if (search.has_least_score)
        search.least_score = float_at(&operands[SUPPRESS_LEAST_SCORE], 0);
    int64_t images = search.limit > 0 && tensor_count(scores) ? scores->shape[0] : 0;
    search.kept = images ? (Box *)(search.heap + search.box_count) : NULL;
    for (int64_t image = 0; image < images; image++)
        for (int64_t category = 0; category < scores->shape[1]; category++)
            search_class(&search, image, category);
    *count = search.kept_count;
    return true;
}

bool reference_suppress_boxes(const DecodedOp *op, ReferenceCall *call)
{
    int64_t count;
    return search_boxes(op, call, &count);
}
