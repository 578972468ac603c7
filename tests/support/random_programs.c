#include "random_programs.h"

#include "runtime/ir/formula.h"

static int pick(Builder *b, int bound) {
    return random_below(&b->random, bound);
}

static int32_t width_of(const Builder *b, Value x) {
    return type_of(b->p, x).width;
}

static Value apply(Builder *b, Op op, Value x, Value y, double a) {
    Value result;
    must(formula_apply(b->p, op, x, y, a, &result));
    return result;
}

static Value project(Builder *b, Value x, int32_t width) {
    return ir_linear(b->p, x,
                     add_weight(b->trainer, width, width_of(b, x), sqrt(3.0 / width_of(b, x))));
}

static Value any_linear(Builder *b, Value x) {
    static const int32_t widths[] = {1, 3, 8, 16, 21, 33, 40, 70};
    x = project(b, x, widths[pick(b, COUNT(widths))]);
    return pick(b, 2) ? x : apply(b, OP_ADD, x, add_weight(b->trainer, 1, width_of(b, x), 0.5), 0);
}

static Value activate(Builder *b, Value x) {
    static const Op ops[] = {OP_RELU, OP_RELU, OP_RELU,    OP_LEAKY_RELU,
                             OP_ELU,  OP_TANH, OP_SIGMOID, OP_ABS};
    Op op = ops[pick(b, COUNT(ops))];
    x = apply(b, op, x, NO_VALUE, op == OP_LEAKY_RELU || op == OP_ELU ? 0.3 : 0);
    return pick(b, 2) ? x : apply(b, OP_DROPOUT, x, NO_VALUE, 0.4);
}

static Value bounded_at(Builder *b, LinkRef link, Side side, Value x) {
    Value bounded = apply(b, OP_TANH, project(b, x, width_of(b, x)), NO_VALUE, 0);
    return ir_gather(b->p, relink(link, SIDE_ENTRIES, side), bounded);
}

// By a dot product or by addition. They are bounded, or a hub's would magnify every rounding.
static Value scores(Builder *b, LinkRef link, Value x, int32_t heads) {
    Value key = bounded_at(b, link, SIDE_COLUMNS, x), query = bounded_at(b, link, SIDE_ROWS, x);
    if (pick(b, 2)) {
        key = apply(b, OP_ADD, key, query, 0);
        key = pick(b, 2) ? apply(b, OP_RELU, key, NO_VALUE, 0)
                         : apply(b, OP_LEAKY_RELU, key, NO_VALUE, 0.2);
        query = add_weight(b->trainer, 1, width_of(b, x), 1);
    }
    return ir_regroup(b->p, OP_FOLD, apply(b, OP_MULTIPLY, query, key, 0), heads, 1);
}

// As wide as x, with as many heads as divide that.
static Value attention(Builder *b, LinkRef link, Value x) {
    int32_t width = width_of(b, x), heads = 1 + pick(b, 8);
    while (width % heads) heads--;
    LinkRef among = relink(link, pick(b, 3) ? SIDE_ROWS : SIDE_COLUMNS, SIDE_ENTRIES);
    Value shares = ir_softmax(b->p, among, scores(b, link, x, heads), NO_VALUE);
    if (pick(b, 2)) shares = apply(b, OP_DROPOUT, shares, NO_VALUE, 0.2);
    return heads == 1 ? shares : ir_regroup(b->p, OP_REPEAT, shares, width, 1);
}

