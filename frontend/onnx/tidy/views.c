#include "frontend/onnx/tidy/views.h"

#include "ir/node.h"

static bool is_reshaping(const DocNode *node)
{
    return doc_node_is(node, "Reshape Flatten Squeeze Unsqueeze");
}

/* The axis of the node's own target that is -1, or -1. */
static int solved_axis(const Editor *editor, const DocNode *node, int rank)
{
    const DocValue *target = doc_node_is(node, "Reshape") ? input_of(node, 1) : NULL;
    Ints ints;
    bool is_constant = constant_ints(editor, target, &ints) && ints.count == rank;
    for (int axis = 0; target && axis < rank; axis++)
        if (is_constant ? ints.items[axis] == -1 : target->elements && dim_is(target->elements[axis], -1))
            return axis;
    return -1;
}

/* A constant target that gives the node's result from x at every size, with 0 for a dim that x has in the
 * same place and -1 for one other. A -1 cannot be solved beside a size of 0, so each other size must be
 * proved positive, unless it stood beside a -1 in the node's own target already. */
static bool constant_target(const Editor *editor, const DocNode *node, const DocValue *x, int64_t *target)
{
    Type type = node->outputs.items[0]->type;
    int solved = -1;
    for (int axis = 0; axis < type.rank; axis++) {
        if (dim_as_int(type.dims[axis], &target[axis]) && target[axis] > 0)
            continue;
        bool copies = x->has_type && axis < x->type.rank && x->type.dims[axis] == type.dims[axis];
        if (!copies && solved >= 0)
            return false;
        target[axis] = copies ? 0 : -1;
        solved = copies ? solved : axis;
    }
    int solved_before = solved_axis(editor, node, type.rank);
    for (int axis = 0; solved >= 0 && axis < type.rank; axis++) {
        bool was_beside_solved = solved_before >= 0 && axis != solved_before;
        if (axis != solved && !was_beside_solved && !editor_proves(editor, pred_at_least(type.dims[axis], 1)))
            return false;
    }
    return true;
}

/* The axes of size 1 that y has beyond those of x, if that is all the difference. */
static int inserted_axes(const DocValue *x, const DocValue *y, int64_t *axes)
{
    int count = 0, next = 0;
    for (int axis = 0; x->has_type && axis < y->type.rank; axis++) {
        if (next < x->type.rank && x->type.dims[next] == y->type.dims[axis])
            next++;
        else if (dim_is(y->type.dims[axis], 1))
            axes[count++] = axis;
        else
            return 0;
    }
    return x->has_type && next == x->type.rank ? count : 0;
}

static bool reshape_directly(Editor *editor, DocNode *node, DocValue *x)
{
    DocValue *y = node->outputs.items[0];
    int64_t list[MAX_RANK];
    int count = doc_node_is(node, "Reshape") && constant_target(editor, node, x, list)
                    ? 0
                    : inserted_axes(x, y, list);
    if (count && editor->document->opset >= 13) {
        set_op(editor, node, "Unsqueeze", DOC_VALUES(x, add_ints(editor, (Ints){list, count}, 1)));
    } else if (count) {
        set_op(editor, node, "Unsqueeze", DOC_VALUES(x));
        doc_set_attribute(editor->document, node, (Attr)A_INTS("axes", ((Ints){list, count})));
    } else if (constant_target(editor, node, x, list)) {
        set_op(editor, node, "Reshape", DOC_VALUES(x, add_ints(editor, (Ints){list, y->type.rank}, 1)));
    } else {
        return false;
    }
    return true;
}

/* A target in which no 0 can copy a size means the same for any input. */
static bool ignores_input_shape(const Editor *editor, const DocNode *node)
{
    const DocValue *target = doc_node_is(node, "Reshape") ? input_of(node, 1) : NULL;
    if (!target || doc_int(node, "allowzero", 0))
        return target != NULL;
    for (int axis = 0; target->elements && axis < node->outputs.items[0]->type.rank; axis++)
        if (!editor_proves(editor, pred_not(pred_is(target->elements[axis], 0))))
            return false;
    return target->elements != NULL;
}

bool shorten_reshape(Editor *editor, DocNode *node)
{
    DocValue *x = input_of(node, 0), *y = only_output(node);
    if (!is_reshaping(node) || !x || !y || !y->has_type || editor->document->opset < 5 || y->elements)
        return false;
    DocValue *root = is_reshaping(x->producer) && !x->producer->constrains ? input_of(x->producer, 0) : NULL;
    if (root && have_one_shape(root, y) && !node->constrains)
        return replace_value(editor, y, root);
    if (root && reshape_directly(editor, node, root))
        return false;
    if (root && ignores_input_shape(editor, node))
        set_input(editor, node, 0, root);
    else if (doc_node_is(node, "Reshape") && input_of(node, 1) && input_of(node, 1)->elements)
        reshape_directly(editor, node, x);
    return false;
}

