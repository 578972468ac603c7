// Trains random programs on random graphs. Whatever passes run, on whatever tier, the result must
// be that of the unplanned program on the reference; at any thread count it must be the same bits.
// A third of the programs hold a gradient, and their second derivatives meet central differences.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/ir/formula.h"
#include "support.h"

// From these seeds on, programs are made of formulas on the edges; are run on several threads; and
// are made of attention.
enum { FORMULA_SEEDS = 500, LARGE_SEEDS = 1000, ATTENTION_SEEDS = 2000, ATTENTION_PROGRAMS = 12 };
enum { PROGRAMS = 300, LARGE_PROGRAMS = 4, MOST_VALUES = 80, ALL_PASSES = (1 << PASS_COUNT) - 1 };

typedef struct Builder {
    Trainer *trainer;
    Program *p;
    Random random;
    Value values[MOST_VALUES]; // on node rows
    int count;
    Value updates[MOST_VALUES];
    int update_count;
    bool has_formulas;
    int place_of_force; // among the layers, or -1
} Builder;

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

// The losses, then what the steps did to each parameter, then the outputs.
typedef struct Outcome {
    double *numbers;
    int64_t ends[3];
} Outcome;

static void record(Pool *pool, Outcome *outcome, int part, double number) {
    int64_t at = outcome->ends[2];
    outcome->numbers = must_have(pool_reserve(pool, outcome->numbers, at + 1, sizeof(double)));
    outcome->numbers[at] = number;
    for (; part < 3; part++) outcome->ends[part]++;
}

static bool has_force(uint64_t seed) {
    return seed % 3 == 2 && seed < LARGE_SEEDS;
}

static bool has_formulas(uint64_t seed) {
    return seed % LARGE_SEEDS >= FORMULA_SEEDS;
}

static void start(Trainer *t, Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute) {
    compute.verifies_plans = true;
    must(trainer_init(t, dataset, compute, pool));
    t->loss = dataset->classes ? LOSS_CROSS_ENTROPY : LOSS_MSE;
    Builder b = {.trainer = t,
                 .p = &t->executable.program,
                 .random = random_stream(seed, "model", 0),
                 .has_formulas = has_formulas(seed),
                 .place_of_force = has_force(seed) ? (int)(seed / 3 % 2) : -1};
    Value output = seed >= ATTENTION_SEEDS ? attention_model(&b)
                   : b.has_formulas
                       ? random_model(&b, 2)
                       : random_model(&b, seed % 25 == 24 ? 40 : 1 + has_force(seed) + pick(&b, 9));
    Value loss = formula_mean_loss(b.p, plain_loss(t->loss), output);
    PlanRequest request = {.outputs = {[STAGE_TRAIN] = {&loss, 1}, [STAGE_EVALUATE] = {&output, 1}},
                           .updates = {b.updates, b.update_count},
                           .minimizes = true,
                           .optimizer = OP_SGD};
    t->batch_size = dataset->target_level == PER_GRAPH || (dataset->is_set && pick(&b, 2)) ? 3 : 0;
    request.fixed_data = !t->batch_size;
    request.evaluates_often = pick(&b, 2);
    must(trainer_compile(t, request, NULL));
    must(trainer_start(t, (InstanceOptions){0}));
    int64_t sizes[PART_COUNT];
    must(trainer_split(t, &(SplitOptions){.by_class = dataset->classes}, sizes));
    must(instance_reset(&t->instance, seed));
    t->instance.state.optimizers[0].rate = 0.05;
}

// The loss of a first step from the seed's weights, moved by `distance` along a direction.
static double loss_at(Trainer *t, uint64_t seed, const double *direction, double distance,
                      double rate) {
    double *weights = (double *)t->parameters->values;
    Operand loss;
    must(instance_reset(&t->instance, seed));
    for (size_t i = 0; direction && i < t->parameters->slot_bytes / sizeof(double); i++)
        weights[i] += distance * direction[i];
    t->instance.state.optimizers[0].rate = rate;
    must(instance_run(&t->instance, STAGE_TRAIN));
    must(instance_output(&t->instance, STAGE_TRAIN, 0, &loss));
    return *(const double *)loss.data;
}

