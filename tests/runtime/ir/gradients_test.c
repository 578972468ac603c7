// Checks every gradient rule against central differences, in float64. Each case is checked again
// with its gradient as the loss, which tries the rules of the operations that rules make.
#include <math.h>
#include <stdio.h>

#include "runtime/ir/formula.h"
#include "runtime/ir/gradient.h"
#include "runtime/ir/gradient_rules.h"
#include "runtime/ir/ops.h"
#include "support.h"

enum { NODES = 14, WIDTH = 3 };

typedef struct Case Case;
struct Case {
    Value (*build)(Trainer *s, const Case *c, Value x); // x has node rows, and learns
    Op op;
    double a;
};

static const LinkRef EDGES = {{.kind = MATRIX_EDGES}, SIDE_ROWS, SIDE_COLUMNS, ALL_HOPS};
static const LinkRef MEMBERS = {{.kind = MATRIX_MEMBERS}, SIDE_ROWS, SIDE_COLUMNS, ALL_HOPS};

static Value project(Trainer *s, Value x, int32_t width) {
    return ir_linear(&s->executable.program, x,
                     add_weight(s, width, type_of(&s->executable.program, x).width, 1));
}

static Value positive(Trainer *s, Value x) {
    return ir_unary(&s->executable.program, OP_EXP, ir_scale(&s->executable.program, x, 0.5), 0);
}

static Value unary(Trainer *s, const Case *c, Value x) {
    if (c->op == OP_LOG || c->op == OP_SQRT) x = positive(s, x);
    return ir_unary(&s->executable.program, c->op, x, c->a);
}

// Against a full operand, a column, a row and a number, on either side.
static Value binary(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value others[4], total = x;
    others[0] = project(s, x, WIDTH);
    others[1] = project(s, x, 1);
    others[2] = add_weight(s, 1, WIDTH, 1);
    others[3] = add_weight(s, 1, 1, 1);
    for (int i = 0; i < COUNT(others); i++) {
        total = ir_binary(p, OP_ADD, total, ir_binary(p, c->op, x, positive(s, others[i])));
        Value reversed = ir_binary(p, c->op, others[i], positive(s, x));
        total = ir_binary(p, OP_ADD, total, ir_scale(p, reversed, 0.5));
    }
    return total;
}

static Value on_weights(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value w = add_weight(s, WIDTH, 4, 1);
    w = ir_binary(p, OP_MULTIPLY, w, add_weight(s, 1, 4, 1));
    w = ir_binary(p, OP_ADD, w, add_weight(s, WIDTH, 1, 1));
    return ir_linear(p, x, ir_node(p, c->op, matrix_type(4, WIDTH), (Attributes){0}, 1, &w));
}

static Value sums(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value sum = c->op == OP_ROW_SUM ? ir_row_sum(p, x) : ir_column_sum(p, x);
    return ir_binary(p, OP_MULTIPLY, x,
                     ir_node(p, OP_COPY, type_of(p, x), (Attributes){0}, 1, &sum));
}

static Value concat(Trainer *s, const Case *c, Value x) {
    Value result;
    must(formula_apply(&s->executable.program, c->op, x, project(s, x, 2), 0, &result));
    return result;
}

static Value gate(Trainer *s, const Case *c, Value x) {
    Value result;
    must(formula_apply(&s->executable.program, c->op, x, project(s, x, 1), c->a, &result));
    return result;
}

static Value loss(Trainer *s, const Case *c, Value x) {
    (void)c;
    return formula_mean_loss(&s->executable.program, plain_loss(LOSS_CROSS_ENTROPY), x);
}

static Value over_senders(Trainer *s, const Case *c, Value x) {
    Type type = row_type(rows_of_side(EDGES, SIDE_ENTRIES), 1);
    Value weights =
        c->a > 0 ? ir_input(&s->executable.program, INPUT_NORM_BOTH, EDGES, type) : NO_VALUE;
    return ir_aggregate(&s->executable.program, c->op, EDGES, x, weights);
}

static Value with_learned_edge_weights(Trainer *s, const Case *c, Value x) {
    Value edge_weights =
        ir_gather(&s->executable.program, relink(EDGES, SIDE_ENTRIES, SIDE_ROWS), project(s, x, 1));
    return ir_aggregate(&s->executable.program, c->op, EDGES, x, edge_weights);
}

static Value between_ends(Trainer *s, const Case *c, Value x) {
    int32_t heads = (int32_t)c->a;
    return ir_dot(&s->executable.program, EDGES, project(s, x, 2 * heads), project(s, x, 2 * heads),
                  heads);
}