bool drop_gather(Editor *editor, DocNode *node)
{
    DocValue *x = input_of(node, 0), *index = input_of(node, 1), *y = only_output(node);
    if (!doc_node_is(node, "Gather") || !x || !x->has_type || !index || !index->counts_up || !y ||
        !y->has_type)
        return false;
    int64_t axis = doc_int(node, "axis", 0);
    if (x->type.dims[axis < 0 ? axis + x->type.rank : axis] !=
        dim_product(editor_pool(editor), (Dims){index->type.dims, index->type.rank}))
        return false;
    DocValue *root = is_reshaping(x->producer) ? input_of(x->producer, 0) : x;
    if (have_one_shape(root, y))
        return replace_value(editor, y, root);
    if (editor->document->opset >= 5 && !reshape_directly(editor, node, root))
        reshape_directly(editor, node, x);
    return false;
}

/* Transposes. */

static bool permutation_of(const DocNode *node, int64_t *perm, int *rank)
{
    const AttributeProto *attribute = node ? onnx_find_attribute(node->proto, "perm") : NULL;
    if (!attribute || attribute->n_ints > MAX_RANK || !input_of(node, 0))
        return false;
    *rank = (int)attribute->n_ints;
    for (int i = 0; i < *rank; i++)
        if ((perm[i] = attribute->ints[i]) < 0 || perm[i] >= *rank)
            return false;
    return true;
}

static void become_transpose(Editor *editor, DocNode *node, DocValue *x, Ints perm)
{
    set_op(editor, node, "Transpose", DOC_VALUES(x));
    doc_set_attribute(editor->document, node, (Attr)A_INTS("perm", perm));
}

/* Whether each axis of `merged` is the product of the axes of x from firsts[axis] up to firsts[axis + 1]. */
static bool merges_axes(const DocValue *x, const DocValue *merged, int *firsts)
{
    int next = 0;
    for (int axis = 0; axis < merged->type.rank; axis++) {
        firsts[axis] = next;
        Dim product = dim_like(merged->type.dims[axis], 1);
        while (next < x->type.rank && (next == firsts[axis] || product != merged->type.dims[axis]))
            product = dim_mul(product, x->type.dims[next++]);
        if (product != merged->type.dims[axis])
            return false;
    }
    firsts[merged->type.rank] = next;
    return next == x->type.rank;
}

/* Reshape(Transpose(Reshape(x))), where the inner one merges axes and the outer one parts them again. */
static void lift_transpose(Editor *editor, DocNode *node)
{
    const DocNode *transpose = producer_if(input_of(node, 0), "Transpose");
    int64_t inner[MAX_RANK], perm[MAX_RANK];
    int rank, firsts[MAX_RANK + 1], count = 0;
    if (!permutation_of(transpose, inner, &rank))
        return;
    const DocValue *merged = input_of(transpose, 0), *y = only_output(node);
    DocValue *x = producer_if(merged, "Reshape") ? input_of(merged->producer, 0) : NULL;
    if (!x || !x->has_type || !merged->has_type || !y || !y->has_type || merged->type.rank != rank ||
        x->type.rank != y->type.rank || !merges_axes(x, merged, firsts))
        return;
    for (int i = 0; i < rank; i++)
        for (int axis = firsts[inner[i]]; axis < firsts[inner[i] + 1]; axis++) {
            if (count == y->type.rank || y->type.dims[count] != x->type.dims[axis])
                return;
            perm[count++] = axis;
        }
    become_transpose(editor, node, x, (Ints){perm, count});
}

bool merge_transposes(Editor *editor, DocNode *node)
{
    if (doc_node_is(node, "Reshape"))
        lift_transpose(editor, node);
    const DocNode *first =
        doc_node_is(node, "Transpose") ? producer_if(input_of(node, 0), "Transpose") : NULL;
    int64_t inner[MAX_RANK], outer[MAX_RANK];
    int inner_rank, rank;
    if (!permutation_of(first, inner, &inner_rank) || !permutation_of(node, outer, &rank) ||
        rank != inner_rank)
        return false;
    for (int i = 0; i < rank; i++)
        outer[i] = inner[outer[i]];
    become_transpose(editor, node, input_of(first, 0), (Ints){outer, rank});
    return false;
}

/* Slices. */

enum { STARTS, ENDS, AXES, STEPS, SLICE_LISTS };