// Whether a step's gradient has the slope that central differences find, along a random direction.
static bool slope_agrees(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute) {
    const double nudge = 1e-7;
    Trainer t;
    Random random = random_stream(seed, "direction", 0);
    start(&t, pool, dataset, seed, compute);
    must(trainer_select_example(&t));
    int64_t count = (int64_t)(t.parameters->slot_bytes / sizeof(double));
    double *first = must_have(pool_array(pool, count, sizeof *first)),
           *weights = (double *)t.parameters->values;
    double *direction = must_have(pool_zeros(pool, count, sizeof *direction)), slope = 0, size = 0;
    memcpy(first, weights, t.parameters->slot_bytes);
    loss_at(&t, seed, NULL, 0, 1);
    for (int32_t p = 0; p < t.parameters->count; p++) {
        Type type = parameter_type(&t.parameters->items[p]);
        int64_t offset = (double *)parameter_data(t.parameters, p) - weights;
        for (int64_t cell = 0;
             t.parameters->items[p].kind == KIND_WEIGHT && cell < (int64_t)type.height * type.width;
             cell++) {
            int64_t i = offset + cell / type.width * padded_stride(type.width) + cell % type.width;
            direction[i] = 2 * random_uniform(&random) - 1;
            slope += (first[i] - weights[i]) * direction[i];
            size += pow(first[i] - weights[i], 2);
        }
    }
    double measured =
        (loss_at(&t, seed, direction, nudge, 0) - loss_at(&t, seed, direction, -nudge, 0)) /
        (2 * nudge);
    trainer_free(&t);
    if (fabs(measured - slope) <= 1e-5 * sqrt(size) + 1e-7) return true;
    printf("# seed %llu has the slope %.9g, and differences give %.9g\n", (unsigned long long)seed,
           slope, measured);
    return false;
}

// The first weights are off by up to the fraction `noise`, as the trial's number draws it.
static Outcome train_from(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute,
                          double noise, int trial) {
    Trainer t;
    start(&t, pool, dataset, seed, compute);
    Random random = random_stream(seed, "noise", (uint64_t)trial);
    Numbers weights = {t.parameters->values, compute.backend->real};
    for (int64_t i = 0;
         noise && i < (int64_t)(t.parameters->slot_bytes / dtype_bytes(weights.dtype)); i++)
        set_number(weights, i,
                   number_at(weights, i) * (1 + (2 * random_uniform(&random) - 1) * noise));
    TensorSet before, after;
    Predictions outputs;
    Outcome outcome = {0};
    must(parameters_export(t.parameters, pool, &before));
    for (int epoch = 1; epoch <= 2; epoch++) {
        EpochProgress progress = {0};
        must(trainer_train_epoch(&t, epoch, &progress));
        record(pool, &outcome, 0, progress.loss.total / progress.loss.examples);
        must(trainer_predict(&t, pool, &outputs));
    }
    must(parameters_fetch(t.parameters));
    must(parameters_export(t.parameters, pool, &after));
    for (int i = 0; i < after.count; i++) {
        for (int64_t j = 0; j < after.tensors[i].count; j++) {
            record(pool, &outcome, 1,
                   number_at(after.tensors[i].values, j) - number_at(before.tensors[i].values, j));
        }
    }
    for (int64_t i = 0; i < outputs.rows * outputs.width; i++)
        record(pool, &outcome, 2, number_at(outputs.values, i));
    trainer_free(&t);
    return outcome;
}

static Outcome train(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute) {
    return train_from(pool, dataset, seed, compute, 0, 0);
}