static Value additive(Trainer *s, const Case *c, Value x) {
    Value own = project(s, x, 4), other = project(s, x, 4);
    return ir_additive(&s->executable.program, EDGES, own, other, add_weight(s, 1, 4, 1),
                       (int32_t)c->a, 0.2);
}

static Value by_heads(Trainer *s, const Case *c, Value x) {
    Value edge_weights =
        ir_gather(&s->executable.program, relink(EDGES, SIDE_ENTRIES, SIDE_ROWS), project(s, x, 2));
    Node node =
        node_of(&s->executable.program, ir_aggregate(&s->executable.program, c->op, EDGES,
                                                     project(s, x, c->a ? 2 : 6), edge_weights));
    if (c->op == OP_AGGREGATE_MIN) node.attributes.variant = ADDS_EDGE_WEIGHTS;
    return program_add(&s->executable.program, node);
}

static Value softmax(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value scores =
        ir_binary(p, OP_MULTIPLY, ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_ROWS), x),
                  ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_COLUMNS), project(s, x, WIDTH)));
    return ir_softmax(p, relink(EDGES, (Side)c->a, SIDE_ENTRIES), scores, NO_VALUE);
}

static Value regroup(Trainer *s, const Case *c, Value x) {
    return ir_regroup(&s->executable.program, c->op, project(s, x, c->op == OP_FOLD ? 12 : 4),
                      c->op == OP_FOLD ? 4 : 12, (int32_t)c->a);
}

static Value reshaped_weight(Trainer *s, const Case *c, Value x) {
    (void)c;
    return ir_linear(&s->executable.program, x,
                     ir_reshape(&s->executable.program, add_weight(s, 2, 2 * WIDTH, 1), 4, WIDTH));
}

static Value slice(Trainer *s, const Case *c, Value x) {
    return ir_slice(&s->executable.program, project(s, x, 5), (int32_t)c->a, 2);
}

static Value over_edges(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value sent = ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_COLUMNS), x);
    Value received = ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_ROWS), positive(s, x));
    Value messages = ir_binary(p, OP_MULTIPLY, sent, received);
    return ir_aggregate(p, c->op, relink(EDGES, SIDE_ROWS, SIDE_ENTRIES), messages, NO_VALUE);
}

static Value over_graphs(Trainer *s, const Case *c, Value x) {
    return ir_aggregate(&s->executable.program, c->op, MEMBERS, x, NO_VALUE);
}

static Value row_maximum(Trainer *s, const Case *c, Value x) {
    return ir_row_max(&s->executable.program, project(s, x, 6), (int32_t)c->a);
}

static Value shuffled(Trainer *s, const Case *c, Value x) {
    Value result;
    must(formula_apply(&s->executable.program, c->op, x, NO_VALUE, 0, &result));
    return ir_binary(&s->executable.program, OP_MULTIPLY, result, positive(s, x));
}

static Value row_product(Trainer *s, const Case *c, Value x) {
    Value inputs[] = {project(s, x, 6), project(s, x, 12)};
    return ir_node(&s->executable.program, c->op, with_width(type_of(&s->executable.program, x), 8),
                   (Attributes){.variant = (int64_t)c->a}, 2, inputs);
}

// The weight depends on x, so that a second derivative passes through it.
static Value outer_sum(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value weight = ir_scale(p, ir_outer(p, project(s, x, 2), x), 0.2), result;
    if (c->op == OP_OUTER) return ir_linear(p, x, weight);
    Value codes =
        ir_binary(p, OP_GREATER, ir_slice(p, formula_features(p, 0), 0, 1), ir_constant(p, 0));
    must(formula_apply(p, OP_LOOKUP, codes, weight, 0, &result));
    return result;
}

// The weights depend on x, so that a second derivative passes through them.
static Value by_edge_type(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value sent = ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_COLUMNS), x), result;
    Value weights =
        ir_binary(p, OP_ADD, add_weight(s, EDGE_TYPES * WIDTH, WIDTH, 1), ir_column_sum(p, x));
    must(formula_apply(p, c->op, sent, ir_scale(p, weights, 0.2), 0, &result));
    if (c->a == 0) return result;
    Value slopes[] = {ir_unary(p, OP_SIN, result, 0), sent};
    return ir_node(p, OP_TYPED_OUTER, type_of(p, weights), (Attributes){0}, 2, slopes);
}

static Value to_senders(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Value received = ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_ROWS), positive(s, x));
    return ir_aggregate(p, c->op, relink(EDGES, SIDE_COLUMNS, SIDE_ENTRIES), received, NO_VALUE);
}