static Value message(Builder *b, LinkRef link, Value x) {
    Value sent = ir_gather(b->p, relink(link, SIDE_ENTRIES, SIDE_COLUMNS), x);
    Type factor = row_type(rows_of_side(link, SIDE_ENTRIES), 1);
    for (int terms = pick(b, 3); terms > 0; terms--) {
        Value norm = ir_input(b->p, (InputKind)(INPUT_EDGE_WEIGHTS + pick(b, 5)), link, factor);
        Value received = ir_gather(b->p, relink(link, SIDE_ENTRIES, SIDE_ROWS), x);
        switch (pick(b, 14)) {
        case 0:
            sent = apply(b, OP_MULTIPLY, apply(b, OP_TANH, project(b, received, 1), NO_VALUE, 0),
                         sent, 0);
            break;
        case 1: sent = apply(b, OP_SUBTRACT, sent, ir_scale(b->p, received, 0.7), 0); break;
        case 2: sent = apply(b, OP_DIVIDE, sent, apply(b, OP_EXP, norm, NO_VALUE, 0), 0); break;
        case 3: sent = ir_scale(b->p, sent, 0.5); break;
        case 4:
            sent = apply(b, OP_MULTIPLY, sent, apply(b, OP_DROPOUT, norm, NO_VALUE, 0.3), 0);
            break;
        case 5:
            sent = apply(b, OP_MULTIPLY, sent,
                         apply(b, OP_SIGMOID, scores(b, link, x, 1), NO_VALUE, 0), 0);
            break;
        case 6:
        case 7: sent = apply(b, OP_MULTIPLY, attention(b, link, x), sent, 0); break;
        case 8: sent = apply(b, pick(b, 2) ? OP_ADD : OP_SUBTRACT, sent, norm, 0); break;
        case 9: sent = activate(b, project(b, sent, width_of(b, x))); break;
        case 10:
            sent = apply(b, pick(b, 2) ? OP_MULTIPLY : OP_SUBTRACT,
                         bounded_at(b, link, SIDE_ROWS, x), sent, 0);
            break;
        default: sent = apply(b, OP_MULTIPLY, sent, norm, 0);
        }
    }
    return sent;
}

static Value propagate(Builder *b, Value x) {
    static const MatrixRef graphs[] = {{.kind = MATRIX_EDGES},
                                       {.kind = MATRIX_LOOPED, .loop_weight = 1},
                                       {.kind = MATRIX_LOOPED, .loop_weight = 2}};
    static const Op ops[] = {OP_AGGREGATE_SUM, OP_AGGREGATE_SUM, OP_AGGREGATE_SUM, OP_AGGREGATE_MAX,
                             OP_AGGREGATE_MIN};
    LinkRef link = link_between(graphs[pick(b, COUNT(graphs))], SIDE_ROWS, SIDE_COLUMNS);
    Op op = ops[pick(b, COUNT(ops))];
    Value y = ir_aggregate(b->p, op, relink(link, SIDE_ROWS, SIDE_ENTRIES), message(b, link, x),
                           NO_VALUE);
    if (op == OP_AGGREGATE_SUM && pick(b, 2)) {
        Value degree = ir_input(b->p, INPUT_ENTRY_COUNTS, link, row_type(all_rows(ROWS_NODES), 1));
        y = apply(b, OP_DIVIDE, y, apply(b, OP_AT_LEAST, degree, NO_VALUE, 1), 0);
    }
    if (pick(b, 3)) return y;
    Value self = pick(b, 2) ? add_weight(b->trainer, 1, 1, 1) : ir_constant(b->p, 1.5);
    return apply(b, OP_ADD, y, apply(b, OP_MULTIPLY, x, self, 0), 0);
}

// As batch norm does, it reads every row and keeps a running value.
static Value centre(Builder *b, Value x) {
    Value mean =
        apply(b, OP_DIVIDE, ir_column_sum(b->p, x), ir_row_count(b->p, all_rows(ROWS_NODES)), 0);
    Parameters *parameters = b->trainer->parameters;
    must(parameters_add(parameters, (Parameter){KIND_BUFFER, 1, {width_of(b, x)}, .name = "mean"}));
    Value old = ir_parameter(b->p, parameters->count - 1, SLOT_VALUE, type_of(b->p, mean), false);
    must(formula_assign(b->p, old, ir_scale(b->p, mean, 0.5), &b->updates[b->update_count++]));
    return apply(b, OP_SUBTRACT, apply(b, OP_SUBTRACT, x, pick(b, 2) ? mean : old, 0), old, 0);
}

