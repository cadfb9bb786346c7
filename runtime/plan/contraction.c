/* Plans matmul, conv and the windows as the heads of groups. */
#include "runtime/plan/group.h"

#include <math.h>
#include <string.h>

enum { MAX_FOLDED_COLUMNS = 1 << 20, FEW_CHANNELS = 4, MOST_PLANES = 7 };

static Layout floats_of(Planner *planner, Value x, Order order)
{
    return dtype_of(x) == F32 ? layout_of(planner, x) : packed_layout_of(planner, x, F32, order);
}

/* The same elements with an axis of size 1 at `at`. */
static Layout with_unit_axis(Planner *planner, Layout layout, int at)
{
    int rank = layout.shape.count + 1;
    const Dim *old = layout_strides(planner, &layout);
    Dim *shape = NEW_ARRAY(planner->arena, Dim, rank), *strides = NEW_ARRAY(planner->arena, Dim, rank);
    for (int i = 0; i < rank; i++) {
        shape[i] = i == at ? planner->one : layout.shape.items[i - (i > at)];
        strides[i] = i == at ? planner->one : old[i - (i > at)];
    }
    return (Layout){layout.storage, {shape, rank}, strides, layout.offset, row_major()};
}

static void describe_matmul(Planner *planner, const Node *node, Head *head)
{
    head->spec.kind = CONTRACT_MATMUL;
    head->x = floats_of(planner, node->operands[0], row_major());
    head->w = floats_of(planner, node->operands[1], row_major());
    if (head->w.shape.count == 1) {
        head->w = with_unit_axis(planner, head->w, 1);
        head->result = with_unit_axis(planner, head->result, head->result.shape.count);
    }
    if (head->x.shape.count == 1) {
        head->x = with_unit_axis(planner, head->x, 0);
        head->result = with_unit_axis(planner, head->result, head->result.shape.count - 1);
    }
    while (head->x.shape.count < head->result.shape.count)
        head->x = with_unit_axis(planner, head->x, 0);
}

static void copy_ints(int64_t *to, const Node *node, const char *name)
{
    Ints ints = attr_ints(node, name);
    memcpy(to, ints.items, (size_t)ints.count * sizeof *to);
}

/* Whether each channel is on its own, and they are too few to fill a vector. */
static bool suits_planes(const Node *node)
{
    int64_t channels;
    if (!dim_as_int(dim_of(node->operands[0], 1), &channels) || channels > MOST_PLANES)
        return false;
    if (node->op->primitive != PRIM_CONV)
        return true;
    Ints dilations = attr_ints(node, "input_dilations");
    for (int i = 0; i < dilations.count; i++)
        if (dilations.items[i] != 1)
            return false;
    return attr_int(node, "groups") == channels && dim_is(dim_of(node->operands[1], 0), channels);
}

/* Vectors run along the channels where each is on its own, and many channels that lie far apart evict each
 * other from the cache. */
static bool wants_channels_last(const Node *node, const ContractSpec *spec)
{
    int64_t channels; /* of one group */
    if (spec->kind != CONTRACT_CONV)
        return true;
    return dim_as_int(dim_of(node->operands[1], 1), &channels) &&
           (channels > FEW_CHANNELS || (spec->groups > 1 && (channels == 1 || channels == FEW_CHANNELS)));
}

/* A term can be stored in the best order at no cost. What is in memory is copied only where that repays. */
static Layout spatial_input(Planner *planner, const Node *node, const ContractSpec *spec)
{
    Value x = node->operands[0];
    Order order = spec->planar ? row_major() : channels_last(rank_of(x));
    const Layout *own = place_of(planner, x)->layout;
    bool reorders = !own || ((spec->planar || wants_channels_last(node, spec)) &&
                             layout_strides(planner, own)[order.axes[rank_of(x) - 1]] != planner->one);
    return reorders ? packed_layout_of(planner, x, F32, order) : floats_of(planner, x, order);
}