static Value onto_loops(Trainer *s, const Case *c, Value x) {
    (void)c;
    Program *p = &s->executable.program;
    Value result, sent = ir_gather(p, relink(EDGES, SIDE_ENTRIES, SIDE_COLUMNS), x);
    must(formula_edge_rows(p, (MatrixRef){MATRIX_LOOPED, .loop_weight = 1}, sent, &result));
    return result;
}

static Value attention(Trainer *s, const Case *c, Value x) {
    Program *p = &s->executable.program;
    Node node = {.op = c->op,
                 .input_count = 3,
                 .in = {project(s, x, 4), project(s, x, 4), project(s, x, 6)},
                 .attributes.a = c->a,
                 .link = relink(MEMBERS, SIDE_COLUMNS, SIDE_COLUMNS),
                 .type = with_width(type_of(p, x), 8)};
    return ir_slice(p, program_add(p, node), 0, 6);
}

static const Case CASES[] = {
    {row_maximum, OP_ROW_MAX, 1},
    {row_maximum, OP_ROW_MAX, 2},
    {shuffled, OP_SHUFFLE, 0},
    {row_product, OP_ROW_PRODUCT, 0},
    {row_product, OP_ROW_PRODUCT, X_TRANSPOSED},
    {row_product, OP_ROW_PRODUCT, Y_TRANSPOSED},
    {outer_sum, OP_OUTER, 0},
    {outer_sum, OP_LOOKUP, 0},
    {by_edge_type, OP_TYPED_MATMUL, 0},
    {by_edge_type, OP_TYPED_MATMUL, 1},
    {to_senders, OP_AGGREGATE_SUM, 0},
    {to_senders, OP_AGGREGATE_MAX, 0},
    {onto_loops, OP_AGGREGATE_SUM, 0},
    {attention, OP_ATTEND, 0},
    {attention, OP_ATTEND, 0.3},
    {unary, OP_LEAKY_RELU, 0.2},
    {unary, OP_LEAKY_RELU, -0.5},
    {unary, OP_ELU, 1.5},
    {unary, OP_AT_LEAST, 0.3},
    {unary, OP_DROPOUT, 0.4},
    {binary, OP_ADD, 0},
    {binary, OP_SUBTRACT, 0},
    {binary, OP_MULTIPLY, 0},
    {binary, OP_DIVIDE, 0},
    {binary, OP_MAXIMUM, 0},
    {on_weights, OP_TRANSPOSE, 0},
    {sums, OP_ROW_SUM, 0},
    {sums, OP_COLUMN_SUM, 0},
    {concat, OP_CONCAT, 0},
    {gate, OP_GATE, 1},
    {gate, OP_GATE, 0},
    {loss, OP_CROSS_ENTROPY, 0},
    {over_senders, OP_AGGREGATE_SUM, 0},
    {over_senders, OP_AGGREGATE_SUM, 1},
    {over_senders, OP_AGGREGATE_MAX, 0},
    {over_senders, OP_AGGREGATE_MAX, 1},
    {over_senders, OP_AGGREGATE_MIN, 1},
    {with_learned_edge_weights, OP_AGGREGATE_SUM, 0},
    {between_ends, OP_DOT, 1},
    {between_ends, OP_DOT, 3},
    {additive, OP_ADDITIVE, 1},
    {additive, OP_ADDITIVE, 2},
    {by_heads, OP_AGGREGATE_SUM, 0},
    {by_heads, OP_AGGREGATE_SUM, 1}, // a head for each column
    {by_heads, OP_AGGREGATE_MAX, 0},
    {by_heads, OP_AGGREGATE_MIN, 0},
    {softmax, OP_SOFTMAX, SIDE_ROWS},
    {softmax, OP_SOFTMAX, SIDE_COLUMNS},
    {regroup, OP_REPEAT, 1},
    {regroup, OP_REPEAT, 2},
    {regroup, OP_FOLD, 1},
    {regroup, OP_FOLD, 2},
    {reshaped_weight, OP_RESHAPE, 0},
    {slice, OP_SLICE, 0},
    {slice, OP_SLICE, 2},
    {over_edges, OP_AGGREGATE_SUM, 0},
    {over_edges, OP_AGGREGATE_MAX, 0},
    {over_graphs, OP_AGGREGATE_SUM, 0},
    {over_graphs, OP_AGGREGATE_MIN, 0},
};