static Value combine(Builder *b, Value x) {
    Value y = b->values[pick(b, b->count)];
    if (pick(b, 4) == 0 && width_of(b, x) < 100) return apply(b, OP_CONCAT, x, y, 0);
    if (width_of(b, y) != width_of(b, x) && width_of(b, y) != 1) y = project(b, y, width_of(b, x));
    return pick(b, 3) ? apply(b, OP_ADD, y, ir_scale(b->p, x, 0.5), 0)
                      : apply(b, OP_MULTIPLY, x, apply(b, OP_TANH, y, NO_VALUE, 0), 0);
}

static Value normalize(Builder *b, Value x) {
    Value size = ir_row_sum(b->p, apply(b, OP_MULTIPLY, x, x, 0));
    return apply(b, OP_DIVIDE, x,
                 apply(b, OP_SQRT, apply(b, OP_AT_LEAST, size, NO_VALUE, 0.1), NO_VALUE, 0), 0);
}

// Along the reversed edges, within each graph, or among the rows.
static Value mix(Builder *b, Value x) {
    Program *p = b->p;
    LinkRef edges = link_between((MatrixRef){.kind = MATRIX_EDGES}, SIDE_COLUMNS, SIDE_ENTRIES);
    LinkRef members = link_between(matrix_for(MATRIX_MEMBERS, 0), SIDE_ROWS, SIDE_COLUMNS);
    LinkRef all = link_between(matrix_for(MATRIX_COMPLETE, 0), SIDE_ROWS, SIDE_ENTRIES);
    int32_t width = width_of(b, x);
    switch (pick(b, b->trainer->dataset->nodes < 300 ? 7 : 6)) {
    case 0:
        return ir_aggregate(p, (Op)(OP_AGGREGATE_SUM + pick(b, 3)), edges,
                            bounded_at(b, edges, SIDE_ROWS, x), NO_VALUE);
    case 1: {
        Value pooled = ir_aggregate(p, OP_AGGREGATE_MAX, members, x, NO_VALUE);
        return apply(
            b, OP_SUBTRACT, x,
            ir_gather(p, relink(members, SIDE_COLUMNS, SIDE_ROWS), ir_scale(p, pooled, 0.3)), 0);
    }
    case 2:
        return apply(b, OP_ADD, x, apply(b, pick(b, 2) ? OP_SHUFFLE : OP_NOISE, x, NO_VALUE, 0), 0);
    case 3: return apply(b, OP_SUBTRACT, apply(b, OP_SIN, x, NO_VALUE, 0), ir_row_max(p, x, 1), 0);
    case 4: {
        Value bounded = apply(b, OP_COS, project(b, x, 8), NO_VALUE, 0);
        return ir_linear(
            p, x,
            ir_scale(p, ir_outer(p, bounded, normalize(b, x)), 1.0 / b->trainer->dataset->nodes));
    }
    case 5: {
        Value product;
        must(formula_row_product(p, apply(b, OP_TANH, project(b, x, 6), NO_VALUE, 0),
                                 project(b, x, 12), 8, &product));
        return product;
    }
    default: {
        Value products = apply(b, OP_MULTIPLY, bounded_at(b, all, SIDE_ROWS, x),
                               bounded_at(b, all, SIDE_COLUMNS, x), 0);
        Value shares =
            ir_softmax(p, all, ir_scale(p, ir_row_sum(p, products), 1 / sqrt(width)), NO_VALUE);
        if (pick(b, 2)) shares = apply(b, OP_DROPOUT, shares, NO_VALUE, 0.2);
        Value sent = ir_gather(p, relink(all, SIDE_ENTRIES, SIDE_COLUMNS), x);
        return ir_aggregate(p, OP_AGGREGATE_SUM, all, apply(b, OP_MULTIPLY, shares, sent, 0),
                            NO_VALUE);
    }
    }
}