static bool is_close(Outcome got, Outcome want, DType dtype) {
    // In bfloat16 another unit may be active, or another edge win, so only gross faults show.
    static const double tolerances[][4] = {[DTYPE_F32] = {1e-4, 2e-3, 2e-4, 1e-6},
                                           [DTYPE_F64] = {1e-12, 1e-10, 1e-11, 1e-14},
                                           [DTYPE_BF16] = {3e-2, 0.5, 0.2, 1e-3}};
    for (int64_t part = 0, i = 0; part < 3; part++) {
        double miss = 0, size = 0;
        for (; i < want.ends[part]; i++) {
            miss += pow(got.numbers[i] - want.numbers[i], 2);
            size += pow(want.numbers[i], 2);
        }
        if (sqrt(miss) <= tolerances[dtype][part] * sqrt(size) + tolerances[dtype][3]) continue;
        printf("# part %d is off by %g of %g\n", (int)part, sqrt(miss), sqrt(size));
        return false;
    }
    return true;
}

// A force jumps where a unit turns on or another edge wins. If a few rounding errors in the weights
// take the reference backend itself past the tolerance, then no other can be held to it.
static bool is_chaotic(Pool *pool, const Dataset *dataset, uint64_t seed, Outcome want,
                       DType dtype) {
    static const double noise[] = {
        [DTYPE_F32] = 0x1p-22, [DTYPE_F64] = 0x1p-51, [DTYPE_BF16] = 0x1p-6};
    Compute compute = {
        .backend = reference_backend(dtype), .threads = 1, .skipped_passes = ALL_PASSES};
    for (int trial = 0; seed < LARGE_SEEDS && trial < 30; trial++) {
        if (is_close(train_from(pool, dataset, seed, compute, noise[dtype], trial), want, dtype))
            continue;
        printf("# seed %llu is too sensitive for %s\n", (unsigned long long)seed,
               DTYPE_OPTIONS[dtype]);
        return true;
    }
    return false;
}

static DatasetShape random_shape(Random *random, bool is_large) {
    DatasetShape shape = {.nodes = is_large ? 12000 : 30 + random_below(random, 200)};
    shape.sparse = random_below(random, 2);
    shape.features = (shape.sparse ? 16 : 1) + random_below(random, 40);
    shape.graphs = is_large || random_below(random, 3) ? 0 : 7;
    shape.per_graph = shape.graphs && random_below(random, 2);
    shape.classes = random_below(random, 3) ? 2 + random_below(random, 9) : 0;
    shape.weighted = random_below(random, 2);
    shape.edges_per_node = 0.5 + 3 * random_uniform(random);
    shape.train_share = shape.per_graph ? 0.8 : pow(random_uniform(random), 3);
    return shape;
}

static bool holds_on_device(Pool *pool, const Dataset *dataset, uint64_t seed, Compute compute,
                            Outcome want) {
    static const char *const settings[] = {
        "tiling=auto",
        "tiling=on",
        "tiling=on,tile=16x8,group_size=8,reorder=degree",
        "tiling=off,group_size=8,reorder=community",
        "tiling=on,tile=16x16",
    };
    Random random = random_stream(seed, "device", 0);
    for (int i = 0; i < 2; i++) {
        compute.settings = settings[random_below(&random, COUNT(settings))];
        compute.skipped_passes = i ? (unsigned)random_below(&random, ALL_PASSES + 1) : 0;
        if (is_close(train(pool, dataset, seed, compute), want, compute.dtype)) continue;
        if (is_chaotic(pool, dataset, seed, want, compute.dtype)) continue;
        printf("# seed %llu with %s, skipping %#x\n", (unsigned long long)seed, compute.settings,
               compute.skipped_passes);
        return false;
    }
    return true;
}