static void describe_spatial(Planner *planner, const Node *node, Head *head)
{
    Value x = node->operands[0];
    Primitive primitive = node->op->primitive;
    ContractSpec *spec = &head->spec;
    spec->kind = primitive == PRIM_CONV         ? CONTRACT_CONV
                 : primitive == PRIM_WINDOW_MAX ? CONTRACT_WINDOW_MAX
                                                : CONTRACT_WINDOW_SUM;
    spec->spatial = rank_of(x) - 2;
    copy_ints(spec->strides, node, "strides");
    copy_ints(spec->dilations, node, "dilations");
    Dim *parameters = NEW_ARRAY(planner->arena, Dim, 2 * spec->spatial);
    head->parameters = (Dims){parameters, primitive == PRIM_CONV ? spec->spatial : 2 * spec->spatial};
    for (int i = 0; i < spec->spatial; i++) {
        parameters[i] = attr_dims(node, "low").items[i];
        if (primitive != PRIM_CONV)
            parameters[spec->spatial + i] = dim_const(planner->graph, attr_ints(node, "window").items[i]);
    }
    if (primitive == PRIM_CONV) {
        spec->groups = attr_int(node, "groups");
        copy_ints(spec->input_dilations, node, "input_dilations");
        head->w = floats_of(planner, node->operands[1], row_major());
    }
    head->x = spatial_input(planner, node, spec);
}

static bool has_modest_window(const Node *node)
{
    Ints window = attr_ints(node, "window");
    double taps = 1;
    for (int i = 0; i < window.count; i++)
        taps *= (double)window.items[i];
    return taps <= MAX_WINDOW_TAPS;
}

static bool suits_kernels(const Node *node)
{
    Value y = node->results[0];
    if (dtype_widened(dtype_of(y)) != F32)
        return false;
    switch (node->op->primitive) {
    case PRIM_MATMUL: return rank_of(y) + 2 <= MAX_RANK; /* a vector gets another axis */
    case PRIM_CONV: return rank_of(y) <= 2 + MAX_SPATIAL;
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM: return rank_of(y) <= 2 + MAX_SPATIAL && has_modest_window(node);
    default: return false;
    }
}

bool plan_contraction(Planner *planner, const Node *node)
{
    if (!suits_kernels(node))
        return false;
    Primitive primitive = node->op->primitive;
    Value y = node->results[0];
    bool is_matmul = primitive == PRIM_MATMUL;
    bool planar = !is_matmul && suits_planes(node);
    Order order = is_matmul || planar ? row_major() : channels_last(rank_of(y));
    Layout result = layout_new(planner, F32, shape_of(y), order);
    Head *head = NEW(planner->arena, Head);
    *head = (Head){.spec = {.isa = planner->isa, .planar = planar}, .name = node->op->name, .result = result};
    head->weights = is_matmul || primitive == PRIM_CONV ? node->operands[1] : NULL;
    (is_matmul ? describe_matmul : describe_spatial)(planner, node, head);

    Fused fused = *fused_load(planner, &result);
    fused.group->head = head;
    head->term = fused.term;
    if (is_matmul ? rank_of(node->operands[1]) > 1 : !planar)
        head->columns = fused.axes[is_matmul ? rank_of(y) - 1 : 1];
    fused.term = add_rounding(planner, fused.group, fused.term, dtype_of(y));
    set_fused(planner, y, fused);
    return true;
}

/* The kernel computes clamp(contraction * scale + bias + addend), with the scale folded into its weights. */
typedef struct Folding {
    Planner *planner;
    Head *head;
    Leaves space;
    uint32_t column_mask;
    Dim strides[MAX_RANK]; /* of the result, along the leaves */
    int64_t columns;       /* 0 if no factor or shift can be folded */
    bool packs;
    double *scale, *bias;
    const Layout *addend;
    ContractStep *step;
} Folding;