// One step of SGD from the first weights, with one of them moved. Returns the loss before it.
static double step_from(Trainer *s, double *moved, double by, double rate) {
    must(instance_reset(&s->instance, 1));
    *moved += by;
    s->instance.state.optimizers[0].rate = rate;
    Operand output;
    must(instance_run(&s->instance, STAGE_TRAIN));
    must(instance_output(&s->instance, STAGE_TRAIN, 0, &output));
    return *(const double *)output.data;
}

static bool gradients_agree(Trainer *s) {
    const double nudge = 1e-6;
    double miss = 0, size = 0;
    for (int32_t i = 0; i < s->parameters->count; i++) {
        Type type = parameter_type(&s->parameters->items[i]);
        for (int64_t cell = 0; cell < (int64_t)type.height * type.width; cell++) {
            double *at = (double *)parameter_data(s->parameters, i) + cell % type.width +
                         cell / type.width * padded_stride(type.width);
            double slope = (step_from(s, at, nudge, 0) - step_from(s, at, -nudge, 0)) / (2 * nudge);
            must(instance_reset(&s->instance, 1));
            double before = *at;
            step_from(s, at, 0, 1);
            miss += pow(before - *at - slope, 2);
            size += slope * slope;
        }
    }
    printf("# relative error %.2g\n", sqrt(miss / size));
    return size > 1e-3 && sqrt(miss / size) < 1e-7;
}

// With unequal slopes, so that a gradient sent to the wrong row or column shows.
static Value sum_of_squares(Trainer *s, Value y) {
    Program *p = &s->executable.program;
    Value shifted = ir_binary(p, OP_ADD, y, add_weight(s, 1, type_of(p, y).width, 1));
    return ir_row_sum(p, ir_column_sum(p, ir_binary(p, OP_MULTIPLY, shifted, shifted)));
}

static bool case_holds(const Dataset *dataset, const Case *c, int order, bool *covered) {
    Pool pool = test_pool();
    Trainer s;
    must(trainer_init(&s, dataset,
                      (Compute){.backend = reference_backend(DTYPE_F64),
                                .threads = 1,
                                .skipped_passes = ~0U,
                                .verifies_plans = true},
                      &pool));
    Program *p = &s.executable.program;
    Value x = project(&s, formula_features(p, 0), WIDTH);
    Value total = sum_of_squares(&s, c->build(&s, c, x));
    if (order == 2) {
        Value *gradients = must_have(pool_array(&pool, total + 1, sizeof *gradients));
        must(differentiate(p, total, gradients));
        total = sum_of_squares(&s, gradients[x]);
    }
    for (Value v = 0; v < p->count; v++) covered[p->nodes[v].op] |= p->nodes[v].learns;
    PlanRequest request = {
        .outputs[STAGE_TRAIN] = {&total, 1}, .minimizes = true, .optimizer = OP_SGD};
    must(trainer_compile(&s, request, NULL));
    must(trainer_start(&s, (InstanceOptions){0}));
    must(instance_select(&s.instance, (Selection){.roles = dataset->roles, .focus = ROLE_TRAIN}));
    bool holds = gradients_agree(&s);
    trainer_free(&s);
    pool_clear(&pool);
    return holds;
}

// The planner makes no OP_ATTEND where a gradient of it is asked for.
static void check_case(const Dataset *dataset, const Case *c, bool *covered) {
    for (int order = 1; order <= (c->op == OP_ATTEND ? 1 : 2); order++) {
        check(case_holds(dataset, c, order, covered), "derivative %d of %s, with %g", order,
              OPS[c->op].description, c->a);
    }
}

int main(void) {
    Random random = random_stream(1, "gradients", 0);
    Dataset dataset;
    DatasetShape shape = {
        NODES, 4, 2, WIDTH, .weighted = true, .edges_per_node = 2, .train_share = 0.5};
    random_dataset(&dataset, shape, &random);
    bool covered[OP_COUNT] = {0}, all = true;
    for (int i = 0; i < COUNT(CASES); i++) check_case(&dataset, &CASES[i], covered);
    for (Op op = 0; op < OP_COUNT; op++) {
        bool has_rule = GRADIENT_RULES[op] && GRADIENT_RULES[op] != GRADIENT_RULES[OP_GRADIENT];
        bool is_unary = class_of_op(op) == CLASS_ELEMENTWISE && !OP_TRAITS[op].inputs[1];
        if (has_rule && is_unary && !covered[op])
            check_case(&dataset, &(Case){unary, op, 0}, covered);
        if (covered[op] || !has_rule || class_of_op(op) == CLASS_MARK) continue;
        printf("# no case has %s\n", OPS[op].name);
        all = false;
    }
    check(all, "every gradient rule has a case");
    pool_clear(&dataset.pool);
    return finish_tests();
}