// Any formula of an edge's two ends, at the width of x. `known` has those made so far, to share.
static Value on_edges(Builder *b, LinkRef link, Value x, Value *known, int depth) {
    int32_t width = width_of(b, x);
    Value *slot = &known[pick(b, 3)];
    if (*slot != NO_VALUE && pick(b, 4) == 0) return *slot;
    if (depth == 0) return bounded_at(b, link, pick(b, 2) ? SIDE_ROWS : SIDE_COLUMNS, x);
    Value y = on_edges(b, link, x, known, depth - 1),
          other = on_edges(b, link, x, known, pick(b, depth));
    Value norm =
        ir_input(b->p, INPUT_NORM_BOTH, link, row_type(rows_of_side(link, SIDE_ENTRIES), 1));
    switch (pick(b, 12)) {
    case 9: return *slot = apply(b, OP_DIVIDE, project(b, y, width), ir_constant(b->p, 1.5), 0);
    case 8: return *slot = apply(b, OP_MULTIPLY, other, y, 0);
    case 0: return *slot = apply(b, OP_MULTIPLY, y, apply(b, OP_SIGMOID, other, NO_VALUE, 0), 0);
    case 1: return *slot = activate(b, apply(b, OP_SUBTRACT, y, other, 0));
    case 2: y = apply(b, OP_CONCAT, apply(b, OP_CONCAT, y, norm, 0), other, 0); break;
    case 3: y = apply(b, OP_CONCAT, other, apply(b, OP_SUBTRACT, y, other, 0), 0); break;
    case 4: return *slot = apply(b, OP_ADD, normalize(b, y), other, 0);
    case 5:
        return *slot = apply(b, OP_MULTIPLY, y, pick(b, 2) ? norm : ir_row_max(b->p, other, 1), 0);
    case 6:
        link = relink(link, pick(b, 3) ? SIDE_ROWS : SIDE_COLUMNS, SIDE_ENTRIES);
        return *slot = apply(b, OP_MULTIPLY, ir_softmax(b->p, link, y, NO_VALUE), other, 0);
    case 7:
        other = add_weight(b->trainer, EDGE_TYPES * width, width, sqrt(3.0 / width));
        return *slot = apply(b, OP_TYPED_MATMUL, y, other, 0);
    default: y = activate(b, apply(b, OP_ADD, y, other, 0));
    }
    return *slot = apply(b, OP_ADD, project(b, y, width), add_weight(b->trainer, 1, width, 0.5), 0);
}

// One to three reducers of formulas that have parts in common.
static Value reduce_formulas(Builder *b, Value x) {
    static const int32_t widths[] = {1, 5, 16, 24, 64, 70};
    LinkRef link = link_between((MatrixRef){.kind = MATRIX_EDGES}, SIDE_ROWS, SIDE_COLUMNS);
    Value known[] = {NO_VALUE, NO_VALUE, NO_VALUE},
          total = x = project(b, x, widths[pick(b, COUNT(widths))]);
    for (int reducers = 1 + pick(b, 3); reducers > 0; reducers--) {
        Value messages = on_edges(b, link, x, known, 1 + pick(b, 3));
        Op op = pick(b, 2) ? OP_AGGREGATE_SUM : (Op)(OP_AGGREGATE_MAX + pick(b, 2));
        LinkRef to = relink(link, pick(b, 5) ? SIDE_ROWS : SIDE_COLUMNS, SIDE_ENTRIES);
        total = apply(b, OP_ADD, total, ir_aggregate(b->p, op, to, messages, NO_VALUE), 0);
    }
    return normalize(b, total);
}

// The gradient of a few layers' energy, as a force is. Training then needs second derivatives.
static Value force(Builder *b, Value x) {
    static Value (*const layers[])(Builder *, Value) = {any_linear, propagate, propagate,
                                                        activate,   normalize, mix};
    Value point = apply(b, OP_TANH, project(b, x, 1 + pick(b, 20)), NO_VALUE, 0), y = point;
    for (int i = b->has_formulas ? 1 : 1 + pick(b, 3); i > 0; i--)
        y = (b->has_formulas ? reduce_formulas : layers[pick(b, COUNT(layers))])(b, y);
    y = apply(b, OP_SIN, ir_scale(b->p, y, 0.5), NO_VALUE, 0);
    return apply(b, OP_TANH, formula_gradient(b->p, y, point), NO_VALUE, 0);
}