// On the device, or without one on every CPU tier.
static bool program_holds(uint64_t seed, DType dtype, const Compute *device) {
    Random random = random_stream(seed, "data", 0);
    bool is_large = seed >= LARGE_SEEDS;
    DatasetShape shape = random_shape(&random, is_large);
    if (seed >= ATTENTION_SEEDS || (is_large && has_formulas(seed))) shape.nodes /= 8;
    if (has_formulas(seed) && !is_large)
        shape.nodes = 30 + shape.nodes / 4, shape.edges_per_node *= 3;
    Dataset dataset;
    random_dataset(&dataset, shape, &random);
    Pool pool = test_pool();
    Outcome want = train(
        &pool, &dataset, seed,
        (Compute){.backend = reference_backend(dtype), .threads = 1, .skipped_passes = ALL_PASSES});
    bool holds = !device || holds_on_device(&pool, &dataset, seed, *device, want);
    for (int rank = 0; !device && holds && tuned_backend(dtype, rank); rank++) {
        unsigned choices[] = {0, (unsigned)random_below(&random, ALL_PASSES + 1)};
        for (int i = 0; holds && i < (is_large ? 1 : 2); i++) {
            Compute compute = {.backend = tuned_backend(dtype, rank),
                               .dtype = dtype,
                               .threads = 1,
                               .skipped_passes = choices[i]};
            Outcome got = train(&pool, &dataset, seed, compute);
            holds = is_close(got, want, dtype) || is_chaotic(&pool, &dataset, seed, want, dtype);
            for (compute.threads = 2; holds && is_large && compute.threads < 6;
                 compute.threads += 3) {
                Outcome threaded = train(&pool, &dataset, seed, compute);
                holds =
                    !memcmp(threaded.numbers, got.numbers, (size_t)got.ends[2] * sizeof(double));
            }
            if (!holds) {
                printf("# seed %llu on %s, skipping %#x\n", (unsigned long long)seed,
                       compute.backend->name, choices[i]);
            }
        }
    }
    if (holds && !device && dtype == DTYPE_F64 && has_force(seed))
        holds = slope_agrees(
            &pool, &dataset, seed,
            (Compute){.backend = tuned_backend(dtype, 0), .dtype = dtype, .threads = 1});
    pool_clear(&pool);
    pool_clear(&dataset.pool);
    return holds;
}

static void test_seeds(DType dtype, uint64_t from, uint64_t programs, const Compute *device,
                       int one_in) {
    for (uint64_t first = from; first < from + programs; first += 25) {
        bool holds = true;
        int count = 0;
        for (uint64_t seed = first; seed < first + 25; seed++) {
            if (!is_in_sample((int64_t)seed, one_in)) continue;
            holds &= program_holds(seed, dtype, device);
            count++;
        }
        check(holds, "%d random programs in %s from seed %llu", count, DTYPE_OPTIONS[dtype],
              (unsigned long long)first);
    }
}

static void test_programs(DType dtype, uint64_t programs, bool on_device) {
    Compute opened = on_device ? open_test_device(dtype) : (Compute){0};
    const Compute *device = on_device ? &opened : NULL;
    int one_in = on_device ? 10 : 4;
    test_seeds(dtype, 0, programs, device, one_in);
    test_seeds(dtype, FORMULA_SEEDS, programs / 3, device, one_in);
    for (uint64_t seed = 0; seed < (device || dtype != DTYPE_F32 ? 1 : LARGE_PROGRAMS); seed++) {
        if (!is_in_sample((int64_t)seed + dtype + 1, one_in)) continue;
        check(program_holds(LARGE_SEEDS + FORMULA_SEEDS + seed, dtype, device),
              "large formulas %d in %s", (int)seed, DTYPE_OPTIONS[dtype]);
        check(program_holds(LARGE_SEEDS + seed, dtype, device), "large program %d in %s%s",
              (int)seed, DTYPE_OPTIONS[dtype], device ? "" : ", on 1, 2 and 5 threads");
    }
    for (uint64_t seed = 0; seed < (device || dtype != DTYPE_F32 ? 2 : ATTENTION_PROGRAMS);
         seed++) {
        if (!is_in_sample((int64_t)seed + 2 * (int64_t)dtype, one_in)) continue;
        check(program_holds(ATTENTION_SEEDS + seed, dtype, device), "attention program %d in %s",
              (int)seed, DTYPE_OPTIONS[dtype]);
    }
    close_compute(&opened);
}

// passes_test [PROGRAMS [cuda]]
int main(int argc, char **argv) {
    uint64_t programs = argc > 1 ? strtoull(argv[1], NULL, 10) : PROGRAMS;
    for (DType dtype = 0; dtype < DTYPE_I32; dtype++)
        test_programs(dtype, dtype == DTYPE_F32 ? programs : programs / 3, argc > 2);
    return finish_tests();
}