/* The operand of the head's only reader, if that is a load of f32. */
static const Mapped *partner(const Folding *folding)
{
    const Term *term = folding->head->term, *reader = term->reader;
    if (term->readers != 1 || !reader || !reader->b)
        return NULL;
    const Mapped *source = (reader->a == term ? reader->b : reader->a)->source;
    return source && source->layout.storage->dtype == F32 ? source : NULL;
}

/* Whether it has the result's strides along the leaves in `mask`, and is the same along the others. */
static bool varies_as(const Folding *folding, const Mapped *source, uint32_t mask)
{
    Dim strides[MAX_RANK];
    leaf_strides(folding->planner, source, &folding->space, strides);
    for (int i = 0; i < folding->space.count; i++)
        if (strides[i] != (mask >> i & 1 ? folding->strides[i] : folding->planner->zero))
            return false;
    return true;
}

static bool is_constant(const Folding *folding, const Mapped *source, uint32_t mask)
{
    const Storage *storage = source->layout.storage;
    int64_t offset;
    return storage->kind == BUFFER_CONSTANT && dim_as_int(source->layout.offset, &offset) && offset >= 0 &&
           offset + (mask ? folding->columns : 1) <= (int64_t)(storage->size / sizeof(float)) &&
           varies_as(folding, source, mask);
}

static double constant_at(const Mapped *source, int64_t index)
{
    int64_t offset = 0;
    dim_as_int(source->layout.offset, &offset);
    return scalar_load(F32, source->layout.storage->data, offset + index).f;
}

/* The reader becomes the head: it is now what the kernel leaves in the result. */
static void absorb_reader(Folding *folding)
{
    Term *old = folding->head->term, *reader = old->reader;
    (reader->a == old ? reader->b : reader->a)->readers--;
    old->readers = 0;
    reader->op = LINK_LOAD;
    reader->a = reader->b = NULL;
    reader->source = old->source;
    folding->head->term = reader;
}

static double *per_column(const Folding *folding, double *values, double start)
{
    if (values)
        return values;
    values = NEW_ARRAY(folding->planner->arena, double, folding->columns);
    for (int64_t i = 0; i < folding->columns; i++)
        values[i] = start;
    return values;
}

/* A factor is folded only if it cannot turn the weights into zeros or infinities. */
static bool is_tame(double factor)
{
    return factor == 0 || (fabs(factor) > 0x1p-40 && fabs(factor) < 0x1p40);
}

static bool fold_affine(Folding *folding)
{
    const Mapped *source = partner(folding);
    if (!source || !folding->columns)
        return false;
    const Term *reader = folding->head->term->reader;
    LinkOp op = reader->op;
    bool scales = op == LINK_MUL && folding->packs;
    bool shifts = op == LINK_ADD || (op == LINK_SUB && reader->a == folding->head->term);
    int64_t step = !is_constant(folding, source, 0);
    if (!(scales || shifts) || (step && !is_constant(folding, source, folding->column_mask)))
        return false;
    for (int64_t i = 0; scales && i < folding->columns; i++)
        if (!is_tame(constant_at(source, i * step) * (folding->scale ? folding->scale[i] : 1)))
            return false;
    if (scales)
        folding->scale = per_column(folding, folding->scale, 1);
    else
        folding->bias = per_column(folding, folding->bias, 0);
    for (int64_t i = 0; i < folding->columns; i++) {
        double number = constant_at(source, i * step);
        if (scales)
            folding->scale[i] *= number;
        if (folding->bias)
            folding->bias[i] =
                scales ? folding->bias[i] * number : folding->bias[i] + (op == LINK_SUB ? -number : number);
    }
    absorb_reader(folding);
    return true;
}

static void fold_addend(Folding *folding)
{
    const Mapped *source = partner(folding);
    if (source && folding->head->term->reader->op == LINK_ADD && varies_as(folding, source, UINT32_MAX)) {
        folding->addend = &source->layout;
        absorb_reader(folding);
    }
}