static Value random_model(Builder *b, int length) {
    static Value (*const layers[])(Builder *, Value) = {
        any_linear, any_linear, any_linear, propagate, propagate, propagate, activate,
        activate,   combine,    combine,    normalize, centre,    mix,       mix,
    };
    const Dataset *dataset = b->trainer->dataset;
    Value x = formula_features(b->p, 0);
    // A long model has no aggregation, so that a group fills up.
    for (int i = 0; i < length; i++) {
        b->values[b->count++] = x;
        Value (*layer)(Builder *, Value) = layers[pick(b, COUNT(layers))];
        if (b->has_formulas) layer = reduce_formulas;
        if (i == b->place_of_force) layer = force;
        x = length > 20 && (layer == propagate || layer == centre || layer == mix) ? normalize(b, x)
                                                                                   : layer(b, x);
    }
    if (dataset->target_level == PER_GRAPH) {
        LinkRef members =
            link_between((MatrixRef){.kind = MATRIX_MEMBERS}, SIDE_ROWS, SIDE_COLUMNS);
        x = ir_scale(b->p,
                     ir_aggregate(b->p, (Op)(OP_AGGREGATE_SUM + pick(b, 3)), members, x, NO_VALUE),
                     0.2);
    }
    // Normalized, so that no program diverges.
    return project(b, normalize(b, x), dataset->classes ? dataset->classes : dataset->target_width);
}

// Steps over edges and over their receivers take turns, and some softmaxes are among senders'
// edges.
static Value attend(Builder *b, Value x) {
    static const int32_t head_counts[] = {1, 1, 3, 8, 8, 12};
    LinkRef link = link_between((MatrixRef){.kind = MATRIX_EDGES}, SIDE_ROWS, SIDE_COLUMNS);
    LinkRef incoming = relink(link, SIDE_ROWS, SIDE_ENTRIES);
    int32_t heads = head_counts[pick(b, COUNT(head_counts))], width = heads * (2 << pick(b, 3));
    Value narrow = project(b, x, heads), sent = project(b, x, width);
    Value shares = apply(b, OP_ADD, bounded_at(b, link, SIDE_COLUMNS, narrow),
                         bounded_at(b, link, SIDE_ROWS, narrow), 0);
    Value score = shares;
    for (int turns = 1 + pick(b, 3); turns > 0; turns--) {
        shares = pick(b, 2) ? activate(b, shares) : apply(b, OP_MULTIPLY, shares, score, 0);
        shares = ir_softmax(b->p, relink(link, pick(b, 4) ? SIDE_ROWS : SIDE_COLUMNS, SIDE_ENTRIES),
                            shares, NO_VALUE);
    }
    if (pick(b, 2)) shares = apply(b, OP_DROPOUT, shares, NO_VALUE, 0.2);
    if (heads > 1) shares = ir_regroup(b->p, OP_REPEAT, shares, width, 1);
    sent = ir_gather(b->p, relink(link, SIDE_ENTRIES, SIDE_COLUMNS), sent);
    return ir_aggregate(b->p, OP_AGGREGATE_SUM, incoming, apply(b, OP_MULTIPLY, shares, sent, 0),
                        NO_VALUE);
}

static Value attention_model(Builder *b) {
    const Dataset *dataset = b->trainer->dataset;
    Value x = attend(b, normalize(b, attend(b, formula_features(b->p, 0))));
    return project(b, normalize(b, x), dataset->classes ? dataset->classes : dataset->target_width);
}

Value trace_random_model(Builder *b, Trainer *trainer, uint64_t seed) {
    *b = (Builder){.trainer = trainer,
                   .p = &trainer->executable.program,
                   .random = random_stream(seed, "model", 0),
                   .has_formulas = has_formulas(seed),
                   .place_of_force = has_force(seed) ? (int)(seed / 3 % 2) : -1};
    if (seed >= ATTENTION_SEEDS) return attention_model(b);
    if (b->has_formulas) return random_model(b, 2);
    return random_model(b, seed % 25 == 24 ? 40 : 1 + has_force(seed) + pick(b, 9));
}