/* Appends the constant lists of a Slice, with its axes counted from 0. */
static bool add_slice_lists(const Editor *editor, const DocNode *slice, int64_t lists[SLICE_LISTS][MAX_RANK],
                            int *count)
{
    const DocValue *x = input_of(slice, 0);
    Ints given[SLICE_LISTS];
    for (int k = 0; k < SLICE_LISTS; k++) {
        bool is_default = k == STEPS && !input_of(slice, k + 1);
        given[k] = NO_INTS;
        if (!is_default &&
            (!constant_ints(editor, input_of(slice, k + 1), &given[k]) || given[k].count != given[0].count))
            return false;
    }
    for (int i = 0; i < given[STARTS].count; i++, ++*count) {
        if (!x || !x->has_type || *count == MAX_RANK)
            return false;
        for (int k = 0; k < SLICE_LISTS; k++)
            lists[k][*count] = given[k].count ? given[k].items[i] : 1;
        lists[AXES][*count] += lists[AXES][*count] < 0 ? x->type.rank : 0;
        for (int earlier = 0; earlier < *count; earlier++)
            if (lists[AXES][earlier] == lists[AXES][*count])
                return false;
    }
    return true;
}

bool merge_slices(Editor *editor, DocNode *node)
{
    const DocNode *first = doc_node_is(node, "Slice") ? producer_if(input_of(node, 0), "Slice") : NULL;
    int64_t lists[SLICE_LISTS][MAX_RANK];
    int count = 0;
    if (!first || !add_slice_lists(editor, first, lists, &count) ||
        !add_slice_lists(editor, node, lists, &count))
        return false;
    set_input(editor, node, 0, input_of(first, 0));
    for (int k = 0; k < SLICE_LISTS; k++)
        set_input(editor, node, k + 1, add_ints(editor, (Ints){lists[k], count}, 1));
    return false;
}

/* Casts. */

static bool holds_every_value(DType to, DType from)
{
    if (from == BOOL || dtype_is_packed(from) || dtype_is_packed(to))
        return from == BOOL && !dtype_is_packed(to);
    if (dtype_is_float(from) != dtype_is_float(to) || to == BOOL)
        return false;
    return dtype_bits(to) > dtype_bits(from) && (dtype_is_signed(to) || !dtype_is_signed(from));
}

/* A cast to a wider type and back gives the value itself. */
bool merge_casts(Editor *editor, DocNode *node)
{
    DocValue *wide = input_of(node, 0), *y = only_output(node);
    DocValue *x = doc_node_is(node, "Cast") && producer_if(wide, "Cast") ? input_of(wide->producer, 0) : NULL;
    return x && y && x->has_type && wide->has_type && y->has_type && x->type.dtype == y->type.dtype &&
           holds_every_value(wide->type.dtype, x->type.dtype) && replace_value(editor, y, x);
}

/* Expands. */

static Dim dim_from_end(const DocValue *value, int from_end)
{
    return value && value->has_type && from_end <= value->type.rank
               ? value->type.dims[value->type.rank - from_end]
               : NULL;
}

/* Whether the node's result keeps its shape with x as its input number `index`. */
static bool broadcasts_alike(const DocNode *node, int index, const DocValue *x)
{
    const DocValue *y = node->outputs.items[0];
    for (int from_end = 1; from_end <= y->type.rank; from_end++) {
        bool is_given = false;
        for (int i = 0; i < node->inputs.count; i++)
            is_given |=
                dim_from_end(i == index ? x : input_of(node, i), from_end) == dim_from_end(y, from_end);
        if (!is_given)
            return false;
    }
    return true;
}

static bool broadcasts(const DocNode *node)
{
    return doc_node_is(node, "Add Sub Mul Div And Or Where Equal Less Greater LessOrEqual GreaterOrEqual");
}

/* A size that the input has already may as well be 1. */
static void shorten_target(Editor *editor, DocNode *expand)
{
    const DocValue *x = input_of(expand, 0), *y = expand->outputs.items[0], *target = input_of(expand, 1);
    int64_t sizes[MAX_RANK];
    for (int axis = 0; axis < y->type.rank; axis++)
        if (dim_from_end(x, y->type.rank - axis) == y->type.dims[axis])
            sizes[axis] = 1;
        else if (!dim_as_int(y->type.dims[axis], &sizes[axis]))
            return;
    if (target && target->elements && !expand->constrains)
        set_input(editor, expand, 1, add_ints(editor, (Ints){sizes, y->type.rank}, 1));
}

bool shorten_expand(Editor *editor, DocNode *node)
{
    const DocValue *y = only_output(node);
    if (!y || !y->has_type)
        return false;
    if (doc_node_is(node, "Expand"))
        shorten_target(editor, node);
    for (int i = 0; broadcasts(node) && i < node->inputs.count; i++) {
        const DocNode *expand = producer_if(input_of(node, i), "Expand");
        DocValue *x = expand ? input_of(expand, 0) : NULL;
        if (x && x->has_type && broadcasts_alike(node, i, x))
            set_input(editor, node, i, x);
    }
    return false;
}