static void fold_bound(Folding *folding, LinkOp op, float *bound)
{
    const Mapped *source = partner(folding);
    if (!source || folding->head->term->reader->op != op || !is_constant(folding, source, 0))
        return;
    float number = (float)constant_at(source, 0);
    if (number >= folding->step->low && number <= folding->step->high) {
        *bound = number;
        folding->step->clamp = true;
        absorb_reader(folding);
    }
}

static const float *as_floats(Arena *arena, const double *values, int64_t count)
{
    float *floats = values ? NEW_ARRAY(arena, float, count) : NULL;
    for (int64_t i = 0; values && i < count; i++)
        floats[i] = (float)values[i];
    return floats;
}

static void fold_readers(Folding *folding, const Group *group)
{
    const Head *head = folding->head;
    folding->space = leaves_of(group->space);
    folding->column_mask = leaves_mask(&folding->space, head->columns);
    leaf_strides(folding->planner, head->term->source, &folding->space, folding->strides);
    Dims shape = head->result.shape;
    Dim columns = shape.items[head->spec.kind == CONTRACT_MATMUL ? shape.count - 1 : 1];
    if (head->spec.planar || !dim_as_int(columns, &folding->columns) || folding->columns > MAX_FOLDED_COLUMNS)
        folding->columns = 0;
    while (fold_affine(folding)) {
    }
    fold_addend(folding);
    fold_bound(folding, LINK_MAX, &folding->step->low);
    fold_bound(folding, LINK_MIN, &folding->step->high);
    fold_bound(folding, LINK_MAX, &folding->step->low);
}

static bool find_constant_weights(Planner *planner, Head *head)
{
    ContractSpec *spec = &head->spec;
    StridedCopy view;
    if (!head->weights || spec->planar || (spec->kind == CONTRACT_MATMUL && head->w.shape.count != 2))
        return false;
    spec->weights = constant_view(planner, &head->w, &view);
    if (!spec->weights)
        return false;
    spec->weight_blob = head->w.storage->blob;
    spec->weight_layout.rank = view.rank;
    memcpy(spec->weight_layout.shape, view.shape, sizeof view.shape);
    memcpy(spec->weight_layout.strides, view.from_strides, sizeof view.from_strides);
    return true;
}

/* Matmuls that use one constant as it is, as the steps of a recurrent network do, share its packed form. */
static const Contraction *make_contraction(Planner *planner, const Head *head)
{
    bool shares = head->spec.kind == CONTRACT_MATMUL && head->spec.weights && !head->spec.column_scale;
    const Contraction *contraction = shares ? map_get(&planner->packed, head->weights) : NULL;
    if (!contraction)
        contraction = contraction_new(&planner->program->arena, &head->spec);
    if (shares)
        map_put(planner->arena, &planner->packed, head->weights, contraction);
    return contraction;
}

ContractStep *lower_head(Planner *planner, Draft *draft)
{
    Head *head = draft->group->head;
    Arena *arena = &planner->program->arena;
    ContractStep *step = NEW(arena, ContractStep);
    *step = (ContractStep){.spatial = head->spec.spatial, .low = -INFINITY, .high = INFINITY};
    Folding folding = {
        .planner = planner, .head = head, .packs = find_constant_weights(planner, head), .step = step};
    if (!head->result.storage->live)
        fold_readers(&folding, draft->group);
    head->spec.column_scale = as_floats(planner->arena, folding.scale, folding.columns);
    step->bias = as_floats(arena, folding.bias, folding.columns);
    step->contraction = make_contraction(planner, head);

    draft->kind = &contract_step;
    draft->name = head->name;
    draft->detail = step;
    draft->parameters = head->parameters;
    draft_use(planner, draft, &head->result, true);
    draft_use(planner, draft, &head->x, false);
    if (head->weights && !folding.packs) {
        while (head->w.shape.count < head->result.shape.count)
            head->w = with_unit_axis(planner, head->w, 0);
        step->w = draft->uses.count;
        draft_use(planner, draft, &head->w, false);
    }
    if (folding.addend) {
        step->addend = draft->uses.count;
        draft_use(planner, draft, folding.addend, false);
    }
    return step;
}
